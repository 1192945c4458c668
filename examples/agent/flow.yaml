name: agent
description: Lets a model call tools until it has an answer, and asks a person before each risky call.
inputs:
  task: { type: string, default: Work out the spread of last week's orders and mail it to finance. }
  budget: { type: number, minimum: 0, default: 100, description: The run halts once it has spent so many credits. }
max_credits: '{{ inputs.budget }}'
state:
  turns: { reducer: append }
do:
  - until: not think.tool_calls
    max_iterations: 10
    do:
      - { id: think, step: model, params: { task: '{{ inputs.task }}', turns: '{{ run.vars.turns }}' } }
      - id: tools
        for_each: think.tool_calls
        as: call
        max_parallel_iterations: 8
        collect: "{'tool': call.name, 'result': orders | default(spread) | default(mail) | default('refused')}"
        do:
          - id: allow
            approval: 'Allow {{ call.name }} with {{ call.args }}?'
            if: call.name == 'mail'
            on: { rejected: [] }
          - if: allow.decision | default('approved') == 'approved'
            then:
              - branch:
                  - when: call.name == 'orders'
                    then: [{ step: orders, params: { shop: '{{ call.args.shop }}' } }]
                  - when: call.name == 'spread'
                    then: [{ step: spread, params: { values: '{{ call.args.values }}' } }]
                  - when: call.name == 'mail'
                    then: [{ step: mail, params: { to: '{{ call.args.to }}', text: '{{ call.args.text }}' } }]
                else: [fail: 'The model asked for the unknown tool {{ call.name }}.']
      - set: { turns: "{'said': think.text, 'results': tools.results}" }
outputs: { answer: think.text, credits: run.credits }
