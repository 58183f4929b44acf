"""Skill: instructions that a model opens when it needs them, read from a SKILL.md."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from runner.core.records import record
from runner.core.text import listing, shorten
from runner.definitions.files import Files
from runner.definitions.problems import DefinitionError, Problem, collect_into, note, warning
from runner.definitions.skills.fields import Field, read_fields
from runner.definitions.souls import front_matter
from runner.definitions.source import Place
from runner.definitions.yaml.nodes import Scalar, as_text

MAX_CHARACTERS = 100_000
# The specification's limits.
_MAX_NAME, _MAX_DESCRIPTION = 64, 1024
_NAME = re.compile(r"[^\W_]+(-[^\W_]+)*")
_ONLY_BY_HAND = "disable-model-invocation"
_KNOWN_FIELDS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools", _ONLY_BY_HAND)
_DESCRIPTION = "description: What the skill does, and when to use it."


@record
class Skill:
    name: str
    description: str
    body: str
    # Its name in its SKILL.md.
    place: Place

    @property
    def path(self) -> Path:
        return self.place.source.path

    @property
    def folder(self) -> Path:
        return self.path.parent


def read_skill(path: Path, files: Files, problems: list[Problem]) -> Skill | None:
    """None for a skill that a model may not choose. Raises DefinitionError."""
    source = files.read(path)
    markdown = front_matter.split(source)
    if markdown.settings is None:
        hint = f"Put these lines at the very top:\n  ---\n  name: {path.parent.name}\n  {_DESCRIPTION}\n  ---"
        raise DefinitionError([Problem(source.place_of_line(1), "This skill has no name and description.", hint)])
    fields = read_fields(markdown.settings, problems)
    if (by_hand := fields.get(_ONLY_BY_HAND)) and by_hand.text.lower() in ("true", "yes", "on"):
        message = "This skill is left out: it says that a model may not choose it, and here only the model does."
        problems.append(warning(by_hand.place, message, "To use the skill, remove this line."))
        return None
    top, body = source.place_of_line(1), source.place_of_line(markdown.body_line)
    name, description = _name(fields.get("name"), top, problems), _description(fields.get("description"), top, problems)
    problems += _without_effect(fields)
    if len(markdown.body) > MAX_CHARACTERS:
        message = f"These instructions have {len(markdown.body):,} characters, and the limit is {MAX_CHARACTERS:,}."
        raise DefinitionError([Problem(body, message, "Move parts to other files in the skill's folder.")])
    if not markdown.body:
        problems.append(warning(top, "This skill has no instructions.", "Write them below the second line of ---"))
    return Skill(name, description, markdown.body, fields["name"].place if "name" in fields else top)


def check_skill(path: Path, files: Files) -> list[Problem]:
    """The problems of a skill on its own, whether or not an agent uses it."""
    problems: list[Problem] = []
    with collect_into(problems):
        read_skill(path, files, problems)
    return problems


def _name(field: Field | None, top: Place, problems: list[Problem]) -> str:
    # macOS may store a folder's accents apart from their letters.
    folder = " ".join(unicodedata.normalize("NFC", top.source.path.parent.name).split())
    if field is None or not field.text:
        message = f"This skill has no name, so it is called '{folder}', after its folder."
        problems.append(warning(field.place if field else top, message, f"Between the dashes, write  name: {folder}"))
        return folder
    name, place = unicodedata.normalize("NFC", field.text), field.value.place
    if len(name) > _MAX_NAME:
        message = f"This name has {len(name):,} characters, and the limit is {_MAX_NAME}."
        raise DefinitionError([Problem(place, message, "Shorten it.")])
    if not _NAME.fullmatch(name) or name != name.lower():
        message = "A skill's name should have only small letters, digits and single hyphens, as in  late-delivery"
        problems.append(warning(place, message, "It works here, but other programs may refuse it."))
    elif name != folder:
        message = f"The skill is called '{name}', and its folder '{folder}'. The model knows it as '{name}'."
        problems.append(warning(place, message, "Give both the same name."))
    return name


def _description(field: Field | None, top: Place, problems: list[Problem]) -> str:
    if field is None or not field.text:
        what = "'description' must be text" if field and as_text(field.value) else "This skill has no description"
        message = f"{what}: it is all that the model has to choose a skill by."
        hint = f"Between the dashes, write  {_DESCRIPTION}"
        raise DefinitionError([Problem(field.place if field else top, message, hint)])
    if len(field.text) > _MAX_DESCRIPTION:
        message = f"This description has {len(field.text):,} characters, and the format allows {_MAX_DESCRIPTION:,}."
        problems.append(warning(field.place, message, "It is sent whole with every message. Move details below it."))
    value = field.value
    if isinstance(value, Scalar) and not value.style and re.match(r"\s+#\S", value.place.after):
        message = f"The # starts a comment, so the description loses '{shorten(value.place.after, 40)}'."
        problems.append(warning(value.place, message, "Put quotes around the description."))
    return field.text


def _without_effect(fields: dict[str, Field]) -> Iterator[Problem]:
    if (allowed := fields.get("allowed-tools")) and as_text(allowed.value):
        message = "'allowed-tools' grants nothing here: a skill cannot give the agent a tool or skip an approval."
        hint = "Put what the skill needs under 'tools' in the agent's file, and remove this line."
        yield warning(allowed.place, message, hint)
    if (needs := fields.get("compatibility")) and needs.text:
        yield note(needs.place, "The skill says what it needs, and that is not checked.", "See that the agent has it.")
    if others := [name for name in fields if name not in _KNOWN_FIELDS]:
        names = listing([f"'{shorten(name, 40)}'" for name in others[:10]])
        yield note(fields[others[0]].place, f"Not part of the Agent Skills format, and so without effect: {names}.")
