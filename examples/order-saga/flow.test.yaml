flow: flow.yaml
cases:
  - name: a paid order ships
    mocks:
      reserve: &reserved { output: { reservation: r1 } }
      book: &booked { output: { receipt: p1 } }
      ship: { output: { tracking: t1 } }
    events: &paid [{ event: paid, correlation: A-1001, data: { cents: 4200 } }]
    expect: { status: completed, outputs: { tracking: t1 } }

  - name: stock is released after a day without payment
    started_at: 2030-03-01T09:00:00Z
    mocks: { reserve: *reserved, reserve:undo: {} }
    events: [{ event: paid, correlation: another order, data: { cents: 4200 } }]
    expect:
      status: failed
      error: { code: expired, node: payment }
      ended_at: 2030-03-02T09:00:00.000Z
      calls: { reserve:undo: 1, book: 0 }

  - name: stock is released even if the refund keeps failing
    mocks:
      reserve: *reserved
      book: *booked
      ship: { error: no courier }
      book:undo: { error: bank is down }
      reserve:undo: {}
    events: *paid
    expect:
      status: failed
      error: { node: ship }
      uncompensated: [book]
      calls: { ship: 3, book:undo: 5, reserve:undo: 1 }
