"""The records that a feature or a kind of tool fills in, and the values that it is given."""
