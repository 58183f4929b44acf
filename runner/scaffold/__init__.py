"""What `agentrun new` makes. A starter is a folder in data/; starters.py says what goes in one."""
