name: order-saga
description: Reserves stock, waits up to a day for payment and ships, or else undoes what it did.
inputs:
  order: { type: string, default: A-1001 }
  cents: { type: integer, default: 4200 }
do:
  - id: reserve
    step: reserve_stock
    params: { order: '{{ inputs.order }}' }
    compensate: { handler: release_stock, params: { reservation: '{{ reserve.reservation }}' } }
  - { id: payment, wait_event: paid, correlation: '{{ inputs.order }}', timeout_seconds: 86400 }
  - id: book
    step: book_payment
    params: { order: '{{ inputs.order }}', cents: '{{ payment.data.cents }}' }
    compensate: { handler: refund, params: { receipt: '{{ book.receipt }}' }, retry: { attempts: 5 } }
  - id: underpaid
    if: payment.data.cents < inputs.cents
    fail: '{{ payment.data.cents }} of {{ inputs.cents }} cents were paid.'
  - { step: ship, params: { reservation: '{{ reserve.reservation }}' }, retry: { attempts: 3, delay_seconds: 60 } }
outputs: { tracking: ship.tracking }
