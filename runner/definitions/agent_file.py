"""Reads an agent's file and merges it over the files that it extends."""

import re
from pathlib import Path

from runner.definitions import exports
from runner.definitions.environment import Environment
from runner.definitions.files import Files
from runner.definitions.path_suggestions import read_named
from runner.definitions.problems import DefinitionError, Problem
from runner.definitions.schema.reader import Reader
from runner.definitions.setting import Setting
from runner.definitions.shape import Shape
from runner.definitions.source import Place, Source, short_path
from runner.definitions.yaml import syntax
from runner.definitions.yaml.nodes import Mapping
from runner.definitions.yaml.parser import MAX_DEPTH


def is_test_file(path: Path) -> bool:
    return path.name.lower().endswith((".test.yaml", ".test.yml"))


def read_agent_file(
    path: Path, files: Files, environment: Environment, problems: list[Problem]
) -> tuple[Setting, bool]:
    """Its settings, and whether it is an export. Raises DefinitionError when the file itself cannot be read."""
    written, is_export = _read_one(files.read(path), environment, problems)
    return with_bases(written, [path], files, environment, problems), is_export


def with_bases(
    written: Setting, chain: list[Path], files: Files, environment: Environment, problems: list[Problem]
) -> Setting:
    """Merges `written` over each file that it extends. `chain` holds the files so far, and gains each base."""
    while (base := written.entries.get("extends")) and isinstance(base.value, str):
        del written.value["extends"]
        problems += base.unfilled
        if base.unresolved:
            break
        try:
            source = read_named(base, files)
            refuse_cycle(base, source.path, chain)
            if len(chain) >= MAX_DEPTH:
                raise DefinitionError([Problem(base.place, f"More than {MAX_DEPTH} files use each other, the limit.")])
            inherited, _ = _read_one(source, environment, problems)
        except DefinitionError as error:
            problems += error.problems
            break
        chain.append(source.path)
        problems += _stray_credentials(written, inherited)
        written = written.over(inherited)
    return written


def _read_one(source: Source, environment: Environment, problems: list[Problem]) -> tuple[Setting, bool]:
    if source.path.suffix.lower() == ".md":
        path = source.path
        soul = path.parent.name if path.name.lower() == "soul.md" else path.stem
        setting = soul if "souls" in path.parts[-3:-1] else path
        hint = f"An agent is a .yaml file. To use this text as its soul, put this line in one:  soul: {setting}"
        raise DefinitionError([Problem(Place(source), "This is a Markdown file, not an agent.", hint)])
    if is_test_file(source.path):
        hint = f"To run it:  agentrun test {short_path(source.path)}"
        raise DefinitionError([Problem(Place(source), "This file holds tests, not an agent.", hint)])
    shape = Shape.of_file("agent.schema.json")
    node = syntax.parse(source, shape, problems)
    if not isinstance(node, Mapping):
        what = "has no settings in it" if node is None else "holds a list or a text, not settings"
        hint = "An agent needs at least one line, such as  instructions: Answer politely."
        raise DefinitionError([Problem(node.place if node else Place(source), f"This file {what}.", hint)])
    is_export = exports.is_export(node)
    if is_export:
        node = exports.settings_in(node, environment.values, problems)
    return Reader(shape, problems, environment).read(node), is_export


def refuse_cycle(setting: Setting, path: Path, chain: list[Path]) -> None:
    if path in chain:
        circle = " uses ".join(short_path(link) for link in [*chain[chain.index(path) :], path])
        message = f"This goes round in a circle: {circle}."
        raise DefinitionError([Problem(setting.place, message, "Remove one of them.")])


def _provider_of(written: Setting) -> str | None:
    provider, model = (written.entries.get(name) for name in ("provider", "model"))
    if provider and provider.value:
        return str(provider.value).lower()
    prefix = re.match(r"([\w-]+)[:/]", str(model.value)) if model else None
    return prefix[1].lower() if prefix else None


def _stray_credentials(own: Setting, inherited: Setting) -> list[Problem]:
    """Errors for an inherited key or address that would go to another provider than it was meant for."""
    before, now = _provider_of(inherited), _provider_of(own)
    if not before or not now or before == now or ("provider" in inherited.entries and "provider" not in own.entries):
        return []
    place = own.entries.get("provider", own.nearest("model")).place
    base = short_path(inherited.place.source.path)
    return [
        Problem(
            place,
            f"This changes the provider, but '{name}' in {base} is meant for {before}.",
            f"Set {name} here too, or remove it with  {name}: null",
        )
        for name in ("apiKey", "baseUrl")
        if name in inherited.entries and inherited.entries[name].value and name not in own.entries
    ]
