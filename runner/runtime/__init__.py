"""Runs agents: the host, the registry, conversations, reload, resuming and the run log."""
