name: licence-audit
description: Judges the licence of every package in a package-lock.json against a policy.
max_total_node_executions: 400000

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
  allowed: { initial: 0, reducer: add }
  denied: { initial: 0, reducer: add }
  review: { initial: 0, reducer: add }
  missing: { initial: 0, reducer: add }
  local: { initial: 0, reducer: add }

nodes:
  - { id: start, type: start }
  - { id: lock, type: step, handler: read_lockfile, params: { path: '{{ inputs.lockfile }}' } }
  - id: policy
    type: step
    handler: normalise_licences
    params: { allowed: '{{ inputs.allowed }}', denied: '{{ inputs.denied }}' }

  - id: each
    type: foreach
    items_expr: lock.packages
    as: package
    max_parallel_iterations: 16
    collect: >-
      {'package': package.name ~ '@' ~ package.version,
       'licence': package.licence,
       'verdict': kind.chosen if kind.chosen != 'else' else (judge.chosen if judge.chosen != 'else' else 'review')}

  - id: kind
    type: branch
    cases:
      - { id: local, when: "package.link or 'node_modules' not in package.path.split('/')" }
      - { id: missing, when: not package.licence }

  - { id: parse, type: step, handler: parse_spdx, params: { expression: '{{ package.licence }}' } }

  # A choice is a list of licences that must all be obeyed. One good choice is enough.
  - id: judge
    type: branch
    cases:
      - id: denied
        when: "[] not in parse.choices | map('select', 'in', policy.denied) | map('list') | list"
      - id: allowed
        when: >-
          [] in parse.choices
                | map('reject', 'in', policy.allowed | reject('in', policy.denied) | list) | map('list') | list

  - { id: count_local, type: set_vars, assignments: [{ name: local, expr: 1 }] }
  - { id: count_missing, type: set_vars, assignments: [{ name: missing, expr: 1 }] }
  - { id: count_denied, type: set_vars, assignments: [{ name: denied, expr: 1 }] }
  - { id: count_allowed, type: set_vars, assignments: [{ name: allowed, expr: 1 }] }
  - { id: count_review, type: set_vars, assignments: [{ name: review, expr: 1 }] }

  - id: report
    type: step
    handler: echo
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

edges:
  - start -> lock
  - lock -> policy
  - policy -> each
  - each.loop -> kind
  - kind.case:local -> count_local
  - kind.case:missing -> count_missing
  - kind.else -> parse
  - parse -> judge
  - judge.case:denied -> count_denied
  - judge.case:allowed -> count_allowed
  - judge.else -> count_review
  - count_local -> each
  - count_missing -> each
  - count_denied -> each
  - count_allowed -> each
  - count_review -> each
  - each.done -> report

outputs:
  counts: run.vars
  findings: each.results | rejectattr('verdict', 'in', ['allowed', 'local']) | list
  summary: report.text
