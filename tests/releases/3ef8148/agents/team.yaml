extends: _base.yaml
agents:
  reader: {instructions: Sum the complaint up.}
  payer:
    instructions: Pay what is due.
    dependsOn: [reader]
    tools:
      total: {description: What the order came to., returns: {total: 80}}
      refund:
        description: Refund an order.
        parameters: {amount: {type: number}}
        returns: Sent.
        askWhen: amount > 50
