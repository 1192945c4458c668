- name: a loop in a fork in a parallel loop
  flow:
    nodes:
      - {id: start, type: start}
      - {id: o, type: foreach, items: [1, 2], max_parallel_iterations: 2, collect: "[i.results, side.v, k_join]"}
      - {id: k, type: fork}
      - {id: k_join, type: join, fork_ref: k}
      - {id: i, type: loop, loop_mode: for_each, items: [10, 20], collect: loop.item + loops.o.item}
      - {id: i_end, type: loop_end, loop_ref: i}
      - {id: w, type: step, handler: work, params: {ms: 5}}
      - {id: side, type: step, handler: work, params: {v: "{{ loop.item }}"}}
    edges:
      - start -> o
      - o.loop -> k
      - k -> i
      - i.iterate -> w
      - w -> i_end
      - i.done -> k_join
      - k -> side
      - side -> k_join
      - k_join -> o
    outputs: {r: o.results}
  run: {outputs: {r: [[[11, 21], 1, {arrived: 2, failed: 0}], [[12, 22], 2, {arrived: 2}]]}}

- name: a loop inside a branch may break to the join
  flow:
    nodes:
      - {id: start, type: start}
      - {id: k, type: fork}
      - {id: k_join, type: join, fork_ref: k}
      - {id: l, type: loop, loop_mode: for_each, items: [1, 2]}
      - {id: l_end, type: loop_end, loop_ref: l}
      - {id: b, type: branch, cases: [{id: y, when: "true"}]}
      - {id: a, type: step, handler: work, params: {v: a}}
      - {id: fin, type: step, handler: work, params: {v: fin}}
    edges:
      - start -> k
      - k -> l
      - l.iterate -> b
      - b.case:y -> k_join
      - b.else -> l_end
      - l.done -> k_join
      - k -> a
      - a -> k_join
      - k_join -> fin
  run: {}
  calls: [a, fin]

- name: a break after the join is safe
  flow:
    nodes:
      - {id: start, type: start}
      - {id: l, type: loop, loop_mode: for_each, items: [1, 2]}
      - {id: l_end, type: loop_end, loop_ref: l}
      - {id: k, type: fork}
      - {id: k_join, type: join, fork_ref: k}
      - {id: a, type: step, handler: work, params: {v: a, throws: true}}
      - {id: b, type: step, handler: work, params: {v: b}}
      - {id: out, type: step, handler: work, params: {v: out}}
    edges:
      - start -> l
      - l.iterate -> k
      - k -> a
      - a -> k_join
      - k -> b
      - b -> k_join
      - k_join -> l_end
      - k_join.failure -> out
  run: {}
  calls: [a, b, out]

- name: any outlives a failed branch
  flow:
    nodes:
      - {id: start, type: start}
      - {id: k, type: fork}
      - {id: k_join, type: join, fork_ref: k, mode: any}
      - {id: a, type: step, handler: work, params: {throws: true}}
      - {id: b, type: step, handler: work, params: {ms: 30}}
      - {id: c, type: step, handler: work, params: {ms: 9000}}
    edges: [start -> k, k -> a, a -> k_join, k -> b, b -> k_join, k -> c, c -> k_join]
  run: {}
  steps: {k_join: {output: {arrived: 1, failed: 1}}, c: {status: cancelled}}

- name: any with fail_fast fails at the first failure
  flow:
    nodes:
      - {id: start, type: start}
      - {id: k, type: fork}
      - {id: k_join, type: join, fork_ref: k, mode: any, on_failure: fail_fast}
      - {id: a, type: step, handler: work, params: {throws: true}}
      - {id: b, type: step, handler: work, params: {ms: 9000}}
    edges: [start -> k, k -> a, a -> k_join, k -> b, b -> k_join, k_join.failure -> END]
  run: {}
  steps: {k_join: {outcome: failure, output: {arrived: 0, failed: 1}}}

- name: a branch that arrives twice counts once
  flow:
    nodes:
      - {id: start, type: start}
      - {id: k, type: fork}
      - {id: k_join, type: join, fork_ref: k}
      - {id: a, type: step, handler: work, params: {v: a}}
      - {id: b, type: step, handler: work, params: {v: b}}
      - {id: c, type: step, handler: work, params: {v: c}}
      - {id: fin, type: step, handler: work, params: {v: fin}}
    edges: [start -> k, k -> a, a -> b, b -> k_join, a -> c, c -> k_join, k -> k_join, k_join -> fin]
  run: {}
  calls: [a, b, c, fin]
  steps: {k_join: {output: {arrived: 2}}}

- name: an edge written after a fork waits for all of it
  flow:
    nodes:
      - {id: start, type: start}
      - {id: k, type: fork}
      - {id: k_join, type: join, fork_ref: k}
      - {id: a, type: step, handler: work, params: {v: a, ms: 40}}
      - {id: b, type: step, handler: work, params: {v: b}}
      - {id: fin, type: step, handler: work, params: {v: fin}}
      - {id: later, type: step, handler: work, params: {v: later}}
    edges: [start -> k, k -> a, a -> k_join, k -> b, b -> k_join, k_join -> fin, start -> later]
  run: {}
  calls: [a, b, fin, later]

