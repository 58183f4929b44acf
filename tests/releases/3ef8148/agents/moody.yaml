extends: _refunds.yaml
cognition: {sentiment: true, metaprompts: all}
