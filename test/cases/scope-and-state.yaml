- name: a while iteration sees the step of the one before and an item does not
  flow:
    nodes:
      - {id: start, type: start}
      - {id: a, type: loop, loop_mode: while, condition: loop.index < 2}
      - {id: a_end, type: loop_end, loop_ref: a}
      - {id: x, type: step, handler: work, params: {v: "{{ (x.v | default(0)) + 1 }}"}}
      - {id: b, type: loop, loop_mode: count, count: 2}
      - {id: b_end, type: loop_end, loop_ref: b}
      - {id: z, type: step, handler: work, params: {v: "{{ (z.v | default(10)) + 1 }}"}}
    edges: [start -> a, a.iterate -> x, x -> a_end, a.done -> b, b.iterate -> z, z -> b_end]
  run: {}
  calls: [1, 2, 11, 11]

- name: after a loop a step is that of the highest iteration that ran it
  flow:
    nodes:
      - {id: start, type: start}
      - {id: f, type: foreach, items: [100, 0, 0], max_parallel_iterations: 3}
      - {id: b, type: branch, cases: [{id: y, when: loop.index < 2}]}
      - {id: w, type: step, handler: work, params: {v: "{{ loop.index }}", ms: "{{ loop.item }}"}}
    edges: [start -> f, f.loop -> b, b.case:y -> w, w -> f, b.else -> f]
    outputs: {w: w.v}
  run: {outputs: {w: 1}}

- name: items in a while loop and the previous round
  flow:
    nodes:
      - {id: start, type: start}
      - {id: o, type: loop, loop_mode: while, condition: loop.index < 2}
      - {id: o_end, type: loop_end, loop_ref: o}
      - {id: f, type: foreach, items: [1, 2]}
      - {id: w, type: step, handler: work, params: {v: "{{ w is defined }}"}}
    edges: [start -> o, o.iterate -> f, f.loop -> w, w -> f, f.done -> o_end]
  run: {}
  calls: [false, false, false, false]

- name: every reducer starts from its identity
  flow:
    state: {a: {reducer: add}, mx: {reducer: max}, mn: {reducer: min}, ap: {reducer: append}, u: {reducer: union}, m: {reducer: merge}}
    nodes:
      - {id: start, type: start}
      - {id: s, type: set_vars, assignments: [{name: a, expr: "2"}, {name: mx, expr: "-5"}, {name: mn, expr: "5"}, {name: ap, expr: "[1]"}, {name: u, expr: '[1,1,{"a":1,"b":2}]'}, {name: u, expr: '[{"b":2,"a":1},"1"]'}, {name: m, expr: '{"k":1}'}, {name: m, expr: '{"j":2}'}]}
    edges: [start -> s]
  run: {vars: {$exactly: {a: 2, mx: -5, mn: 5, ap: [[1]], u: [1, {a: 1, b: 2}, "1"], m: {k: 1, j: 2}}}}

- name: last lets the highest iteration win and no sibling sees it
  flow:
    state: {x: {initial: -1, reducer: last}}
    nodes:
      - {id: start, type: start}
      - {id: f, type: foreach, items: [100, 0, 0], max_parallel_iterations: 2, collect: w.v}
      - {id: w, type: step, handler: work, params: {v: "{{ run.vars.x }}", ms: "{{ loop.item }}"}}
      - {id: s, type: set_vars, assignments: [{name: x, expr: loop.index}]}
    edges: [start -> f, f.loop -> w, w -> s, s -> f]
  run: {vars: {x: 2}}
  calls: [-1, -1, -1]

- name: one parallel item may replace a variable twice
  flow:
    nodes:
      - {id: start, type: start}
      - {id: f, type: foreach, items: [1, 2], max_parallel_iterations: 2}
      - {id: b, type: branch, cases: [{id: y, when: loop.is_first}]}
      - {id: s, type: set_vars, assignments: [{name: x, expr: "1"}, {name: x, expr: run.vars.x + 1}]}
    edges: [start -> f, f.loop -> b, b.case:y -> s, s -> f, b.else -> f]
  run: {vars: {x: 2}}

