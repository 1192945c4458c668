- name: a side path of a cycle runs on each lap and its exit once
  flow:
    state: {n: {reducer: add}}
    nodes:
      - {id: start, type: start}
      - {id: s, type: set_vars, assignments: [{name: n, expr: "1"}]}
      - {id: side, type: step, handler: work, params: {v: side}}
      - {id: fin, type: step, handler: work, params: {v: fin}}
      - {id: b, type: branch, cases: [{id: y, when: run.vars.n < 3}]}
    edges: [start -> s, s -> side, s -> b, b.case:y -> s, b.else -> fin]
  run: {}
  calls: [side, side, side, fin]

- name: trigger_limit ends a cycle quietly
  flow:
    nodes:
      - {id: start, type: start}
      - {id: a, type: step, handler: work, params: {v: a}, trigger_limit: 2}
      - {id: b, type: step, handler: work, params: {v: b}}
    edges: [start -> a, a -> b, b -> a]
  run: {}
  calls: [a, b, a, b]

- name: a node after a cycle's exit runs once though two edges reach it
  flow:
    state: {n: {reducer: add}}
    nodes:
      - {id: start, type: start}
      - {id: s, type: set_vars, assignments: [{name: n, expr: "1"}]}
      - {id: b, type: branch, cases: [{id: y, when: run.vars.n < 2}]}
      - {id: x, type: step, handler: work, params: {v: x}}
      - {id: z, type: step, handler: work, params: {v: z}}
      - {id: fin, type: step, handler: work, params: {v: fin}}
    edges: [start -> s, s -> b, b.case:y -> s, b.else -> x, x -> fin, b.else -> z, z -> fin]
  run: {}
  calls: [x, fin, z]

- name: after fires for each lap of a cycle through its lane
  flow:
    state: {n: {reducer: add}}
    nodes:
      - {id: start, type: start}
      - {id: s, type: set_vars, assignments: [{name: n, expr: "1"}]}
      - {id: b, type: branch, cases: [{id: y, when: run.vars.n < 3}]}
      - {id: aft, type: step, handler: work, params: {v: aft}}
    edges: [start -> s, s -> b, b.case:y -> s, b.else -> END, b.after -> aft]
  run: {}
  calls: [aft, aft, aft]

- name: after waits for a fork and an approval in its lane
  flow:
    nodes:
      - {id: start, type: start}
      - {id: b, type: branch, cases: [{id: y, when: "true"}]}
      - {id: k, type: fork}
      - {id: x, type: step, handler: work, params: {v: x, ms: 50}}
      - {id: ask, type: approval, prompt: go}
      - {id: aft, type: step, handler: work, params: {v: aft}}
    edges: [start -> b, b.case:y -> k, k -> x, k -> ask, b.else -> END, b.after -> aft]
  run: {status: waiting}
  calls: [x]
  then:
    - {eddy: [resume, r1, --approve, ask], run: {}, calls: [x, aft]}

- name: after does not follow an error
  flow:
    nodes:
      - {id: start, type: start}
      - {id: b, type: branch, cases: [{id: y, when: inputs.nope}]}
      - {id: e, type: step, handler: work, params: {v: e}}
      - {id: aft, type: step, handler: work, params: {v: aft}}
    edges: [start -> b, b.error -> e, b.else -> END, b.after -> aft]
  run: {}
  calls: [e]

- name: a loop that can break is not refused for its size
  flow:
    nodes:
      - {id: start, type: start}
      - {id: l, type: loop, loop_mode: for_each, items_expr: range(5000) | list}
      - {id: l_end, type: loop_end, loop_ref: l}
      - {id: b, type: branch, cases: [{id: y, when: loop.index == 1}]}
    edges: [start -> l, l.iterate -> b, b.case:y -> END, b.else -> l_end]
  run: {}

- name: the early budget check counts only the capped iterations
  flow:
    nodes:
      - {id: start, type: start}
      - {id: l, type: loop, loop_mode: for_each, items_expr: range(5000), max_iterations: 2}
      - {id: l_end, type: loop_end, loop_ref: l}
      - {id: w, type: step, handler: echo}
    edges: [start -> l, l.iterate -> w, w -> l_end, l.max_iterations -> END]
  run: {}

- name: a wait's duration may be a template and a bad one fails the frame
  flow:
    nodes:
      - {id: start, type: start}
      - {id: a, type: wait, duration: "{{ 0.01 }}", data: {x: "{{ 1 }}"}}
      - {id: b, type: wait, duration: "{{ -1 }}"}
    edges: [start -> a, a -> b]
  run: {status: failed, error: {node: b, code: expression_error}}
  steps: {a: {output: {data: {x: 1}}}}
