flow: flow.yaml
cases:
  - name: the first run raises the watermark to its newest record
    mocks:
      changes: &two { output: [{ id: a, revision: 9 }, { id: b, revision: 7 }] }
      copy: {}
    expect: { outputs: { watermark: 9, copied: [a, b] } }

  - name: a quiet night keeps the watermark
    previous: { watermark: 9 }
    mocks: { changes: { output: [] } }
    expect: { outputs: { watermark: 9, copied: [] } }

  - name: a record that cannot be copied leaves no new watermark
    mocks: { changes: *two, copy: [{}, { error: locked }] }
    expect: { status: failed, outputs: null, calls: { copy: 4 } }
