- name: an approval holds the tokens behind it and no other branch
  flow:
    nodes:
      - {id: start, type: start}
      - {id: k, type: fork}
      - {id: ask, type: approval, prompt: "go {{ 1 }}?"}
      - {id: a, type: step, handler: work, params: {v: a}}
      - {id: behind, type: step, handler: work, params: {v: behind}}
      - {id: other, type: step, handler: work, params: {v: other}}
    edges: [start -> k, k -> a, a -> ask, a -> behind, k -> other]
  run: {status: waiting, waiting: [{key: ask, node: ask, prompt: go 1?}]}
  calls: [a, other]
  then:
    - {eddy: [resume, r1, --reject, ask], run: {status: failed, error: {code: rejected, node: ask}}, calls: [a, other]}

- name: a rejection without a payload skips the schema
  flow:
    nodes:
      - {id: start, type: start}
      - {id: ask, type: approval, prompt: x, payload_schema: {type: object, required: [n]}}
    edges: [start -> ask, ask.rejected -> END]
    outputs: {d: ask.decision, p: ask.payload, who: ask.decided_by is string}
  run: {status: waiting}
  then:
    - {eddy: [resume, r1, --approve, ask], refused: true, errors: [invalid_payload]}
    - {eddy: [resume, r1, --reject, ask, --payload, "{}"], refused: true, errors: [invalid_payload]}
    - {eddy: [resume, r1, --reject, ask], run: {outputs: {d: rejected, p: null, who: true}}}

- name: approvals in parallel children have keys of their own
  flow:
    nodes:
      - {id: start, type: start}
      - {id: f, type: foreach, items: [1, 2], max_parallel_iterations: 2, collect: s.n}
      - {id: s, type: subflow, flow: child, params: {n: "{{ loop.item }}"}}
    edges: [start -> f, f.loop -> s, s -> f]
  files:
    child.yaml:
      nodes:
        - {id: start, type: start}
        - {id: g, type: subflow, flow: grandchild}
      edges: [start -> g]
      outputs: {n: inputs.n}
    grandchild.yaml:
      nodes:
        - {id: start, type: start}
        - {id: ask, type: approval, prompt: x}
      edges: [start -> ask]
  run: {status: waiting, waiting: [{key: s/g/ask}, {key: s#2/g/ask}]}
  then:
    - {eddy: [resume, r1, --approve, s#2/g/ask], run: {status: waiting, waiting: [{key: s/g/ask}]}}
    - {eddy: [resume, r1, --approve, s/g/ask], run: {}, steps: {f: {output: {results: [1, 2]}}}}

- name: a child that halts fails the node
  flow:
    nodes:
      - {id: start, type: start}
      - {id: s, type: subflow, flow: child}
    edges: [start -> s]
  files:
    child.yaml:
      max_ms: 50
      nodes:
        - {id: start, type: start}
        - {id: z, type: wait, duration: 60}
      edges: [start -> z]
  run: {status: failed, error: {code: subflow_failed}}

- name: a completed child is compensated by its parent
  flow:
    nodes:
      - {id: start, type: start}
      - {id: s, type: subflow, flow: child}
      - {id: bad, type: step, handler: work, params: {v: bad, throws: true}}
    edges: [start -> s, s -> bad]
  files:
    child.yaml:
      nodes:
        - {id: start, type: start}
        - {id: c, type: step, handler: work, params: {v: c}, compensate: {handler: work, params: {v: undo c}}}
      edges: [start -> c]
  run: {status: failed}
  calls: [c, bad, undo c]

- name: a pipeline can be a child
  flow:
    nodes:
      - {id: start, type: start}
      - {id: s, type: subflow, flow: child, params: {type: text, value: a1}}
    edges: [start -> s]
    outputs: {v: s.payload.value}
  files:
    child.yaml:
      input: {type: text, value: x}
      pipeline:
        - {service: redact}
  run: {outputs: {v: a}}

- name: a child's credits count in the parent and halt it
  flow:
    max_credits: 3
    nodes:
      - {id: start, type: start}
      - {id: s, type: subflow, flow: child}
      - {id: p, type: step, handler: paid, params: {v: parent}}
    edges: [start -> s, s -> p]
  files:
    child.yaml:
      nodes:
        - {id: start, type: start}
        - {id: a, type: step, handler: paid, params: {v: a, good_from_attempt: 2}, retry: {attempts: 2, delay_seconds: 0}}
      edges: [start -> a]
  run: {status: halted, halted_reason: max_credits, usage: {credits: 4}}
  calls: [a, a]

- name: a child's awaited event shows in the parent
  flow:
    nodes:
      - {id: start, type: start}
      - {id: s, type: subflow, flow: child}
    edges: [start -> s]
  files:
    child.yaml:
      nodes:
        - {id: start, type: start}
        - {id: w, type: wait_event, event: paid, correlation: c}
      edges: [start -> w]
  run: {status: waiting, waiting: [{key: s/w, event: paid}]}
  then:
    - {eddy: [resume, r1, --approve, s/w], refused: true, errors: [not_waiting]}
    - {eddy: [emit, paid, --correlation, c]}
    - {eddy: [resume, r1], run: {}}
