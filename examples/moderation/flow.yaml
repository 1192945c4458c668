name: moderation
description: Screens a message, softens it while it is rude, and finds what it asks for.
input: { type: text, value: 'You idiots charged me twice with your stupid app. Refund me, ada@example.com' }
pipeline:
  - { id: shield, service: security.jailbreak.shield, stop_if: { verdict: flag } }
  - { id: redact, service: governance.pii.redact }
  - id: tox
    service: security.toxicity.flag
    next:
      - { when: { verdict: flag }, goto: soften, max_iterations: 3 }
      - { goto: intent }
  - id: soften
    service: content.tone.rewrite
    next: [{ goto: tox }]
  - { id: intent, service: routing.intent.map, params: { catalog: support-v3 } }
options: { max_steps: 20, max_ms: 5000 }
