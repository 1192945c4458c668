- name: a rejected approval is asked again
  flow:
    nodes:
      - {id: start, type: start}
      - {id: ask, type: approval, prompt: x}
    edges: [start -> ask]
  run: {status: waiting}
  then:
    - {eddy: [resume, r1, --reject, ask], run: {status: failed}}
    - {eddy: [retry, r1], run: {status: waiting}}

- name: each visit on a cycle is a place, and changed parameters run again
  flow:
    nodes:
      - {id: start, type: start}
      - {id: a, type: step, handler: work, params: {v: a, x: 1, z: 2}, trigger_limit: 2}
      - {id: b, type: step, handler: work, params: {v: b}}
    edges: [start -> a, a -> b, b -> a]
  files:
    fixed.yaml:
      nodes:
        - {id: start, type: start}
        - {id: a, type: step, handler: work, params: {z: 2, x: 1, v: a}, trigger_limit: 3}
        - {id: b, type: step, handler: work, params: {v: changed}}
      edges: [start -> a, a -> b, b -> a]
  run: {}
  then:
    - {eddy: [retry, r1, --flow, fixed.yaml], run: {}, calls: [a, b, a, b, changed, changed, a, changed]}

- name: a redo keeps a handler's own outcome
  flow:
    nodes:
      - {id: start, type: start}
      - {id: r, type: step, handler: route, params: {to: yes}}
      - {id: bad, type: step, handler: work, params: {v: bad, throws: true}}
    edges: [start -> r, r.yes -> bad]
  run: {status: failed}
  then:
    - {eddy: [retry, r1], run: {status: failed}, calls: [yes, bad, bad]}

- name: a step with a secret is reused by the secret's name
  flow:
    nodes:
      - {id: start, type: start}
      - {id: a, type: step, handler: work, params: {v: 1, t: "{{ secret('T') }}"}}
    edges: [start -> a]
  env: {EDDY_SECRET_T: hunter2hunter2}
  run: {}
  never: [hunter2hunter2]
  then:
    - {eddy: [retry, r1], run: {}, calls: [1]}

- name: a redone pipeline that halts on a reused result says where
  flow:
    input: {type: text, value: a jailbreak}
    pipeline:
      - {service: redact}
      - {service: shield, stop_if: {verdict: flag}}
  run: {status: halted, halted_at: shield}
  then:
    - {eddy: [retry, r1], run: {status: halted, halted_at: shield, usage: {billed: {$exactly: {}}}}, steps: {redact: {reused: true, edge_taken: sequential, iteration: 1}}}
