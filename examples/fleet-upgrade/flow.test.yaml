flow: flow.yaml
cases:
  - name: a critical device that is held back does not hold up the others
    inputs: { soak_seconds: 3600 }
    mocks: &healthy
      canary: &canary { output: { device: edge-1, previous: 2.3.1 } }
      canary:undo: {}
      health: {}
      apply: {}
    approvals: { rollout: approved, confirm: rejected }
    expect:
      outputs: { upgraded: [edge-1, edge-2, edge-3], failed: [] }
      calls: { apply: 2, canary:undo: 0 }

  - name: an unhealthy canary is rolled back, and nobody is asked
    mocks: { canary: *canary, canary:undo: {}, health: { error: no answer } }
    expect: { status: failed, error: { node: health }, calls: { canary:undo: 1 }, steps: { rollout: null } }

  - name: a rollout that nobody approves in a day is rolled back
    mocks: *healthy
    expect: { status: failed, error: { code: expired }, calls: { canary:undo: 1, apply: 0 } }

  - name: one device that keeps failing is reported
    inputs: { devices: [{ id: edge-1 }, { id: a }, { id: b }] }
    mocks: { canary: *canary, health: {}, apply: [{}, { error: refused }] }
    approvals: { rollout: approved }
    expect: { outputs: { upgraded: [edge-1, a], failed: [b] }, calls: { apply: 4 } }
