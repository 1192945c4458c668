name: nested-foreach
description: Prices each line of each order, and reports the orders that cannot be priced.
inputs:
  orders:
    type: array
    default:
      - { id: A1, discount: 10, lines: [{ sku: pen, quantity: 4 }, { sku: ink, quantity: 1 }] }
      - { id: A2, discount: 0, lines: [{ sku: quill, quantity: 1 }] }
      - { id: A3, discount: 0, lines: [{ sku: pad, quantity: 2 }] }
nodes:
  - { id: start, type: start }
  - id: orders
    type: foreach
    items_expr: inputs.orders
    as: order
    max_parallel_iterations: 4
    on_item_error: collect
    collect: "{'order': order.id, 'cents': lines.results | sum}"
  - { id: lines, type: foreach, items_expr: order.lines, as: line, collect: price.cents }
  - id: price
    type: step
    handler: price_line
    # `order` is a name only in the outer body. From here, the outer item is `loops.orders.item`.
    params: { sku: '{{ line.sku }}', quantity: '{{ line.quantity }}', discount: '{{ loops.orders.item.discount }}' }
  - { id: partial, type: end, outcome: partial }
edges:
  - start -> orders
  - orders.loop -> lines
  - lines.loop -> price -> lines
  - lines.done -> orders
  - orders.done -> END
  - orders.completed_with_errors -> partial
outputs:
  totals: orders.results
  unpriced: orders.errors | map(attribute='item.id') | list
