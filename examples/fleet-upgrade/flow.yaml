name: fleet-upgrade
description: Upgrades one device, watches it, asks for approval, and then upgrades the rest.
inputs:
  version: { type: string, default: 2.4.0 }
  soak_seconds: { type: number, default: 1 }
  devices:
    type: array
    default: [{ id: edge-1 }, { id: edge-2 }, { id: core-1, critical: true }, { id: edge-3 }]
state:
  upgraded: { initial: [], reducer: append }
nodes:
  - { id: start, type: start }
  - id: canary
    type: step
    handler: install
    params: { device: '{{ inputs.devices[0].id }}', version: '{{ inputs.version }}' }
    # Runs if the canary turns out unhealthy, or the rollout is rejected or fails.
    compensate: { handler: install, params: { device: '{{ canary.device }}', version: '{{ canary.previous }}' } }
  - { id: soak, type: wait, duration: '{{ inputs.soak_seconds }}' }
  - { id: health, type: step, handler: check_health, params: { device: '{{ canary.device }}' } }
  - id: rollout
    type: approval
    prompt: '{{ canary.device }} is healthy on {{ inputs.version }}. Upgrade {{ inputs.devices | length - 1 }} more?'
    timeout_seconds: 86400
  - id: each
    type: loop
    loop_mode: for_each
    items_expr: inputs.devices[1:]
    max_parallel_iterations: 5
    on_body_failure: continue
    max_failures: 2
  - { id: care, type: branch, cases: [{ id: critical, when: loop.item.critical | default(false) }] }
  - { id: confirm, type: approval, prompt: '{{ loop.item.id }} is critical. Upgrade it now?' }
  - id: apply
    type: step
    handler: install
    params: { device: '{{ loop.item.id }}', version: '{{ inputs.version }}' }
    retry: { attempts: 3, delay_seconds: 30 }
  - { id: tally, type: set_vars, assignments: [{ name: upgraded, expr: loop.item.id }] }
  - { id: each_end, type: loop_end, loop_ref: each }
edges:
  - start -> canary -> soak -> health -> rollout
  - rollout.approved -> each
  - each.iterate -> care
  - care.case:critical -> confirm
  - care.else -> apply
  - confirm.approved -> apply
  - confirm.rejected -> each_end
  - apply -> tally -> each_end
outputs:
  upgraded: '[canary.device] + run.vars.upgraded'
  failed: each.errors | map(attribute='item.id') | list
