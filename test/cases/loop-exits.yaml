- name: after in a foreach body follows a lane that returned
  flow:
    nodes:
      - {id: start, type: start}
      - {id: f, type: foreach, items: [1, 2]}
      - {id: b, type: branch, cases: [{id: y, when: loop.item == 1}]}
      - {id: a, type: step, handler: work, params: {v: a}}
      - {id: c, type: step, handler: work, params: {v: c}}
    edges: [start -> f, f.loop -> b, b.case:y -> a, a -> f, b.else -> f, b.after -> c, c -> f]
  run: {}
  calls: [a, c, c]

- name: a break drops the iteration's other tokens
  flow:
    nodes:
      - {id: start, type: start}
      - {id: l, type: loop, loop_mode: for_each, items: [1, 2]}
      - {id: l_end, type: loop_end, loop_ref: l}
      - {id: a, type: step, handler: work, params: {v: a}}
      - {id: c, type: step, handler: work, params: {v: c}}
      - {id: out, type: step, handler: work, params: {v: out}}
      - {id: r, type: step, handler: route, params: {to: yes}}
    edges: [start -> l, l.iterate -> r, r.yes -> out, r.no -> l_end, l.iterate -> c, c -> l_end, out -> a]
  run: {}
  calls: [yes, out, a]

- name: a break from an inner loop to the outer loop's end continues the outer
  flow:
    nodes:
      - {id: start, type: start}
      - {id: o, type: loop, loop_mode: for_each, items: [1, 2], collect: i.iterations}
      - {id: o_end, type: loop_end, loop_ref: o}
      - {id: i, type: loop, loop_mode: for_each, items: [1, 2, 3]}
      - {id: i_end, type: loop_end, loop_ref: i}
      - {id: b, type: branch, cases: [{id: y, when: loop.item == loops.o.item}]}
    edges: [start -> o, o.iterate -> i, i.iterate -> b, b.case:y -> o_end, b.else -> i_end, i.done -> o_end]
    outputs: {r: o.results}
  run: {outputs: {r: [1, 2]}}

