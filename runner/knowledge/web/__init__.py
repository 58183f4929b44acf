"""Documents on the web: single addresses and whole sites."""
