tests:
  - name: a large refund waits
    turns:
      - say: Refund 80 for the cactus.
        expect: {asksApproval: refund, sources: returns.md}
