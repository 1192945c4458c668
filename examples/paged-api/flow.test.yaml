flow: flow.yaml
cases:
  - name: follows the cursor, and retries a page
    mocks:
      api: &api { output: { url: 'https://books.example' } }
      page:
        - output: { body: { books: [{ title: A }, { title: B }], next: c2 } }
        - error: connection reset
        - output: { body: { books: [{ title: C }], next: null } }
    expect:
      outputs: { pages: 2, titles: [A, B, C] }
      calls: { page: 3 }

  - name: gives up on a cursor that never ends
    mocks:
      api: *api
      page: { output: { body: { books: [], next: again } } }
    expect: { status: failed, error: { code: max_iterations }, calls: { page: 50 } }
