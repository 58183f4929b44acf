user: eve
tools: {write: {returns: Written.}}
tests:
  - name: it reads, writes and refunds
    turns:
      - say: Refund the cactus in this picture.
        attach: [cactus.png]
        expect: {calls: [read, write], asksApproval: refund, sources: returns.md}
      - approve: refund
        expect: {rule: It says that the refund has been sent.}
  - name: it remembers
    turns:
      - say: My dog is called Waffle.
      - say: What is my dog called?
        newConversation: true
        expect: {contains: Waffle}
