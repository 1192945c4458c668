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
do:
  - id: canary
    step: install
    params: { device: '{{ inputs.devices[0].id }}', version: '{{ inputs.version }}' }
    # Runs if the canary turns out unhealthy, or the rollout is rejected or fails.
    compensate: { handler: install, params: { device: '{{ canary.device }}', version: '{{ canary.previous }}' } }
  - { id: soak, wait: '{{ inputs.soak_seconds }}' }
  - { id: health, step: check_health, params: { device: '{{ canary.device }}' } }
  - id: rollout
    approval: '{{ canary.device }} is healthy on {{ inputs.version }}. Upgrade {{ inputs.devices | length - 1 }} more?'
    timeout_seconds: 86400
  - id: each
    for_each: inputs.devices[1:]
    as: device
    max_parallel_iterations: 5
    on_body_failure: continue
    max_failures: 2
    do:
      - id: confirm
        if: device.critical | default(false)
        approval: '{{ device.id }} is critical. Upgrade it now?'
        on: { rejected: [] }
      - id: cleared
        if: confirm.decision | default('approved') == 'approved'
        then:
          - id: apply
            step: install
            params: { device: '{{ device.id }}', version: '{{ inputs.version }}' }
            retry: { attempts: 3, delay_seconds: 30 }
          - set: { upgraded: device.id }
outputs:
  upgraded: '[canary.device] + run.vars.upgraded'
  failed: each.errors | map(attribute='item.id') | list
