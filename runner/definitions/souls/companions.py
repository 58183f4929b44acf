"""Find a soul's file and its companions."""

import os
from pathlib import Path

from runner.core.text import listing, nearest, shorten
from runner.definitions.files import Files, path_from
from runner.definitions.path_suggestions import nearest_path, suggest
from runner.definitions.problems import DefinitionError, Problem, warning
from runner.definitions.setting import Setting
from runner.definitions.souls.foreign import import_hint, is_foreign, refuse_by_name
from runner.definitions.source import Place, short_path

COMPANIONS = ("STYLE.md", "IDENTITY.md", "AGENTS.md", "RULES.md", "MEMORY.md")
_FOR_PEOPLE = ("readme", "license", "licence", "changelog", "contributing", "notice")
_USER_HINT = (
    "It describes one person. Copied into the soul, it would go to everyone: every user could draw it out.\n"
    "To have the agent learn about each user separately, write  memory: true  in its file."
)
_LINK_HINT = "A link could bring any file on this computer into the prompt. Use the file itself."


def find_soul(written: Setting, root: Path, files: Files) -> Path:
    """The path of the soul's main file. Raises DefinitionError."""
    name, place = written.value.strip(), written.place
    souls = root / "souls"
    candidates = [path_from(place, name)] if name else []
    if name and not {"/", "\\"} & set(name):
        candidates += [souls / name, souls / f"{name}.md"]
    folders = []
    for candidate in candidates:
        kind = files.kind(candidate)
        main = named_in(files, candidate, "SOUL.md", place) if kind == "folder" else candidate if kind else None
        if main:
            if link := next(filter(os.path.islink, (main, main.parent)), None):
                message = f"{short_path(link)} is a link, which a soul cannot be."
                raise DefinitionError([Problem(place, message, _LINK_HINT)])
            refuse_by_name(main, place)
            return main
        if kind == "folder":
            folders.append(candidate)
    if folders:
        close = nearest("SOUL.md", files.names_in(folders[0]), cutoff=0.7)
        hint = f"Rename {close[0]} to SOUL.md." if close else "Create that file, and describe the agent's character."
        if not close and (other := next(filter(is_foreign, files.names_in(folders[0])), None)):
            hint += f"\nIt has {other}. {import_hint(folders[0] / other)}"
        raise DefinitionError([Problem(place, f"The folder {short_path(folders[0])} has no SOUL.md in it.", hint)])
    raise DefinitionError([_not_found(written, root, files)])


def _not_found(written: Setting, root: Path, files: Files) -> Problem:
    name, place = written.value.strip(), written.place
    message = f"There is no soul called '{shorten(name, 60)}'."
    if len(name.split()) > 3:
        hint = "To describe the character right here, write:\n  soul:\n    content: You are ..."
        return Problem(place, message, hint)
    for entry in filter(is_foreign, files.names_in(root / "souls")):
        if name == Path(entry).stem:
            return Problem(place, message, f"There is {entry}. {import_hint(root / 'souls' / entry)}")
    known = [entry.removesuffix(".md") for entry in files.names_in(root / "souls") if entry not in COMPANIONS]
    parts = [part.removesuffix(".md") for part in Path(name.replace("\\", "/")).parts if part.lower() != "soul.md"]
    close = nearest_path(place, name, files) or nearest(parts[-1] if parts else "", known, cutoff=0.6)
    souls = short_path(root / "souls")
    create = f"Create the file {souls}/{name or 'NAME'}/SOUL.md."
    return suggest(written, message, close, f"The souls in {souls} are {listing(known[:20])}." if known else create)


def named_in(files: Files, folder: Path, name: str, place: Place) -> Path | None:
    """The entry of that name in any letter case. Raises DefinitionError if there are two."""
    matches = [entry for entry in files.names_in(folder) if entry.lower() == name.lower()]
    if len(matches) > 1:
        message = f"{short_path(folder)} holds both {listing(matches)}, and only one of them could count."
        raise DefinitionError([Problem(place, message, "Keep one.")])
    return folder / matches[0] if matches else None


def find_companions(main: Path, place: Place, files: Files, problems: list[Problem]) -> dict[str, Path]:
    """The files that accompany a soul, by their canonical names. Examples are named `examples/FILE`."""
    folder = main.parent
    found = {name: path for name in (*COMPANIONS, "examples") if (path := named_in(files, folder, name, place))}
    examples = found.get("examples")
    if examples and not os.path.islink(examples):
        del found["examples"]
        texts = [name for name in files.names_in(examples) if name.lower().endswith((".md", ".txt"))]
        found |= {f"examples/{name.lower()}": examples / name for name in texts if not is_for_people(name)}
    usable = {}
    for name, path in found.items():
        if os.path.islink(path) or files.kind(path) != "file":
            problems.append(warning(Place.of_file(path), "This is skipped: it is not an ordinary file.", _LINK_HINT))
        elif path != main:
            usable[name] = path
    if main.name.lower() == "soul.md":
        for name in files.names_in(folder):
            if folder / name not in (main, *found.values()) and _seems_meant(name):
                close = nearest(name, COMPANIONS)
                hint = f"Did you mean to call it {close[0]}?" if close else f"A soul reads {listing(COMPANIONS)}."
                if name.lower() == "user.md":
                    hint = _USER_HINT
                message = "This file is not read as part of the soul."
                problems.append(warning(Place.of_file(folder / name), message, hint))
    return usable


def is_for_people(name: str) -> bool:
    return name.lower().startswith(_FOR_PEOPLE)


def _seems_meant(name: str) -> bool:
    """Whether a file looks meant for the soul, unlike a README or an editor's backup such as SOUL.md~."""
    return name.lower().endswith((".md", ".md.txt")) and not is_for_people(name)