- name: a failed sequential iteration's writes stand
  flow:
    state: {n: {reducer: add}}
    nodes:
      - {id: start, type: start}
      - {id: l, type: loop, loop_mode: for_each, items: [1, 2], on_body_failure: continue}
      - {id: l_end, type: loop_end, loop_ref: l}
      - {id: s, type: set_vars, assignments: [{name: n, expr: "1"}]}
      - {id: w, type: step, handler: work, params: {throws: true}}
    edges: [start -> l, l.iterate -> s, s -> w, w -> l_end]
  run: {vars: {n: 2}}

- name: nested parallel writes fold in item order
  flow:
    state: {s: {reducer: append}}
    nodes:
      - {id: start, type: start}
      - {id: o, type: foreach, items: [60, 0], max_parallel_iterations: 2, collect: run.vars.s}
      - {id: i, type: foreach, items: [30, 0], max_parallel_iterations: 2}
      - {id: w, type: step, handler: work, params: {ms: "{{ loop.item + loops.o.item }}"}}
      - {id: put, type: set_vars, assignments: [{name: s, expr: loops.o.index ~ loop.index}]}
    edges: [start -> o, o.loop -> i, i.loop -> w, w -> put, put -> i, i.done -> o]
  run: {vars: {s: ["00", "01", "10", "11"]}}
  steps: {o: {output: {results: [["00", "01"], ["10", "11"]]}}}

- name: a data edge in a body carries this item's value
  flow:
    nodes:
      - {id: start, type: start}
      - {id: f, type: foreach, items: [1, 2], max_parallel_iterations: 2}
      - {id: b, type: branch, cases: [{id: y, when: loop.is_first}]}
      - {id: a, type: step, handler: echo, params: {n: {ids: ["{{ loop.item }}"]}}}
      - {id: w, type: step, handler: work, params: {v: saved}}
    edges:
      - start -> f
      - f.loop -> b
      - b.case:y -> a
      - a -> w
      - w -> f
      - b.else -> w
      - {from: a, output: n.ids.0, to: w, input: v}
  run: {}
  calls_in_any_order: [1, saved]

- name: a data edge replaces a template that could not be evaluated
  flow:
    nodes:
      - {id: start, type: start}
      - {id: a, type: step, handler: echo, params: {x: 1}}
      - {id: w, type: step, handler: work, params: {v: "{{ inputs.nope }}"}}
    edges: [start -> a, a -> w, {from: a, output: x, to: w, input: v}]
  run: {}
  calls: [1]

- name: a node named like a root is read through steps
  flow:
    nodes:
      - {id: start, type: start}
      - {id: run, type: step, handler: echo, params: {x: 1}}
      - {id: loop, type: step, handler: echo, params: {x: 2}}
    edges: [start -> run, run -> loop]
    outputs: {a: steps.run.output.x, b: run.id, c: steps.loop.output.x}
  run: {outputs: {a: 1, b: r1, c: 2}}

- name: names from JavaScript are ordinary names
  flow:
    nodes:
      - {id: start, type: start}
      - {id: constructor, type: step, handler: echo, params: {x: 1}}
      - {id: __proto__, type: set_vars, assignments: [{name: __proto__, expr: "2"}, {name: toString, expr: constructor.x}]}
    edges: [start -> constructor, constructor -> __proto__]
    outputs: {a: run.vars.__proto__, b: run.vars.toString, c: __proto__.after.toString}
  run: {outputs: {a: 2, b: 1, c: 1}}

- name: error is undefined after a success and the message after a failure
  flow:
    nodes:
      - {id: start, type: start}
      - {id: a, type: step, handler: work, params: {v: 1, declines: true}, continue_on_error: true}
      - {id: b, type: step, handler: work, params: {v: b}}
    edges: [start -> a, a -> b]
    outputs: {e: steps.a.error, o: a.v, oc: steps.a.outcome, d: steps.b.error is defined}
  run: {outputs: {e: declined 1, o: 1, oc: success, d: false}}
  steps: {a: {status: failed, error: {code: step_failed}}}

- name: empty missing values do not cover arithmetic or conditions
  flow:
    missing_values: empty
    nodes:
      - {id: start, type: start}
      - {id: a, type: step, handler: echo, params: {v: "{{ inputs.x + 1 }}"}}
      - {id: b, type: branch, cases: [{id: y, when: inputs.x}]}
    edges: [start -> a, a.failure -> b, b.else -> END]
  run: {status: failed, error: {node: b, code: expression_error}}
  steps: {a: {attempts: 0}}

