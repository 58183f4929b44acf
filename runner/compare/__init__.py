"""`agentrun compare`: two agents, models or versions answer the same messages."""
