"""Fact: something of which only one value can be true at a time."""

from typing import NamedTuple


class Fact(NamedTuple):
    subject: str
    value: str
    # The part of the text that states it.
    words: str
    # One such as "you can reach me on ..." can be replaced, but rules out nothing itself.
    replaces: bool
    said_to_be_new: bool
    # The value is said to hold no longer.
    has_ended: bool = False
    # The one value that it takes the place of, if that is named.
    instead_of: str = ""
