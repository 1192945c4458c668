flow: flow.yaml
cases:
  - name: the tools of one turn run side by side, and the model gets their results
    mocks:
      think:
        - output:
            text: Looking.
            tool_calls: [{ name: orders, args: { shop: north } }, { name: spread, args: { values: [1, 3] } }]
        - &done { output: { text: Done., tool_calls: [] } }
      orders: { output: [120], seconds: 10 }
      spread: { output: { median: 2, deviation: 1 }, seconds: 10 }
    expect:
      outputs: { answer: Done. }
      ended_at: 2000-01-01T00:00:10.000Z
      steps:
        tools:
          output: { results: [{ tool: orders, result: [120] }, { tool: spread, result: { median: 2, deviation: 1 } }] }

  - name: a risky tool waits for a person
    mocks:
      think: [&mails { output: { text: Mailing., tool_calls: [{ name: mail, args: { to: a, text: b } }] } }]
    expect: { status: waiting, waiting: [{ key: allow }], calls: { mail: 0 } }

  - name: the model is told of a refusal
    mocks: { think: [*mails, *done] }
    approvals: { allow: rejected }
    expect:
      calls: { mail: 0 }
      steps: { tools: { output: { results: [{ tool: mail, result: refused }] } } }

  - name: a model that never stops is stopped
    mocks: { think: *mails, mail: { output: { sent: true } } }
    approvals: { allow: approved }
    expect: { status: failed, error: { code: max_iterations }, calls: { think: 10, mail: 10 } }
