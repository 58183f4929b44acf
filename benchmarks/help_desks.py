"""Reads the model-labelled help folders, and the messages that they do and do not answer."""

from dataclasses import dataclass, field
from typing import NamedTuple

from measuring import HERE, data_lines

PARTS = ("tuning", "test")


class Message(NamedTuple):
    text: str
    before: str = ""
    # The heading of the section that it needs. Empty where any passage will do.
    heading: str = ""


@dataclass
class Desk:
    name: str
    part: str
    files: dict[str, str] = field(default_factory=dict)
    messages: dict[str, list[Message]] = field(default_factory=dict)

    def cut_to(self, file: str) -> "Desk":
        return Desk(f"{self.name}/{file}", self.part, {file: self.files[file]}, {file: self.messages[file]})


def help_desks(part: str) -> list[Desk]:
    desks: list[Desk] = []
    for line in data_lines("help_desks.txt"):
        if line.startswith("= "):
            desks.append(Desk(*line.split()[1:]))
        elif not line.startswith("? "):
            name, heading, text = line.split("|")
            file, files = f"{name}.md", desks[-1].files
            files[file] = f"{files.get(file, '')}# {heading}\n\n{text}\n\n"
        else:
            said = (one.rpartition(" > ") for one in line[2:].split("|"))
            desks[-1].messages.setdefault(file, []).extend(Message(text, before, heading) for before, _, text in said)
    return [desk for desk in desks if desk.part == part]


def manual(part: str) -> Desk:
    """This project's docs, as a large folder."""
    pages = sorted((HERE.parent / "docs").rglob("*.md"))
    files = {f"{page.parent.name}/{page.name}": page.read_text(encoding="utf-8") for page in pages}
    asked = [Message(one) for line in data_lines("manual_questions.txt") for one in line.split("|")]
    return Desk("manual", part, files, {"": asked[PARTS.index(part) :: 2]})


def off_topic(part: str) -> dict[str, list[str]]:
    """By kind."""
    rows = (line.split("|") for line in data_lines("off_topic.txt"))
    return {kind: messages[PARTS.index(part) :: 2] for kind, *messages in rows}
