"""Renders the system prompt from sandboxed Jinja templates."""
