"""Reads SOUL.md files and their companions."""
