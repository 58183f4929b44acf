"""`skills`: the tool that opens them, and their checks. `definitions.skills` loads them."""
