# A test says something to the agent, and checks what it does. Add your own below.
# After a change to the agent or to a test, run:  agentrun test --record

agent: __FILE__
tests:
  - name: the team gives a whole answer
    turns:
      - say: Why should I drink water?
        expect:
          status: completed
          # The trial model is too small for the next check. With a real model, remove its #.
          # contains: water
