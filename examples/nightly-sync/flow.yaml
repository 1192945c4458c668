name: nightly-sync
description: Copies the records that have changed since the last run that completed.
inputs:
  batch: { type: integer, default: 3 }
state:
  watermark: { reducer: max }
nodes:
  - { id: start, type: start, trigger: schedule, cron: '0 2 * * *', timezone: Europe/Zurich }
  - { id: recall, type: set_vars, assignments: [{ name: watermark, expr: run.previous.watermark | default(0) }] }
  - id: changes
    type: step
    handler: read_changes
    params: { after: '{{ run.vars.watermark }}', limit: '{{ inputs.batch }}' }
  - { id: each, type: foreach, items_expr: changes, as: record, max_parallel_iterations: 5, collect: record.id }
  - { id: copy, type: step, handler: upsert, params: { record: '{{ record }}' }, retry: { attempts: 3 } }
  - { id: advance, type: set_vars, assignments: [{ name: watermark, expr: record.revision }] }
edges:
  - start -> recall -> changes -> each
  - each.loop -> copy -> advance -> each
outputs:
  # A run that fails has no outputs, so the next one starts from the same watermark.
  watermark: run.vars.watermark
  copied: each.results
