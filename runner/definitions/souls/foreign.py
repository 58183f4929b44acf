"""Tells a soul from another program's file, such as a character card, which has to be imported."""

import json
from pathlib import Path

from runner.definitions.problems import DefinitionError, Problem
from runner.definitions.source import Place, Source, short_path

_KINDS = {
    ".json": "a JSON file",
    ".json5": "a JSON file",
    ".yaml": "a YAML file",
    ".yml": "a YAML file",
    ".png": "a picture",
}


def is_foreign(name: str) -> bool:
    return Path(name).suffix.lower() in _KINDS


def import_hint(path: Path) -> str:
    name = short_path(path)
    name = f'"{name}"' if " " in name else name
    return f"If it is a character card or another program's agent, make a soul from it with:  agentrun import {name}"


def refuse_by_name(path: Path, named_at: Place) -> None:
    if is_foreign(path.name):
        raise _not_a_soul(path, _KINDS[path.suffix.lower()], named_at)


def refuse_by_content(source: Source, named_at: Place) -> None:
    """Refuses a character card under another ending. Other JSON in a soul's file may be meant for the model."""
    try:
        data = json.loads(source.text) if source.text.lstrip().startswith("{") else {}
    except (ValueError, RecursionError):
        return
    if "first_mes" in data or str(data.get("spec")).startswith("chara_card"):
        raise _not_a_soul(source.path, "a character card", named_at)


def _not_a_soul(path: Path, kind: str, named_at: Place) -> DefinitionError:
    message = f"{short_path(path)} is {kind}, and a soul is a text in Markdown."
    return DefinitionError([Problem(named_at, message, import_hint(path))])
