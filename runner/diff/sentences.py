"""Which sentences of a text have changed."""

from difflib import SequenceMatcher

from runner.formats.sentences import WRAPPED_TEXT
from runner.plugin.changes import Change, Kind, quote


def sentences(text: str) -> list[str]:
    return [" ".join(part.split()) for part in WRAPPED_TEXT.split(text) if part.strip()]


def text_change(kind: Kind, subject: str, old: str, new: str) -> Change:
    if old.split() == new.split():
        return Change(kind, f"{subject}: only spaces and line breaks have changed.")
    return list_change(kind, f"{subject}:", sentences(old), sentences(new))


def list_change(kind: Kind, text: str, old: list[str], new: list[str]) -> Change:
    removed, added = [], []
    for verdict, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if verdict != "equal":
            removed += old[start:end]
            added += new[new_start:new_end]
    return Change(kind, text, removed=tuple(map(quote, removed)), added=tuple(map(quote, added)))
