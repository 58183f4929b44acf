"""Reads a clause as a value between known words. vocabulary.toml explains their roles."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from importlib import resources
from typing import Any

_SKIPPED = " \t,，、،.!?。！？।؟—–-()<>"
_BETWEEN_WORDS = " \t,，、،:'()!—–"
_AROUND_A_CLAUSE = ("joins", "limits", "doubt", "pretence", "others")
# A message with none of these, and with no e-mail address or long number, states nothing.
_TRIGGERS = ("address", "name", "live", "moved", "moved_home", "work", "job")
_COMMA = r",\s|[，、،]|\s[-–]\s|—"

# A place in a clause, and the roles of the words from there to the nearer end.
Cut = tuple[int, frozenset[str]]


def folded(text: str) -> str:
    """In lower case, and of the same length."""
    return text.replace("İ", "i").replace("’", "'").lower()


class Language:
    def __init__(self, code: str, entry: Mapping[str, Any]) -> None:
        self.code, self.origin = code, str(entry.get("origin", "(?!)"))
        self.implies_is, self.is_unspaced = bool(entry.get("implied_is")), bool(entry.get("unspaced"))
        self._lists = {key: text.split(", ") for key, text in entry.items() if isinstance(text, str)}
        self._lists.pop("origin", None)
        self._triggers = [phrase for role in _TRIGGERS for phrase in self._lists.get(role, ())]
        self._patterns: dict[str, re.Pattern[str]] = {}

    @cached_property
    def _roles(self) -> dict[str, frozenset[str]]:
        roles: dict[str, frozenset[str]] = {}
        for role in self._lists.keys() - _AROUND_A_CLAUSE:
            for phrase in self._lists[role]:
                roles[phrase] = roles.get(phrase, frozenset()) | {role}
        # "me llamo" has the speaker in it as much as "me" has.
        for phrase in roles:
            parts = (roles.get(word, frozenset()) for word in phrase.split())
            roles[phrase] |= {"me"} if any("me" in part for part in parts) else set()
        return roles

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self._roles))

    def is_triggered_by(self, lowered: str) -> bool:
        return any(phrase in lowered for phrase in self._triggers)

    def has(self, role: str, text: str, *, at_start: bool = False) -> bool:
        if role not in self._patterns:
            self._patterns[role] = re.compile(self._any_of(role))
        pattern, text = self._patterns[role], folded(text).strip(_SKIPPED)
        return bool(pattern.match(text) if at_start else pattern.search(text))

    def _any_of(self, role: str) -> str:
        before, after = ("", "") if self.is_unspaced else (r"(?<![\w@.-])", r"(?:(?<=')|(?![\w@-]))")
        phrases = (re.escape(phrase).replace(r"\^", "^") for phrase in self._lists.get(role, ()))
        return f"{before}(?:{'|'.join(phrases) or '(?!)'}){after}"

    @cached_property
    def _clause_break(self) -> re.Pattern[str]:
        # "Acme and Globex" is one value.
        join = rf"(?=(?:{self._any_of('joins')}))(?!\w{{1,3}} (?!I\b)(?:[A-Z\d+]|\S+@)(?<!not .))"
        return re.compile(rf"{_COMMA}|(?<!\bdo)(?<!\bam)(?<!\bis)(?<!'m)\s{join}")

    def clauses(self, sentence: str) -> list[tuple[int, int]]:
        """The start and end of each."""
        edges = [0, *(at for found in self._clause_break.finditer(sentence) for at in found.span()), len(sentence)]
        return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if sentence[start:end].strip()]

    def roles_of(self, text: str) -> frozenset[str] | None:
        """None unless every word is known."""
        *_, (at, roles) = self.cuts_from_left(text)
        return roles if at == len(text) else None

    def cuts_from_left(self, text: str) -> Iterator[Cut]:
        """After none of the known words that open the text, after one, and so on."""
        text, at, roles = folded(text), 0, frozenset[str]()
        while True:
            at = len(text) - len(text[at:].lstrip(_SKIPPED))
            yield at, roles
            ends = range(min(at + self._longest, len(text)), at, -1)
            end = next((end for end in ends if text[at:end] in self._roles and self._is_edge(text, end)), None)
            if end is None:
                return
            at, roles = end, roles | self._roles[text[at:end]]

    def cuts_from_right(self, text: str) -> Iterator[Cut]:
        text, at, roles = folded(text), len(text), frozenset[str]()
        while True:
            at = len(text[:at].rstrip(_SKIPPED))
            yield at, roles
            starts = range(max(at - self._longest, 0), at)
            start = next((one for one in starts if text[one:at] in self._roles and self._is_edge(text, one)), None)
            if start is None:
                return
            at, roles = start, roles | self._roles[text[start:at]]

    def _is_edge(self, text: str, at: int) -> bool:
        if self.is_unspaced or at in (0, len(text)):
            return True
        return text[at - 1] in _BETWEEN_WORDS or text[at] in _BETWEEN_WORDS or not text[at:].strip(_SKIPPED)


@cache
def languages() -> list[Language]:
    """English comes first."""
    written = resources.files(__package__).joinpath("vocabulary.toml").read_text(encoding="utf-8")
    return [Language(code, entry) for code, entry in tomllib.loads(written).items()]
