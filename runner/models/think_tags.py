"""Separates the thinking that some models put at the start of their text, as in <think>draft</think>Answer."""

import re
from typing import Literal

from runner.core.patterns import lazy_pattern

# Not <thinking>, which instructions often ask for as a part of the answer.
_CLOSING_TAGS = {
    "<think>": "</think>",
    "<thought>": "</thought>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
}
_ANY_CLOSING_TAG = lazy_pattern("|".join(map(re.escape, [*_CLOSING_TAGS.values(), "</thinking>"])))
Piece = tuple[Literal["text", "thinking"], str]


class ThinkTagSplitter:
    """Only a tag that comes before any other text counts, so an answer can still be about such tags."""

    def __init__(self) -> None:
        self._held = ""
        self._closing_tag: str | None = None
        self._has_thought = self.is_answering = False

    def feed(self, chunk: str) -> list[Piece]:
        if self.is_answering:
            return [("text", chunk)]
        self._held += chunk
        pieces: list[Piece] = []
        while True:
            if self._closing_tag:
                thought, tag, rest = self._held.partition(self._closing_tag)
                if not tag:
                    cut = max(len(thought) - len(self._closing_tag) + 1, 0)
                    self._held = thought[cut:]
                    return [*pieces, ("thinking", thought[:cut])]
                pieces.append(("thinking", thought))
                self._held, self._closing_tag, self._has_thought = rest, None, True
            start = self._held.lstrip()
            if opening := next((tag for tag in _CLOSING_TAGS if start.startswith(tag)), None):
                self._held, self._closing_tag = start.removeprefix(opening), _CLOSING_TAGS[opening]
            elif any(tag.startswith(start) for tag in _CLOSING_TAGS):
                return pieces
            else:
                return [*pieces, *self.end()]

    def end(self) -> list[Piece]:
        held, self._held, self.is_answering = self._held, "", True
        if self._closing_tag:
            return [("thinking", held)]
        return [("text", held.lstrip() if self._has_thought else held)]


def after_thinking(text: str) -> str:
    """What follows a closing tag. Where the prompt's template opens the tag, nothing marks the thought's start."""
    return _ANY_CLOSING_TAG.split(text, maxsplit=1)[-1]
