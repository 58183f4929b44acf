"""Measures how an agent behaves on the six traits."""