- name: an implicit input is accepted beside declared ones
  flow:
    inputs: {n: {type: integer, default: 3}}
    nodes:
      - {id: start, type: start}
      - {id: g, type: step, handler: greet, params: {user: ""}}
    edges: [start -> g]
    outputs: {u: g.user, n: inputs.n}
  input: {g_user: "{{ 1 }}"}
  run: {outputs: {u: "{{ 1 }}", n: 3}}

- name: an item may be called file, env or range, and the functions still work
  flow:
    nodes:
      - {id: start, type: start}
      - {id: f, type: foreach, items: [{name: a}], as: file}
      - {id: g, type: foreach, items: [prod], as: env}
      - {id: h, type: foreach, items: [[1, 3]], as: range}
      - {id: a, type: step, handler: work, params: {v: "{{ file.name }}"}}
      - {id: b, type: step, handler: work, params: {v: "{{ env | upper }}"}}
      - {id: c, type: step, handler: work, params: {v: "{{ range(range[0], range[1]) | list }}"}}
    edges: [start -> f, f.loop -> a, a -> f, f.done -> g, g.loop -> b, b -> g, g.done -> h, h.loop -> c, c -> h]
  run: {}
  calls: [a, PROD, [1, 2]]

- name: an item's name wins over a node's, in its own body only
  flow:
    nodes:
      - {id: start, type: start}
      - {id: user, type: step, handler: echo, params: {n: node}}
      - {id: f, type: foreach, items: [item], as: user}
      - {id: w, type: step, handler: work, params: {v: ["{{ user }}", "{{ steps.user.output.n }}"], t: "{{ secret('T') ~ user }}"}, compensate: {handler: work, params: {v: "undo {{ user }}"}}}
      - {id: e, type: end, fail: "{{ user.n }}"}
    edges: [start -> user, user -> f, f.loop -> w, w -> f, f.done -> e]
  env: {EDDY_SECRET_T: x}
  run: {status: failed, error: {message: node}}
  calls: [[item, node], undo item]

- name: null is a value for initial, default and equals
  flow:
    state: {c: {initial: null}, m: {initial: null, reducer: max}}
    inputs: {d: {type: string, default: null}}
    nodes:
      - {id: start, type: start}
      - {id: b, type: branch, branch_mode: value, value_expr: run.vars.c, cases: [{id: n, equals: null}]}
      - {id: s, type: set_vars, assignments: [{name: m, expr: "3"}]}
    edges: [start -> b, b.else -> END, b.case:n -> s]
    outputs: {c: run.vars.c is none, d: inputs.d is none, b: b.chosen}
  run: {outputs: {c: true, d: true, b: n}, vars: {m: 3}}

- name: null items and null results keep their places
  flow:
    nodes:
      - {id: start, type: start}
      - {id: f, type: foreach, items: [null, 1], collect: loop.item}
      - {id: w, type: step, handler: echo}
    edges: [start -> f, f.loop -> w, w -> f]
    outputs: {r: f.results}
  run: {outputs: {$exactly: {r: [null, 1]}}}

- name: a counter needs no initial value
  flow:
    nodes:
      - {id: start, type: start}
      - {id: l, type: loop, loop_mode: while, condition: run.vars.attempts | int < 5}
      - {id: count, type: set_vars, assignments: [{name: attempts, expr: run.vars.attempts | int + 1}]}
      - {id: l_end, type: loop_end, loop_ref: l}
    edges: [start -> l, l.iterate -> count, count -> l_end]
    outputs: {attempts: run.vars.attempts}
  run: {outputs: {attempts: 5}}

- name: a parked node is ignored, with the edges from it
  flow:
    nodes:
      - {id: start, type: start}
      - {id: a, type: step, handler: work, params: {v: a}}
      - {id: old, type: step, handler: gone, params: {v: "{{ nothing }}"}, parked: true}
    edges: [start -> a, old -> a]
  run: {}
  calls: [a]

- name: nothing may lead to a parked node, or read it
  flow:
    nodes:
      - {id: start, type: start}
      - {id: a, type: step, handler: work, params: {v: "{{ old.v }}"}}
      - {id: old, type: step, handler: work, parked: true}
    edges: [start -> a, a -> old]
  errors: [schema, unknown_node a]
  says: is parked
