"""`agentrun diff`: what differs between a commit's agents and today's, in plain words."""
