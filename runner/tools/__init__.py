"""Tools: the table of kinds in kinds.py, a module for each kind, and which tools an agent is offered."""
