tests:
  - name: a seat asks before it pays
    turns:
      - say: My fern came broken.
        expect: {asksApproval: refund}
      - approve: refund
        expect: {contains: Paid}
