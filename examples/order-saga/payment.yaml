name: order-payment
description: Takes Stripe's word that an order was paid, and wakes the run of that order.
start:
  webhook:
    sender: stripe
    secret: STRIPE_HOOK
    inputs: { type: start.body.type, payment: start.body.data.object }
inputs:
  type: { type: string, required: true }
  payment: { type: object, required: true }
do:
  - id: succeeded
    if: inputs.type == 'payment_intent.succeeded' and inputs.payment.metadata.order is defined
    then:
      - id: tell
        step: emit
        params:
          event: paid
          correlation: '{{ inputs.payment.metadata.order }}'
          data: { cents: '{{ inputs.payment.amount_received }}' }
          # Stripe may report one payment in two events, and the order must hear of it once.
          id: '{{ inputs.payment.id }}'
