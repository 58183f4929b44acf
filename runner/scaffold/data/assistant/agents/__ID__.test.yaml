# A test says something to the agent, and checks what it does. Add your own below.
# After a change to the agent or to a test, run:  agentrun test --record

agent: __FILE__
tests:
  - name: answers a simple question
    turns:
      - say: What is the capital of France?
        expect:
          status: completed
          contains: Paris
