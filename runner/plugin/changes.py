"""A line of `agentrun diff`."""

import unicodedata
from typing import Literal, NamedTuple

# In the order in which they are shown.
Kind = Literal["power", "problem", "model", "trait", "prompt", "document", "team", "setting"]
Key = tuple[str, ...]
OPEN, CLOSE = "\x02", "\x03"


def quote(text: object) -> str:
    """Marks text that comes from a file, so that rendering can keep it inert. What is invisible is spelt out."""
    shown = (
        ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cf", "Cs") and c not in "\u200c\u200d" else c
        for c in " ".join(str(text).split())
    )
    return f"{OPEN}{''.join(shown)}{CLOSE}"


class Change(NamedTuple):
    kind: Kind
    text: str
    # The settings that may have caused it. They lead to `files`, where that is not given.
    causes: tuple[Key, ...] = ()
    # It says all there is to say about its first cause, which so needs no line of its own.
    is_whole: bool = False
    files: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    # The way down to the seat, delegate or member that it is about.
    within: tuple[tuple[str, str], ...] = ()


class Power(NamedTuple):
    """Something that an agent can do, which is reported if its earlier version could not."""

    # What makes it the same power in another version.
    identity: object
    text: str
    causes: tuple[Key, ...]
