"""Suggests the nearest name for a path or value that does not exist."""

from pathlib import Path

from runner.core.text import listing, nearest
from runner.definitions.files import Files, path_from
from runner.definitions.problems import DefinitionError, Fix, Problem
from runner.definitions.schema.validation import as_yaml
from runner.definitions.setting import Setting
from runner.definitions.source import Place, Source, short_path
from runner.definitions.yaml.nodes import Scalar

RELATIVE_PATH_HINT = "A path starts from the folder of the file in which it is written."


def read_named(setting: Setting, files: Files) -> Source:
    """The file that a setting names. Raises DefinitionError."""
    path = path_from(setting.place, setting.value)
    if files.kind(path) is None:
        raise DefinitionError([missing_file(setting, files)])
    return files.read(path, setting.place)


def missing_file(setting: Setting, files: Files) -> Problem:
    message = f"There is no file {short_path(path_from(setting.place, setting.value))}."
    return suggest(setting, message, nearest_path(setting.place, setting.value, files), RELATIVE_PATH_HINT)


def suggest(setting: Setting, message: str, close: list[str], otherwise: str = "") -> Problem:
    """A problem that offers the names in `close`, or has the hint `otherwise` if there are none."""
    if not close:
        return Problem(setting.place, message, otherwise)
    node = setting.node
    as_written = isinstance(node, Scalar) and node.on_one_line and node.text == setting.value
    fix = Fix.replacing(setting.place, as_yaml(close[0]), certain=len(close) == 1) if as_written else None
    return Problem(setting.place, message, f"Did you mean {listing([repr(name) for name in close], 'or')}?", fix)


def nearest_path(place: Place, written: str, files: Files) -> list[str]:
    """`written` with each step that does not exist replaced by the nearest that does."""
    steps: list[str] = []
    for step in Path(written.replace("\\", "/")).parts[:20]:
        if files.kind(path_from(place, str(Path(*steps, step)))) is None:
            folder = path_from(place, str(Path(*steps)))
            names = [name for name in files.names_in(folder) if folder / name != place.source.path]
            # An ending that nearly all names share says nothing about which one was meant.
            by_stem = {
                Path(name).stem: name for name in sorted(names, key=lambda name: name.endswith(Path(step).suffix))
            }
            close = nearest(Path(step).stem, by_stem, cutoff=0.7)
            if len(close) != 1:
                return []
            step = by_stem[close[0]]
        steps.append(step)
    return [Path(*steps).as_posix()] if steps else []
