name: licence-audit
description: Judges the licence of every package in a package-lock.json against a policy.

inputs:
  lockfile: { type: string, default: package-lock.json }
  allowed:
    type: array
    default: [0BSD, Apache-2.0, BlueOak-1.0.0, BSD-2-Clause, BSD-3-Clause, CC0-1.0, ISC, MIT, MIT-0, Unlicense, Zlib]
  denied:
    type: array
    default: [AGPL-1.0, AGPL-3.0, GPL-1.0, GPL-2.0, GPL-3.0, SSPL-1.0, UNLICENSED]

# Only counts are variables. The findings, which grow with the lock file, are collected by the loop.
state:
  allowed: { reducer: add }
  denied: { reducer: add }
  review: { reducer: add }
  missing: { reducer: add }
  local: { reducer: add }

do:
  - { id: lock, step: read_lockfile, params: { path: '{{ inputs.lockfile }}' } }
  - { id: policy, step: normalise_licences, params: { allowed: '{{ inputs.allowed }}', denied: '{{ inputs.denied }}' } }
  - id: each
    for_each: lock.packages
    as: package
    max_parallel_iterations: 16
    collect: "{'package': package.name ~ '@' ~ package.version, 'licence': package.licence, 'verdict': judge.chosen}"
    do:
      - { id: parse, step: parse_spdx, if: package.licence, params: { expression: '{{ package.licence }}' } }
      - id: judge
        branch:
          - id: local
            when: package.link or 'node_modules' not in package.path.split('/')
            then: [set: { local: 1 }]
          - { id: missing, when: not package.licence, then: [set: { missing: 1 }] }
          # A choice is a list of licences that must all be obeyed. One good choice is enough.
          - id: denied
            when: "[] not in parse.choices | map('select', 'in', policy.denied) | map('list') | list"
            then: [set: { denied: 1 }]
          - id: allowed
            when: >-
              [] in parse.choices
                    | map('reject', 'in', policy.allowed | reject('in', policy.denied) | list) | map('list') | list
            then: [set: { allowed: 1 }]
          - { id: review, when: true, then: [set: { review: 1 }] }
  - id: report
    step: echo
    params:
      text: |
        {{ lock.project }}: {{ each.count }} packages
        {{ '%7d' % run.vars.allowed }}  allowed
        {{ '%7d' % run.vars.denied }}  denied
        {{ '%7d' % run.vars.review }}  to review: the policy does not settle it
        {{ '%7d' % run.vars.missing }}  with no licence stated
        {{ '%7d' % run.vars.local }}  links and workspaces, not audited
        {%- for verdict in ['allowed', 'denied', 'review', 'missing'] if run.vars[verdict] %}

        {{ verdict | capitalize }}
        {%- for group in each.results | selectattr('verdict', 'eq', verdict) | groupby('licence', case_sensitive=true) %}
        {{ '%7d' % (group[1] | length) }}  {{ group[0] or 'none' }}
        {%- if verdict != 'allowed' %}: {{ group[1][:3] | join(', ', attribute='package') }}{{ ', …' if group[1][3:] else '' }}{% endif %}
        {%- endfor %}
        {%- endfor %}

outputs:
  counts: run.vars
  findings: each.results | rejectattr('verdict', 'in', ['allowed', 'local']) | list
  summary: report.text
