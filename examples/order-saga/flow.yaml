name: order-saga
description: Reserves stock, waits up to a day for payment and ships, or else undoes what it did.
inputs:
  order: { type: string, default: A-1001 }
  cents: { type: integer, default: 4200 }
nodes:
  - { id: start, type: start }
  - id: reserve
    type: step
    handler: reserve_stock
    params: { order: '{{ inputs.order }}' }
    compensate: { handler: release_stock, params: { reservation: '{{ reserve.reservation }}' } }
  - { id: payment, type: wait_event, event: paid, correlation: '{{ inputs.order }}', timeout_seconds: 86400 }
  - id: book
    type: step
    handler: book_payment
    params: { order: '{{ inputs.order }}', cents: '{{ payment.data.cents }}' }
    compensate: { handler: refund, params: { receipt: '{{ book.receipt }}' }, retry: { attempts: 5 } }
  - { id: enough, type: branch, cases: [{ id: yes, when: payment.data.cents >= inputs.cents }] }
  - { id: underpaid, type: end, fail: '{{ payment.data.cents }} of {{ inputs.cents }} cents were paid.' }
  - id: ship
    type: step
    handler: ship
    params: { reservation: '{{ reserve.reservation }}' }
    retry: { attempts: 3, delay_seconds: 60 }
edges:
  - start -> reserve -> payment
  - payment.received -> book -> enough
  - enough.case:yes -> ship
  - enough.else -> underpaid
outputs:
  tracking: ship.tracking
