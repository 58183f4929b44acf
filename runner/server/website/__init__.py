"""The chat bubble on the owner's own site: its script, its routes and its limits."""
