flow: flow.yaml
cases:
  - name: each order sums its own lines
    mocks: { price: { output: { cents: 100 } } }
    expect:
      outcome: ok
      outputs: { totals: [{ order: A1, cents: 200 }, { order: A2, cents: 100 }, { order: A3, cents: 100 }] }

  - name: a line that fails costs only its own order
    mocks: { price: [{ error: no price }, { output: { cents: 100 } }] }
    expect: { outcome: partial, outputs: { totals: [{ order: A2 }, { order: A3 }], unpriced: [A1] } }

  - name: an order with no lines costs nothing
    inputs: { orders: [{ id: B1, lines: [] }] }
    expect: { outputs: { totals: [{ order: B1, cents: 0 }] } }
