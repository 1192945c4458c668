name: nightly-sync
description: Copies the records that have changed since the last run that completed.
inputs:
  batch: { type: integer, default: 3 }
state:
  watermark: { reducer: max }
start: { trigger: schedule, cron: '0 2 * * *', timezone: Europe/Zurich }
do:
  - set: { watermark: run.previous.watermark | default(0) }
  - { id: changes, step: read_changes, params: { after: '{{ run.vars.watermark }}', limit: '{{ inputs.batch }}' } }
  - id: each
    for_each: changes
    as: record
    max_parallel_iterations: 5
    collect: record.id
    do:
      - { id: copy, step: upsert, params: { record: '{{ record }}' }, retry: { attempts: 3 } }
      - set: { watermark: record.revision }
outputs:
  # A run that fails has no outputs, so the next one starts from the same watermark.
  watermark: run.vars.watermark
  copied: each.results
