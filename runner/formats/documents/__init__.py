"""Reads documents into sections and passages. `registry` lists the formats, and each has a module."""
