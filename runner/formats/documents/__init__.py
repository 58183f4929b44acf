"""Reads documents into sections and passages."""
