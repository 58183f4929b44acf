"""`read_skill`: gives the model a skill's instructions, or one of its files."""

import asyncio
import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from runner.core.events import owner_notice
from runner.core.messages import Json, ToolSpec
from runner.core.text import listing, nearest, shorten, squash
from runner.definitions.loader import Definition
from runner.definitions.prompts.prompt import SKILL_TOOL
from runner.definitions.skills.resources import resources_of
from runner.definitions.skills.skill import MAX_CHARACTERS, Skill
from runner.engine.run import Run
from runner.engine.tool import Tool, ToolError
from runner.plugin.tool_declaration import Declaration
from runner.tools.files import PartlyRead, read_file
from runner.tools.kinds import TOOL_KINDS
from runner.tools.path_guards import path_within

_MAX_LISTED = 100
_ROOM_FOR_LIST = 20_000
# What skills written for other programs put in place of their own folder.
_OWN_FOLDER = re.compile(r"\A(\{baseDir\}|\$\{?\w*SKILL_DIR\}?)[/\\]")
_SPEC = ToolSpec(
    SKILL_TOOL,
    "Open one of your skills: its instructions and a list of its files, or with path, one of those files. "
    "This only reads. It does not run a script.",
    {
        "type": "object",
        "properties": {
            "name": {"type": "string", "description": "The skill's name, as listed."},
            "path": {"type": "string", "description": "A file within the skill. Leave it out for the instructions."},
        },
        "required": ["name"],
        "additionalProperties": False,
    },
)


def declaration(definition: Definition) -> Declaration:
    """For the safety settings. Skills are part of the agent, so reading them needs no permission."""
    return Declaration(SKILL_TOOL, TOOL_KINDS["returns"], {}, definition)


def skill_tool(skills: Sequence[Skill]) -> Tool:
    by_name = {skill.name: skill for skill in skills}

    async def execute(run: Run, args: Json) -> str:
        skill = _skill_called(args["name"], by_name)
        result = await asyncio.to_thread(_open, skill, args.get("path", ""))
        if not isinstance(result, PartlyRead):
            return result
        run.emit(owner_notice(result.warning))
        return result.for_model

    return Tool(_SPEC, execute, max_result_characters=MAX_CHARACTERS + _ROOM_FOR_LIST)


def _skill_called(name: str, skills: dict[str, Skill]) -> Skill:
    alike = [name] if name in skills else [known for known in skills if squash(known) == squash(name)]
    if len(alike) == 1:
        return skills[alike[0]]
    choices = nearest(name, skills) or list(skills)[:_MAX_LISTED]
    raise ToolError(f"There is no skill called '{shorten(name, 70)}'. Did you mean {listing(choices, 'or')}?")


def _open(skill: Skill, written: str) -> str | PartlyRead:
    path = PureWindowsPath(_OWN_FOLDER.sub("", written.strip()))
    if path.anchor or ".." in path.parts:
        raise ToolError("A path must stay within the skill: it cannot start with / or a drive, or have .. in it.")
    name = unicodedata.normalize("NFC", "/".join(path.parts))
    # Only what is listed can be opened, which rules out links, hidden files and devices.
    files = {unicodedata.normalize("NFC", one): one for one in resources_of(skill.path).files}
    if name.lower() in ("", skill.path.name.lower()):
        heading = f"Files of this skill, which {SKILL_TOOL} opens by path:"
        return f"{skill.body}\n\n{_list(heading, list(files))}".strip() if files else skill.body or skill.description
    if name in files:
        return _read(skill, files[name])
    if inside := [one for one in files if one.startswith(f"{name}/")]:
        return _list(f"Files in {name}:", inside)
    close = [one for one in files if name.endswith(f"/{one}") or one.endswith(f"/{name}")] or nearest(name, files)
    hint = f"Did you mean {listing(close[:5], 'or')}?" if close else "Leave the path out to see its files."
    raise ToolError(f"The skill has no file '{shorten(name, 200)}' that can be opened. {hint}")


def _list(heading: str, names: list[str]) -> str:
    lines = [heading, *(f"- {name}" for name in names[:_MAX_LISTED])]
    if len(names) > _MAX_LISTED:
        folders = dict.fromkeys(name.rpartition("/")[0] or "." for name in names[_MAX_LISTED:])
        lines.append(f"- and {len(names) - _MAX_LISTED:,} more, in {listing(list(folders)[:_MAX_LISTED])}")
    return "\n".join(lines)


def _read(skill: Skill, name: str) -> str | PartlyRead:
    try:
        # A page in a skill is usually a template, whose markup matters.
        result = read_file(path_within(Path(os.path.realpath(skill.folder)), name), name, keeps_markup=True)
    except OSError as error:
        raise ToolError(f"'{name}' cannot be opened: {error.strerror}.") from None
    text, warning = result if isinstance(result, PartlyRead) else (result, "")
    # Git changes line endings on Windows, and a recording made elsewhere must still match.
    text = text.replace("\r\n", "\n")
    if len(text) > MAX_CHARACTERS:
        cut = f"{name} of the skill {skill.name} has {len(text):,} characters, and only {MAX_CHARACTERS:,} were read."
        text, warning = text[:MAX_CHARACTERS], f"{warning} {cut}".strip()
    return PartlyRead(text, warning) if warning else text
