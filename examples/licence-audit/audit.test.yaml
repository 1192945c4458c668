flow: audit.yaml
cases:
  - name: each package gets its verdict
    mocks:
      lock:
        output:
          project: shop
          packages:
            - { path: node_modules/a, name: a, version: 1.0.0, licence: MIT OR GPL-3.0, link: false }
            - { path: node_modules/b, name: b, version: 1.0.0, licence: MIT AND GPL-3.0, link: false }
            - { path: node_modules/c, name: c, version: 1.0.0, licence: WTFPL, link: false }
            - { path: node_modules/d, name: d, version: 1.0.0, licence: '', link: false }
            - { path: packages/e, name: e, version: 1.0.0, licence: '', link: false }
      policy: { output: { allowed: [MIT], denied: [GPL-3.0] } }
      parse:
        - output: { choices: [[MIT], [GPL-3.0]] }
        - output: { choices: [[MIT, GPL-3.0]] }
        - output: { choices: [[WTFPL]] }
    expect:
      outputs:
        counts: { allowed: 1, denied: 1, review: 1, missing: 1, local: 1 }
        findings:
          - { package: b@1.0.0, verdict: denied }
          - { package: c@1.0.0, verdict: review }
          - { package: d@1.0.0, verdict: missing }

  - name: a lock file that cannot be read fails the audit
    mocks: { lock: { error: no such file } }
    expect: { status: failed, error: { node: lock }, steps: { report: null } }