- name: a break may lead back round to the same head
  flow:
    state: {n: {initial: 0, reducer: add}}
    nodes:
      - {id: start, type: start}
      - {id: l, type: loop, loop_mode: for_each, items: [1, 2]}
      - {id: l_end, type: loop_end, loop_ref: l}
      - {id: b, type: branch, cases: [{id: y, when: run.vars.n < 2}]}
      - {id: s, type: set_vars, assignments: [{name: n, expr: "1"}]}
    edges: [start -> l, l.iterate -> b, b.case:y -> s, s -> l, b.else -> l_end]
  run: {vars: {n: 2}}
  steps: {l#3: {output: {exit_reason: exhausted}}}

- name: a failure in flight beside a parallel break fails the loop
  flow:
    nodes:
      - {id: start, type: start}
      - {id: l, type: loop, loop_mode: for_each, items: [0, 100], max_parallel_iterations: 2}
      - {id: l_end, type: loop_end, loop_ref: l}
      - {id: w, type: step, handler: work, params: {v: "{{ loop.index }}", ms: "{{ loop.item }}", throws: "{{ loop.index == 1 }}"}}
      - {id: b, type: branch, cases: [{id: y, when: loop.index == 0}]}
      - {id: out, type: step, handler: work, params: {v: out}}
    edges: [start -> l, l.iterate -> w, w -> b, b.case:y -> out, b.else -> l_end]
  run: {status: failed, error: {node: w, key: w#2, failed_iterations: [1]}}
  calls: [0, 1]

- name: until sees the number finished and stops on its cap without firing it
  flow:
    nodes:
      - {id: start, type: start}
      - {id: l, type: loop, loop_mode: until, condition: loop.index == 3, max_iterations: 3, collect: loop.index}
      - {id: l_end, type: loop_end, loop_ref: l}
      - {id: w, type: step, handler: echo}
    edges: [start -> l, l.iterate -> w, w -> l_end]
  run: {}
  steps: {l: {outcome: done, output: {exit_reason: condition, results: [0, 1, 2], count: null}}}

- name: collect waits for the tokens behind the one that returned
  flow:
    nodes:
      - {id: start, type: start}
      - {id: f, type: foreach, items: [1], collect: c.v}
      - {id: a, type: step, handler: work, params: {v: a}}
      - {id: c, type: step, handler: work, params: {v: c}}
    edges: [start -> f, f.loop -> a, a -> f, a -> c, c -> f]
  run: {}
  steps: {f: {output: {results: [c]}}}

- name: items are read once
  flow:
    state: {xs: {initial: [1, 2], reducer: append}}
    nodes:
      - {id: start, type: start}
      - {id: l, type: loop, loop_mode: for_each, items_expr: run.vars.xs}
      - {id: l_end, type: loop_end, loop_ref: l}
      - {id: s, type: set_vars, assignments: [{name: xs, expr: loop.item}]}
    edges: [start -> l, l.iterate -> s, s -> l_end]
  run: {vars: {xs: [1, 2, 1, 2]}}

- name: an end with fail is not caught by a tolerant loop
  flow:
    nodes:
      - {id: start, type: start}
      - {id: l, type: loop, loop_mode: for_each, items: [1, 2], on_body_failure: continue}
      - {id: l_end, type: loop_end, loop_ref: l}
      - {id: b, type: branch, cases: [{id: y, when: "true"}]}
      - {id: e, type: end, fail: stop}
    edges: [start -> l, l.iterate -> b, b.case:y -> e, b.else -> l_end]
  run: {status: failed, error: {code: ended_with_failure, message: stop}}

- name: an inner cap is an item failure that the outer loop tolerates
  flow:
    nodes:
      - {id: start, type: start}
      - {id: o, type: loop, loop_mode: for_each, items: [1], on_body_failure: continue}
      - {id: o_end, type: loop_end, loop_ref: o}
      - {id: i, type: loop, loop_mode: while, condition: true, max_iterations: 1}
      - {id: i_end, type: loop_end, loop_ref: i}
      - {id: w, type: step, handler: echo}
    edges: [start -> o, o.iterate -> i, i.iterate -> w, w -> i_end, i.done -> o_end]
  run: {}
  steps: {o: {output: {errors: [{code: max_iterations, node: i}]}}}

- name: max_failures drains a parallel foreach
  flow:
    nodes:
      - {id: start, type: start}
      - {id: f, type: foreach, items: [0, 100, 0, 0], max_parallel_iterations: 2, on_item_error: collect, max_failures: 1}
      - {id: w, type: step, handler: work, params: {v: "{{ loop.index }}", ms: "{{ loop.item }}", throws: true}}
    edges: [start -> f, f.loop -> w, w -> f, f.completed_with_errors -> END]
  run: {status: failed, error: {failed_iterations: [0, 1]}}
  calls: [0, 1]

- name: an inner loop may reach the outer end only by a break
  flow:
    nodes:
      - {id: start, type: start}
      - {id: o, type: loop, loop_mode: for_each, items: [1, 2]}
      - {id: o_end, type: loop_end, loop_ref: o}
      - {id: i, type: loop, loop_mode: while, condition: true, max_iterations: 5}
      - {id: i_end, type: loop_end, loop_ref: i}
      - {id: b, type: branch, cases: [{id: y, when: loop.index == 1}]}
      - {id: w, type: step, handler: work, params: {v: "{{ loop.item }}"}}
    edges: [start -> o, o.iterate -> i, i.iterate -> b, b.case:y -> w, w -> o_end, b.else -> i_end]
  run: {}
  calls: [1, 2]

- name: a lower break outranks a higher failure that breaks
  flow:
    nodes:
      - {id: start, type: start}
      - {id: l, type: loop, loop_mode: for_each, items: [80, 0], max_parallel_iterations: 2, on_body_failure: break}
      - {id: l_end, type: loop_end, loop_ref: l}
      - {id: w, type: step, handler: work, params: {v: "{{ loop.index }}", ms: "{{ loop.item }}", throws: "{{ loop.is_last }}"}}
      - {id: b, type: branch, cases: [{id: y, when: "true"}]}
      - {id: out, type: step, handler: work, params: {v: out}}
      - {id: fin, type: step, handler: work, params: {v: fin}}
    edges: [start -> l, l.iterate -> w, w -> b, b.case:y -> out, b.else -> l_end, l.done -> fin]
  run: {}
  calls: [0, 1, out]
