- name: every key of a condition must hold, and stop_if comes first
  flow:
    input: {type: text, value: a!}
    pipeline:
      - {service: tox, next: [{when: {verdict: flag, score_lte: 0.5}, goto: end}]}
      - {id: t2, service: tox, stop_if: {score_gte: 0.95}, next: [{goto: end}]}
  run: {status: halted, halted_reason: stop_if, halted_at: t2}
  steps: {tox: {edge_taken: sequential, iteration: 1}}

- name: a self edge repeats and then falls through
  flow:
    input: {type: text, value: 😀é}
    pipeline:
      - {service: tox, next: [{goto: tox, max_iterations: 2}]}
      - {service: echo, params: {t: "{{ x }}"}}
  run: {usage: {billed: {$exactly: {tox: 2, tox#2: 2, tox#3: 2, echo: 2}}}, outputs: {results: {echo: {t: "{{ x }}"}}}}
  steps: {tox: {edge_taken: {$exactly: {when: null, goto: tox}}}, tox#3: {edge_taken: sequential, iteration: 3}}

- name: edge counts last the whole run
  flow:
    input: {type: text, value: a}
    pipeline:
      - {id: a, service: tox, next: [{goto: a, max_iterations: 2}]}
      - {id: b, service: tox, next: [{goto: a, max_iterations: 1}]}
    options: {max_steps: 6}
  run: {}
  order: [a, a#2, a#3, b, a#4, b#2]

- name: a thousand steps fit whatever the default budget
  flow:
    input: {type: text, value: a}
    pipeline:
      - {service: tox, next: [{goto: tox, max_iterations: 999}]}
    options: {max_steps: 1000}
  run: {}

- name: a value that is not text is billed as JSON and input replaces the file's
  flow:
    input: {type: text, value: a}
    pipeline:
      - {service: nothing, stop_if: {path: a.b, equals: null}}
  input: {type: json, value: {a: 1}}
  run: {usage: {billed: {nothing: 7}}, outputs: {payload: {type: json, value: {a: 1}}}}

- name: an edge that points forward obeys on_max
  flow:
    input: {type: text, value: a}
    pipeline:
      - {id: a, service: tox, next: [{goto: b, max_iterations: 2, on_max: halt}]}
      - {id: b, service: tox, next: [{goto: a}]}
  run: {status: halted, halted_reason: max_iterations, halted_at: a#3}
