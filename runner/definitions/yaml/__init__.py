"""Parses YAML into nodes with positions, and explains syntax errors."""
