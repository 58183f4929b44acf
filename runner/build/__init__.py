"""Checks a definition, and builds an agent that can run from it."""
