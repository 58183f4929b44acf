# A test says something to the agent, and checks what it does. Add your own below.
# After a change to the agent or to a test, run:  agentrun test --record

agent: __FILE__
tests:
  - name: gives the opening days
    turns:
      - say: When are you open?
        expect:
          status: completed
          contains: Saturday
