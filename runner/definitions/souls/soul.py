"""Soul: an agent's character, loaded from a SOUL.md and the files beside it."""

import re
from collections.abc import Iterator
from dataclasses import field, replace
from pathlib import Path
from typing import Any

from runner.core.records import record
from runner.definitions.files import Files
from runner.definitions.problems import DefinitionError, Problem, collect_into, errors_in, warning
from runner.definitions.schema.reader import Reader
from runner.definitions.schema.validation import validate
from runner.definitions.setting import Setting
from runner.definitions.shape import Shape
from runner.definitions.souls import front_matter
from runner.definitions.souls.companions import find_companions, find_soul
from runner.definitions.souls.foreign import refuse_by_content
from runner.definitions.souls.placeholders import placeholder_warnings
from runner.definitions.souls.wiki import Wiki, read_wiki
from runner.definitions.source import Place, Source, indent_of
from runner.definitions.templates import TextTemplate
from runner.definitions.yaml import syntax
from runner.definitions.yaml.nodes import Mapping, Scalar

_SCHEMA = "soul.schema.json"
_NOTES = {"memory.md": "MEMORY.md", "user.md": "USER.md"}
_EMPTY: tuple[object, ...] = (None, "", [], {})


@record
class Soul:
    body: TextTemplate | None = None
    name: str = ""
    traits: dict[str, float] = field(default_factory=dict)
    trait_scale: str = "bands"
    # The front matter that describes the character, by key.
    character: dict[str, Any] = field(default_factory=dict)
    hard_limits: tuple[str, ...] = ()
    # The text of each companion file, by its usual name.
    companions: dict[str, str] = field(default_factory=dict)
    # Its MEMORY.md and USER.md, which may be private, by those names.
    notes: dict[str, Path] = field(default_factory=dict)
    # Where each trait of its front matter is written.
    trait_places: dict[str, Place] = field(default_factory=dict)
    agent_id: str = ""
    default_mood: str = "neutral"
    # Empty when any mood is allowed.
    allowed_moods: tuple[str, ...] = ()
    wiki: Wiki = field(default_factory=Wiki)
    # Its `avatar.sourceUrl`.
    portrait: Setting | None = None
    # The text settings under its `voice`.
    voice: dict[str, Setting] = field(default_factory=dict)


def load_soul(setting: Setting, root: Path, files: Files, problems: list[Problem]) -> Soul:
    """Loads the soul that a setting names. An empty soul stands in for one that cannot be loaded."""
    found: list[Problem] = []
    soul = Soul()
    with collect_into(found):
        soul = _load(setting, root, files, found)
    optional = setting.entries.get("optional")
    if optional and optional.value and (errors := errors_in(found)):
        message = f"{errors[0].message} The soul is optional, so it is left out."
        problems.append(warning(errors[0].place, message, errors[0].hint))
        return Soul()
    problems += found
    return soul


def _load(setting: Setting, root: Path, files: Files, problems: list[Problem]) -> Soul:
    path, content = setting.entries.get("path"), setting.entries.get("content")
    if isinstance(setting.value, str):
        path = setting
    if path and content:
        raise DefinitionError([Problem(content.key_place, "A soul has 'path' or 'content', not both.", "Keep one.")])
    if content:
        return _from_markdown(*_in_place(content), problems, content)
    if path is None:
        hint = "For example:  soul: {path: aria}"
        raise DefinitionError([Problem(setting.key_place, "This soul needs 'path' or 'content'.", hint)])
    if path.unresolved:
        return Soul()
    return _from_files(find_soul(path, root, files), path.place, files, problems)


def check_soul(main: Path, files: Files) -> list[Problem]:
    """The problems of a soul on its own, whether or not an agent uses it."""
    problems: list[Problem] = []
    with collect_into(problems):
        _from_files(main, Place.of_file(main), files, problems)
    return problems


def _from_files(main: Path, named_at: Place, files: Files, problems: list[Problem]) -> Soul:
    companions = {}
    for name, companion in find_companions(main, named_at, files, problems).items():
        with collect_into(problems):
            source = files.read(companion, named_at)
            companions[name] = source.text.strip()
            problems += placeholder_warnings(source, is_companion=True)
    source = files.read(main, named_at)
    refuse_by_content(source, named_at)
    if not source.text.strip():
        problems.append(warning(Place(source), "This soul is empty.", "Describe the agent's character in it."))
    wiki = read_wiki(main.parent, files, problems)
    notes = {usual: main.parent / name for name in files.names_in(main.parent) if (usual := _NOTES.get(name.lower()))}
    return replace(_from_markdown(source, 0, problems), companions=companions, wiki=wiki, notes=notes)


def _in_place(content: Setting) -> tuple[Source, int]:
    """An inline soul at the line numbers that it has in the YAML file, and how far it is indented there."""
    node = content.node
    first = node.line_of(1) if isinstance(node, Scalar) else node.place.line
    return Source(node.place.source.path, "\n" * (first - 1) + content.value), indent_of(node.place.source.line(first))


