extends: _refunds.yaml
instructions: Settle refunds.
channels:
  webhook: {secret: "${WEBHOOK_SECRET}", allow: everyone, approvers: [boss]}
