"""Hooks, logs, traces and the audit trail: the subscribers to a run's log."""