def _from_markdown(source: Source, indent: int, problems: list[Problem], inline: Setting | None = None) -> Soul:
    markdown = front_matter.split(source)
    settings: dict[str, Any] = {}
    if markdown.settings:
        indented = "\n".join(" " * indent + line if line else "" for line in markdown.settings.lines)
        settings = _read_settings(Source(source.path, indented), problems)
    problems += _stray_settings(source, markdown.body_line)
    traits = settings.get("hexaco", {})
    personality = settings.get("personality")
    if isinstance(personality, dict) and all(isinstance(level, int | float) for level in personality.values()):
        traits = settings.pop("personality") | traits
    described = [key for key, shape in Shape.of_file(_SCHEMA).properties.items() if shape.get("x-character")]
    node = Scalar(Place(source, markdown.body_line - 1), markdown.body, "|", len(source.lines))
    body = TextTemplate(markdown.body, node, literal=not settings.get("template"))
    told = str([settings.get(key) for key in (*described, "hardLimits")])
    problems += _placeholders(source, markdown, told, inline, is_template=not body.literal)
    allowed = tuple(filter(None, (mood.strip().lower() for mood in settings.get("allowedMoods", ()))))
    # A soul that rules the neutral mood out starts in the first one that it allows.
    mood = settings.get("defaultMood", "").strip().lower() or (
        "neutral" if "neutral" in allowed or not allowed else allowed[0]
    )
    return Soul(
        portrait=settings.get("avatar"),
        voice=settings.get("voice", {}),
        agent_id=settings.get("agentId", "").strip(),
        default_mood=mood,
        allowed_moods=allowed,
        body=body,
        name=settings.get("name", "").strip(),
        traits=traits,
        trait_places=settings.get("traitPlaces", {}),
        trait_scale=settings.get("traitScale", "bands"),
        character={key: value for key, value in settings.items() if key in described and value not in _EMPTY},
        hard_limits=tuple(limit.strip() for limit in settings.get("hardLimits", ()) if limit.strip()),
    )


def _placeholders(
    source: Source, markdown: front_matter.Markdown, told: str, inline: Setting | None, *, is_template: bool
) -> Iterator[Problem]:
    """`told` is the part of the front matter that reaches the model. Reading it has reported its braces already."""
    body = Source(source.path, "\n" * (markdown.body_line - 1) + markdown.body)
    found = list(placeholder_warnings(body, only_variables=is_template))
    if markdown.settings:
        found += (one for one in placeholder_warnings(markdown.settings, only_variables=True) if one.place.text in told)
    for problem in found:
        if inline is None:
            yield problem
        # In an agent's file, a ${NAME} that is left was written as $${NAME}, or is reported as unset.
        elif isinstance(inline.node, Scalar) and not problem.place.text.startswith("$"):
            yield replace(problem, place=inline.node.find(problem.place.text))


def _stray_settings(source: Source, body_line: int) -> Iterator[Problem]:
    """Warns of settings at the start of the body, whose dashes are missing or have something above them."""
    for number in range(body_line, body_line + 10):
        line = source.line(number).strip()
        if line and not re.fullmatch(r"#.*|```\w*|[-_=]+", line):
            if ":" in line and line.partition(":")[0] in Shape.of_file(_SCHEMA).properties:
                hint = "Settings stand between two lines of --- at the very top of the file, with nothing above them."
                message = "This is read as a part of the text, not as a setting."
                yield warning(source.place_of_line(number), message, hint)
            return


def _read_settings(source: Source, problems: list[Problem]) -> dict[str, Any]:
    node = syntax.parse(source, Shape.of_file(_SCHEMA), problems)
    if node is None:
        return {}
    if not isinstance(node, Mapping):
        message = "The lines between the dashes must be settings, such as  name: Aria"
        raise DefinitionError([Problem(node.place, message)])
    written = Reader(Shape.of_file(_SCHEMA), problems).read(node)
    validate(written, _SCHEMA, problems)
    settings: dict[str, Any] = written.plain()
    portrait = written.get("avatar", "sourceUrl")
    settings["avatar"] = portrait if portrait and portrait.value and isinstance(portrait.value, str) else None
    traits = written.entries_at("personality") | written.entries_at("hexaco")
    settings["traitPlaces"] = {name: one.place for name, one in traits.items()}
    voice = written.entries_at("voice")
    settings["voice"] = {name: one for name, one in voice.items() if isinstance(one.value, str) and one.value.strip()}
    allowed = [mood.strip().lower() for mood in settings.get("allowedMoods", ())]
    if allowed and (mood := settings.get("defaultMood", "").strip().lower()) and mood not in allowed:
        hint = "Add it to that list, or start in one of those moods."
        problems.append(Problem(written.entries["defaultMood"].place, f"'{mood}' is not among 'allowedMoods'.", hint))
    return settings
