- name: a failed compensation is retried, listed, and stops no other
  flow:
    nodes:
      - {id: start, type: start}
      - {id: a, type: step, handler: work, params: {v: a}, compensate: {handler: work, params: {v: undo a}}}
      - {id: b, type: step, handler: work, params: {v: b}, compensate: {handler: work, params: {v: undo b, throws: true}, retry: {attempts: 2, delay_seconds: 0}}}
      - {id: c, type: step, handler: work, params: {v: c}, compensate: {handler: work, params: {v: "{{ inputs.nope }}"}}}
      - {id: e, type: end, fail: "no {{ c.v }}"}
    edges: [start -> a, a -> b, b -> c, c -> e]
  run: {status: failed, uncompensated: [c, b], error: {message: no c}, usage: {node_executions: 5}}
  calls: [a, b, c, undo b, undo b, undo a]
  steps: {b:undo: {attempts: 2, status: failed}}

- name: an exhausted budget compensates open iterations
  flow:
    max_total_node_executions: 8
    nodes:
      - {id: start, type: start}
      - {id: a, type: step, handler: work, params: {v: a}, compensate: {handler: work, params: {v: undo a}}}
      - {id: f, type: foreach, items: [1]}
      - {id: b, type: step, handler: work, params: {v: b}, compensate: {handler: work, params: {v: undo b}}}
      - {id: c, type: step, handler: echo}
      - {id: d, type: branch, cases: [{id: y, when: "true"}]}
    edges: [start -> a, a -> f, f.loop -> b, b -> c, c -> d, d.case:y -> c, d.else -> f]
  run: {status: failed, error: {code: budget_exceeded}}
  calls: [a, b, undo b, undo a]

- name: a failure that a join's edge takes compensates nothing
  flow:
    nodes:
      - {id: start, type: start}
      - {id: k, type: fork}
      - {id: k_join, type: join, fork_ref: k}
      - {id: a, type: step, handler: work, params: {v: a}, compensate: {handler: work, params: {v: undo}}}
      - {id: bad, type: step, handler: work, params: {v: bad, throws: true}}
    edges: [start -> k, k -> a, a -> bad, bad -> k_join, k_join.failure -> END, k -> k_join]
  run: {}
  calls: [a, bad]

- name: a tolerated failure of a step is not compensated
  flow:
    nodes:
      - {id: start, type: start}
      - {id: a, type: step, handler: work, params: {v: a, declines: true}, continue_on_error: true, compensate: {handler: work, params: {v: undo}}}
      - {id: e, type: end, fail: x}
    edges: [start -> a, a -> e]
  run: {status: failed}
  calls: [a]

- name: an iteration that breaks hands its compensations on
  flow:
    nodes:
      - {id: start, type: start}
      - {id: l, type: loop, loop_mode: for_each, items: [1]}
      - {id: l_end, type: loop_end, loop_ref: l}
      - {id: a, type: step, handler: work, params: {v: a}, compensate: {handler: work, params: {v: undo}}}
      - {id: b, type: branch, cases: [{id: y, when: "true"}]}
      - {id: e, type: end, fail: x}
    edges: [start -> l, l.iterate -> a, a -> b, b.case:y -> e, b.else -> l_end]
  run: {status: failed}
  calls: [a, undo]

- name: an interrupted step takes its failure edge without a retry
  flow:
    nodes:
      - {id: start, type: start}
      - {id: a, type: step, handler: work, params: {v: a, die: true}, on_interrupt: fail, retry: {attempts: 3, delay_seconds: 0}}
      - {id: e, type: step, handler: work, params: {v: e}}
    edges: [start -> a, a.failure -> e]
  killed: true
  then:
    - {eddy: [resume, r1], run: {}, calls: [a, e], steps: {a: {error: {code: step_interrupted}}}}

- name: a run that halts for credits lists the steps of its children, whether those had ended or not
  files:
    pay.yaml:
      nodes:
        - {id: start, type: start}
        - {id: charge, type: step, handler: paid, params: {v: charge}, compensate: {handler: work, params: {v: refund}}}
        - {id: receipt, type: step, handler: paid, params: {v: receipt}}
      edges: [start -> charge -> receipt]
  flow:
    max_credits: 6
    nodes: [{id: start, type: start}, {id: pay, type: subflow, flow: pay}, {id: tip, type: subflow, flow: pay}, {id: ship, type: step, handler: paid}]
    edges: [start -> pay -> tip -> ship]
  run: {status: halted, halted_reason: max_credits, uncompensated: [tip/charge, pay/charge]}
  calls: [charge, receipt, charge, receipt]

- name: a child that loses a race finishes its step in flight, and is undone
  files:
    slow.yaml:
      nodes:
        - {id: start, type: start}
        - {id: hold, type: step, handler: work, params: {v: hold}, compensate: {handler: work, params: {v: release}}}
        - {id: charge, type: step, handler: work, params: {v: charge, until: after}, compensate: {handler: work, params: {v: refund}}}
        - {id: never, type: step, handler: work, params: {v: never}}
      edges: [start -> hold -> charge -> never]
  flow:
    nodes:
      - {id: start, type: start}
      - {id: f, type: fork}
      - {id: slow, type: subflow, flow: slow}
      - {id: fast, type: step, handler: work, params: {v: fast, until: charge}}
      - {id: j, type: join, fork_ref: f, mode: any}
      - {id: after, type: step, handler: work, params: {v: after}}
    edges: [start -> f -> slow -> j -> after, f -> fast -> j]
  run: {uncompensated: []}
  calls_in_any_order: [fast, hold, charge, after, refund, release]

- name: a monitor cannot have a compensation
  flow:
    nodes:
      - {id: start, type: start}
      - {id: f, type: fork}
      - {id: a, type: step, handler: work}
      - {id: watch, type: step, handler: work, until_join: {every_seconds: 1}, compensate: {handler: work}}
      - {id: j, type: join, fork_ref: f}
    edges: [start -> f -> a -> j, f -> watch -> j]
  errors: [schema watch]
  says: until_join
