name: paged-api
description: Reads every page of an API that gives a cursor for the next.
inputs:
  page_size: { type: integer, default: 3 }
state:
  cursor: { initial: '' }
nodes:
  - { id: start, type: start }
  - { id: api, type: step, handler: sample_api }
  - id: pages
    type: loop
    loop_mode: until
    condition: not run.vars.cursor
    max_iterations: 50
    collect: page.body.books
  - id: page
    type: step
    handler: http
    params:
      url: '{{ api.url }}/books'
      query: { limit: '{{ inputs.page_size }}', cursor: '{{ run.vars.cursor }}' }
    retry: { attempts: 3, delay_seconds: 2 }
  - { id: advance, type: set_vars, assignments: [{ name: cursor, expr: page.body.next }] }
  - { id: pages_end, type: loop_end, loop_ref: pages }
  - { id: books, type: step, handler: merge, params: { branches: '{{ pages.results }}' } }
edges:
  - start -> api -> pages
  - pages.iterate -> page -> advance -> pages_end
  - pages.done -> books
outputs:
  pages: pages.iterations
  titles: books.merged | map(attribute='title') | list
