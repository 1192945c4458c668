flow: payment.yaml
cases:
  - name: a payment is passed on to its order
    inputs:
      type: payment_intent.succeeded
      payment: &payment { id: pi_1, amount_received: 4200, metadata: { order: A-1001 } }
    expect: { calls: { tell: 1 }, steps: { tell: { output: { id: pi_1 } } } }

  - name: a failed payment is not
    inputs: { type: payment_intent.payment_failed, payment: *payment }
    expect: { calls: { tell: 0 } }
