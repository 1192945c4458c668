name: paged-api
description: Reads every page of an API that gives a cursor for the next.
inputs:
  page_size: { type: integer, default: 3 }
state:
  cursor: { initial: '' }
do:
  - { id: api, step: sample_api }
  - id: pages
    until: not run.vars.cursor
    max_iterations: 50
    collect: page.body.books
    do:
      - id: page
        step: http
        params:
          url: '{{ api.url }}/books'
          query: { limit: '{{ inputs.page_size }}', cursor: '{{ run.vars.cursor }}' }
        retry: { attempts: 3, delay_seconds: 2 }
      - set: { cursor: page.body.next }
  - { id: books, step: merge, params: { branches: '{{ pages.results }}' } }
outputs:
  pages: pages.iterations
  titles: books.merged | map(attribute='title') | list
