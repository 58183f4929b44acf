"""Layers for structured output, second opinions, and the tools that a model's provider runs."""
