"""Decides whether a hyphen at the end of a line belongs to the word, as in "well-known", or only breaks it."""

import re

# Stands for such a hyphen until the whole document has been read.
LINE_END_HYPHEN = "\x02"
_BROKEN = re.compile(rf"(?<![^\W\d_])([^\W\d_]*){LINE_END_HYPHEN}(?=([^\W\d_]*))")
_WORD = re.compile(rf"[^\W\d_]+(?:[-{LINE_END_HYPHEN}][^\W\d_]+)*")
_PREFIXES = {"all", "anti", "cross", "half", "high", "long", "low", "non", "off", "self", "short", "third", "well"}


def resolve_hyphens(texts: list[str]) -> list[str]:
    """Goes by how the rest of the document spells the word, or else by whether its halves are words."""
    if not any(LINE_END_HYPHEN in text for text in texts):
        return texts
    words = {word for text in texts for word in _WORD.findall(text.lower()) if LINE_END_HYPHEN not in word}
    words |= {part for word in words for part in word.split("-")}
    halves = [pair for text in texts for pair in _BROKEN.findall(text.lower())]
    breaks_words = any(head + tail in words for head, tail in halves)

    def resolved(found: re.Match[str]) -> str:
        head, tail = found[1].lower(), found[2].lower()
        if head + tail in words:
            return found[1]
        known = [len(half) > 2 and half in words for half in (head, tail)]
        is_compound = all(known) if breaks_words else any(known)
        return found[1] + "-" * (f"{head}-{tail}" in words or len(head) == 1 or head in _PREFIXES or is_compound)

    return [_BROKEN.sub(resolved, text) for text in texts]
