"""Conversion: what a source becomes, before it has a place in a project."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from runner.core.messages import Json
from runner.core.text import shorten
from runner.definitions.yaml.writer import Layout
from runner.importing.fields import Fields
from runner.importing.secrets import REMOVED, without_secrets, without_secrets_in
from runner.importing.sources import SourceError
from runner.scaffold.names import file_id, one_line

MAX_FILES = 2000
MAX_BYTES = 30 * 2**20
MAX_SEATS = 100
NO_EQUIVALENT = "agentrun has no such setting."
NO_POWERS = "An import grants no tools. Add those that you want under 'tools'."


class LeftOut(NamedTuple):
    what: str
    why: str


@dataclass
class Conversion:
    # As in "Imported a character card".
    kind: str
    name: str
    # The agent's settings. Each `soul` is a folder within `soul_files`, and "" is the top one.
    agent: Json = field(default_factory=dict)
    soul_files: dict[str, bytes] = field(default_factory=dict)
    skill_files: dict[str, bytes] = field(default_factory=dict)
    left_out: dict[LeftOut, None] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)
    _bytes: int = 0

    def leave_out(self, what: str, why: str) -> None:
        self.left_out[LeftOut(shorten(_shown(what), 400), _shown(why))] = None

    def leave_out_rest(self, fields: Fields, of: str = "", reasons: Mapping[str, str] | None = None) -> None:
        for key in fields.rest():
            self.leave_out(f"'{key}' of {of}" if of else f"'{key}'", (reasons or {}).get(key, NO_EQUIVALENT))

    def note(self, text: str) -> None:
        self.notes[_shown(text)] = None

    def add_file(self, path: str, content: str | bytes, *, of_skill: bool = False) -> None:
        if isinstance(content, str):
            cleaned = without_secrets(content)
            if cleaned != content:
                self.leave_out_secret(path)
            content = cleaned.encode()
        (self.skill_files if of_skill else self.soul_files)[path] = content
        self._bytes += len(content)
        if self._bytes > MAX_BYTES or len(self.soul_files) + len(self.skill_files) > MAX_FILES:
            raise SourceError(f"This comes to more than the limit of {MAX_FILES:,} files or {MAX_BYTES // 2**20} MB.")

    def add_soul(self, folder: str, body: str, settings: Json | None = None) -> str:
        """Returns the value for `soul`."""
        path, given = f"{folder}/SOUL.md".lstrip("/"), {key: one for key, one in (settings or {}).items() if one}
        if (cleaned := without_secrets_in(given)) != given:
            self.leave_out_secret(path)
        self.add_file(path, with_front_matter(cleaned, body))
        return folder

    def leave_out_secret(self, where: str) -> None:
        self.leave_out(f"What looks like a password or key in {where}", f"{REMOVED} stands in its place.")


def _shown(text: str) -> str:
    return without_secrets(one_line(text))


def with_front_matter(settings: Json, body: str) -> str:
    # The dashes are there even with no settings, or a body that starts with its own would be read as settings.
    lines = [line for key, value in settings.items() for line in Layout().entry(key, value, 0)]
    return "\n".join(["---", *lines, "---", "", body, ""])


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def section(heading: str, text: str) -> str:
    return f"## {heading}\n\n{text}" if text else ""


def unique(name: str, taken: Iterable[str], joiner: str = "-") -> str:
    used, candidate, number = {one.lower() for one in taken}, name, 1
    while candidate.lower() in used:
        number += 1
        candidate = f"{name}{joiner}{number}"
    return candidate


def seat_names(names: Iterable[str]) -> dict[str, str]:
    """For each name, one that both a seat and a folder can have."""
    seats: dict[str, str] = {}
    for name in names:
        if len(seats) == MAX_SEATS:
            raise SourceError(f"This has more than the limit of {MAX_SEATS} agents or tasks.")
        word = file_id(name).encode("ascii", "ignore").decode().strip("-")
        word = word.replace("-", "_") if "-" not in name else word
        seats[name] = unique(word if word[:1].isalpha() else f"seat_{word}".rstrip("_"), seats.values(), "_")
    return seats
