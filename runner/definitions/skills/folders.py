"""Finds and loads the skills that the setting `skills` names."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from runner.core.text import nearest, shorten
from runner.definitions.files import Files, path_from
from runner.definitions.path_suggestions import nearest_path, suggest
from runner.definitions.problems import DefinitionError, Problem, collect_into, warning
from runner.definitions.setting import Setting
from runner.definitions.skills.resources import is_left_out
from runner.definitions.skills.skill import Skill, read_skill
from runner.definitions.souls.companions import is_for_people, named_in
from runner.definitions.source import Place, short_path

MAIN = "SKILL.md"
MAX_SKILLS, _MAX_FOLDERS, _MAX_DEPTH = 500, 2000, 4
_LAYOUT = f"A skill is a folder with a {MAIN} in it, such as skills/refunds/{MAIN}."
_ARCHIVES = (".zip", ".skill")


def load_skills(
    setting: Setting, inherited: Sequence[Skill], root: Path, files: Files, problems: list[Problem]
) -> tuple[Skill, ...]:
    """Those that the setting names, after an agency's. One of its own replaces the agency's of that name."""
    paths: dict[Path, None] = {}
    for entry in setting.value if isinstance(setting.value, list) else [setting]:
        if not entry.unresolved:
            with collect_into(problems):
                paths |= dict.fromkeys(_main_files(entry, root, files, problems))
    if len(paths) > MAX_SKILLS:
        message = f"These are {len(paths):,} skills, and the limit is {MAX_SKILLS}."
        problems.append(Problem(setting.key_place, message, "Name only those that this agent needs."))
        return ()
    own: dict[str, Skill] = {}
    for path in paths:
        with collect_into(problems):
            skill = read_skill(path, files, problems)
            if skill and (first := own.setdefault(skill.name, skill)) is not skill:
                message = f"{short_path(first.path)} is also called '{skill.name}', and the model asks by name."
                problems.append(Problem(skill.place, message, "Rename one of them."))
    return tuple(({skill.name: skill for skill in inherited} | own).values())


def _main_files(entry: Setting, root: Path, files: Files, problems: list[Problem]) -> list[Path]:
    path = _locate(entry, root, files)
    is_folder = files.kind(path) == "folder"
    files.reserved_folders.add(path if is_folder else path.parent)
    if is_folder:
        found = list(_Search(entry.place, files, problems).below(path, _MAX_DEPTH))
        if not found:
            problems.append(warning(entry.place, f"There is no skill in {short_path(path)}.", _LAYOUT))
        return found
    if path.name.lower() != MAIN.lower():
        hint = f"Unpack it first. {_LAYOUT}" if path.suffix.lower() in _ARCHIVES else _LAYOUT
        raise DefinitionError([Problem(entry.place, f"{short_path(path)} is not a skill.", hint)])
    if os.path.islink(path):
        raise DefinitionError([Problem(entry.place, f"{short_path(path)} is a link.", "Name the file itself.")])
    return [path]


def _locate(entry: Setting, root: Path, files: Files) -> Path:
    """Beside the file that names it, else in the project's folder, else by its name in `skills` there."""
    written, place = entry.value.strip(), entry.place
    if "://" in written:
        hint = "Download the skill, read it, and put its folder in skills/."
        raise DefinitionError([Problem(place, "A skill is a folder on this computer, not a web address.", hint)])
    origins = [place, Place.of_file(root / MAIN), Place.of_file(root / "skills" / MAIN)] if written else []
    # A mistyped ../ must not find a folder outside the project.
    origins = origins[:1] if ".." in written else origins
    if found := next(filter(files.kind, (path_from(origin, written) for origin in origins)), None):
        return found
    close = next(filter(None, (nearest_path(origin, written, files) for origin in origins)), [])
    hint = f"{_LAYOUT}\nA path starts from the folder of this file, or else from the project's folder."
    raise DefinitionError([suggest(entry, f"There is no skill or folder '{shorten(written, 60)}'.", close, hint)])


class _Search:
    """One walk down a folder of skills, which may be sorted into folders of their own."""

    def __init__(self, named_at: Place, files: Files, problems: list[Problem]) -> None:
        self._named_at, self._files, self._problems = named_at, files, problems
        self._visited = 0

    def below(self, folder: Path, depth: int) -> Iterator[Path]:
        self._visited += 1
        if self._visited > _MAX_FOLDERS:
            message = f"This has more than the limit of {_MAX_FOLDERS:,} folders in it."
            raise DefinitionError([Problem(self._named_at, message, "Name the folder that holds the skills.")])
        if main := named_in(self._files, folder, MAIN, self._named_at):
            if os.path.islink(main):
                self._skip(
                    main, "it is a link", "A link could bring in any file on this computer. Use the file itself."
                )
            else:
                yield main
            return
        names = [name for name in self._files.names_in(folder) if not is_left_out(name)]
        if close := nearest(MAIN, [name for name in names if "." in name], cutoff=0.8):
            self._skip(folder / close[0], "of its name", f"Rename it to {MAIN}.")
            return
        for path in (folder / name for name in names):
            if not os.path.isdir(path) and self._files.kind(path) != "folder":
                self._check_loose_file(path)
            elif os.path.islink(path):
                self._skip(path, "it is a link", "To use it, give it an entry of its own under 'skills'.")
            elif depth:
                yield from self.below(path, depth - 1)
            else:
                self._skip(path, f"it is more than {_MAX_DEPTH} folders deep", "Name it under 'skills'.")

    def _check_loose_file(self, path: Path) -> None:
        if path.suffix.lower() in _ARCHIVES:
            self._skip(path, "it is packed", f"Unpack it. {_LAYOUT}")
        elif path.suffix.lower() == ".md" and not is_for_people(path.name):
            self._skip(path, f"its folder has no {MAIN}", _LAYOUT)

    def _skip(self, path: Path, reason: str, hint: str) -> None:
        self._problems.append(warning(Place.of_file(path), f"This is not read as a skill, because {reason}.", hint))
