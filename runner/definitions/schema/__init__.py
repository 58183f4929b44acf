"""Reads and validates YAML nodes against the JSON Schemas."""
