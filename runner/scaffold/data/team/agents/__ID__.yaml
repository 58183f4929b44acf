# A team runs just like one agent. To draw it, give this file to:  agentrun graph

description: Plans an answer, and then writes it.

# The seats work in this order. Each gets the message and the work of the seat before it.
# The other strategies are parallel, debate, review-loop, hierarchical, graph and panel.
strategy: sequential

# If you give a seat traits, each step of 0.1 counts.
traitScale: fine

# Each seat is an agent, and can have its own soul, model and tools.
agents:
  planner:
    instructions: |
      List the three points that a good answer must cover, in a few words each.

  writer:
    name: __NAME__
    instructions: |
      Answer the message in one short paragraph that covers the planner's points.
