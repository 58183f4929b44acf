"""Approvals, guardrails and limits."""
