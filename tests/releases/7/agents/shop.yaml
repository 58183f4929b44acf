version: 1
extends: _base.yaml
soul: fern
vars: {shop: Fernleaf}
instructions: You work at {{ shop }}.
memory: true
provenance: true
rag: {documents: [help/], vectorStore: {embeddingModel: none}}
guardrails: {input: [pii-redaction]}
controls: {maxDailyCostUSD: 5}
tools:
  refund:
    description: Refund an order.
    parameters: {amount: {type: number}}
    returns: Sent.
    askWhen: amount > 50
