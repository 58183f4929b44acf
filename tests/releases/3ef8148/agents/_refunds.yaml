extends: _base.yaml
tools:
  refund:
    description: Refund an order.
    parameters: {amount: {type: number}}
    returns: Sent.
    askWhen: amount > 50
