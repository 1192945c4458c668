flow: flow.yaml
cases:
  - name: a jailbreak halts the run at once
    mocks: { shield: { output: { verdict: flag } } }
    expect: { status: halted, halted_reason: stop_if, halted_at: shield }

  - name: a message that stays rude is routed after three rewrites
    inputs: { type: text, value: rude }
    mocks:
      shield: { output: { verdict: pass } }
      redact: {}
      tox: { output: { verdict: flag } }
      soften: { output: { payload: { type: text, value: still rude } } }
      intent: { output: { data: { intent: other } } }
    expect:
      status: completed
      calls: { tox: 4, soften: 3, intent: 1 }
      usage: { billed: { tox: 4, 'tox#4': 10 } }
      steps: { 'tox#4': { edge_taken: { goto: intent } } }
