"""`handover`: the tool with which an agent passes a conversation to staff, and its settings."""