- name: an inner join's failure fails the outer branch
  flow:
    nodes:
      - {id: start, type: start}
      - {id: o, type: fork}
      - {id: o_join, type: join, fork_ref: o}
      - {id: i, type: fork}
      - {id: i_join, type: join, fork_ref: i}
      - {id: a, type: step, handler: work, params: {throws: true}}
      - {id: b, type: step, handler: work, params: {v: b}}
      - {id: c, type: step, handler: work, params: {v: c}}
      - {id: bad, type: step, handler: work, params: {v: "{{ steps.o_join.error }}"}}
    edges:
      - start -> o
      - o -> i
      - i -> a
      - a -> i_join
      - i -> b
      - b -> i_join
      - i_join -> o_join
      - o -> c
      - c -> o_join
      - o_join.failure -> bad
  run: {}
  steps: {o_join: {output: {arrived: 1, failed: 1}}, bad: {output: {v: boom null}}}

- name: each iteration has a monitor of its own
  flow:
    nodes:
      - {id: start, type: start}
      - {id: f, type: foreach, items: [1, 2], max_parallel_iterations: 2, collect: m.v}
      - {id: k, type: fork}
      - {id: k_join, type: join, fork_ref: k}
      - {id: m, type: step, handler: work, params: {v: "{{ loop.item }}"}, until_join: {every_seconds: 0.02}}
      - {id: w, type: step, handler: work, params: {ms: 100}}
    edges: [start -> f, f.loop -> k, k -> m, m -> k_join, k -> w, w -> k_join, k_join -> f]
  run: {usage: {node_executions: 10}}
  steps: {f: {output: {results: [1, 2]}}}

- name: a monitor does not keep a waiting run alive
  flow:
    nodes:
      - {id: start, type: start}
      - {id: k, type: fork}
      - {id: k_join, type: join, fork_ref: k}
      - {id: m, type: step, handler: work, params: {v: m}, until_join: {every_seconds: 0.02}}
      - {id: ask, type: approval, prompt: x}
    edges: [start -> k, k -> m, m -> k_join, k -> ask, ask.approved -> k_join]
  run: {status: waiting}
  then:
    - {eddy: [resume, r1, --approve, ask], run: {}, steps: {m: {status: succeeded}}}

- name: a monitor's bad template fails nothing
  flow:
    nodes:
      - {id: start, type: start}
      - {id: k, type: fork}
      - {id: k_join, type: join, fork_ref: k}
      - {id: m, type: step, handler: work, params: {v: "{{ inputs.nope }}"}, until_join: {every_seconds: 0.02}}
      - {id: w, type: step, handler: work, params: {ms: 30}}
    edges: [start -> k, k -> m, m -> k_join, k -> w, w -> k_join]
  run: {}

- name: a join's failure can lead back to its fork
  flow:
    state: {n: {reducer: add}}
    nodes:
      - {id: start, type: start}
      - {id: k, type: fork}
      - {id: k_join, type: join, fork_ref: k}
      - {id: s, type: set_vars, assignments: [{name: n, expr: "1"}]}
      - {id: a, type: step, handler: work, params: {v: a, throws: "{{ run.vars.n < 2 }}"}}
      - {id: b, type: step, handler: work, params: {v: b}}
    edges: [start -> s, s -> k, k -> a, a -> k_join, k_join.failure -> s, k -> b, b -> k_join]
  run: {}
  calls: [a, b, a, b]

- name: a rejection in a fork in a body is a failed branch
  flow:
    nodes:
      - {id: start, type: start}
      - {id: f, type: foreach, items: [1]}
      - {id: k, type: fork}
      - {id: k_join, type: join, fork_ref: k}
      - {id: a, type: approval, prompt: x}
      - {id: b, type: approval, prompt: z}
    edges:
      - start -> f
      - f.loop -> k
      - k -> a
      - a.approved -> k_join
      - k -> b
      - b.approved -> k_join
      - k_join -> f
      - k_join.failure -> f
  run: {status: waiting}
  then:
    - {eddy: [resume, r1, --reject, b], run: {status: waiting, waiting: [{key: a}]}}
    - {eddy: [resume, r1, --approve, a], run: {}, steps: {k_join: {error: {code: rejected}}}}

- name: a monitor that never had a good sample reads as null
  flow:
    nodes:
      - {id: start, type: start}
      - {id: k, type: fork}
      - {id: k_join, type: join, fork_ref: k}
      - {id: m, type: step, handler: work, params: {throws: true}, until_join: {every_seconds: 5}}
      - {id: w, type: step, handler: work, params: {ms: 20}}
    edges: [start -> k, k -> m, m -> k_join, k -> w, w -> k_join]
    outputs: {sample: steps.m.output, outcome: steps.m.outcome}
  run: {outputs: {$exactly: {sample: null, outcome: success}}}
