"""A workspace's skills. One that agentrun cannot load is left out, and the import goes on."""

import re

from runner.definitions.problems import errors_in
from runner.definitions.skills.resources import is_left_out
from runner.importing.conversion import Conversion
from runner.importing.sources import Entry, SourceError
from runner.importing.trial import problems_of_settings
from runner.scaffold.names import is_portable

_MAX_DEPTH = 3
_MAY_HOLD_KEYS = re.compile(r".*\.(pem|key|p12|pfx)|id_(rsa|ecdsa|ed25519)|.*(secrets?|credentials?|tokens?)\.json")
_NOT_COPIED = "It is hidden, or installed, or may hold keys."


def add_skills(folder: Entry, conversion: Conversion) -> None:
    skills = _add_within(folder, folder, conversion, _MAX_DEPTH)
    files = {f"skills/{path}": content for path, content in conversion.skill_files.items()}
    errors = errors_in(problems_of_settings({"skills": ["../skills/"]}, files)) if files else []
    for skill in skills:
        if faults := [one for one in errors if one.place.source.path.is_relative_to(f"skills/{skill}")]:
            conversion.leave_out(f"The skill {skill}", faults[0].message)
            kept = {path: one for path, one in conversion.skill_files.items() if not path.startswith(f"{skill}/")}
            conversion.skill_files = kept
    if conversion.skill_files:
        conversion.note("The model can read its skills. Their scripts do not run unless you declare them as tools.")


def _add_within(top: Entry, folder: Entry, conversion: Conversion, depth: int) -> list[str]:
    """Adds each skill's files, and returns the skills' paths."""
    skills = []
    for entry in folder.children():
        path = entry.path.relative_to(top.path).as_posix()
        if entry.kind not in ("file", "folder"):
            conversion.leave_out(f"skills/{path}", entry.why_unread)
        elif entry.kind == "file" or not depth or is_left_out(entry.name):
            conversion.leave_out(f"skills/{path}", "It is not a folder with a SKILL.md.")
        elif entry.child("SKILL.md"):
            skills.append(path)
            _add_files(top, entry, conversion)
        else:
            skills += _add_within(top, entry, conversion, depth - 1)
    return skills


def _add_files(top: Entry, skill: Entry, conversion: Conversion) -> None:
    for entry in skill.walk(skip=is_left_out):
        path = entry.path.relative_to(top.path).as_posix()
        if is_left_out(entry.name) or _MAY_HOLD_KEYS.fullmatch(entry.name.lower()):
            conversion.leave_out(f"skills/{path}", _NOT_COPIED)
        elif not is_portable(path):
            conversion.leave_out(f"skills/{path}", "Not every computer can hold a file of this name.")
        else:
            try:
                text = entry.read().decode()
            except SourceError as error:
                conversion.leave_out(f"skills/{path}", error.message.replace(str(entry), "It", 1))
            except UnicodeDecodeError:
                conversion.leave_out(f"skills/{path}", "It is not UTF-8 text, so it cannot be checked for keys.")
            else:
                conversion.add_file(path, text, of_skill=True)
