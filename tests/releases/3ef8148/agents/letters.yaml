model: anthropic-compatible:test
baseUrl: ${MODEL_URL}
hitl: {approvals: {beforeReturn: true}}
guardrails: {output: [pii-redaction]}
