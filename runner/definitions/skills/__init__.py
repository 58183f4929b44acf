"""Reads folders in the Agent Skills format (agentskills.io/specification)."""
