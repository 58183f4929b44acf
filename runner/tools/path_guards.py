"""Guards for any tool that touches files: it stays in its folder, and never rewrites the agent."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PureWindowsPath

from runner.definitions.files import path_from
from runner.definitions.setting import Setting
from runner.engine.tool import ToolError
from runner.plugin.tool_declaration import Declaration
from runner.tools.command_checks import runs_a_script
from runner.tools.named_scripts import scripts_of

_PYTHON_FUNCTION = re.compile(r"([^\0\n]+\.py) *: *[\w.]+", re.IGNORECASE)


def path_within(root: Path, name: str) -> Path:
    """The real path of a name that the model chose. Raises ToolError if it is hidden or outside `root`."""
    # By Windows' rules everywhere: they know both slashes, and drives.
    written = PureWindowsPath(name)
    if written.anchor or ".." in written.parts or (os.name == "nt" and ":" in name):
        raise ToolError("A path must stay within the folder: it cannot start with / or a drive, or have .. in it.")
    path = Path(os.path.realpath(root.joinpath(*written.parts)))
    # Where links loop, realpath gives up and leaves the rest unresolved.
    if not path.is_relative_to(root) or any(map(os.path.islink, (path, *path.parents))):
        raise ToolError(f"'{name}' is a link that leads out of the folder.")
    if any(part.startswith(".") for part in (*written.parts, *path.relative_to(root).parts)):
        raise ToolError("Hidden files and folders, whose names start with a dot, cannot be used.")
    return path


def refuse_own_file(tool: Declaration, path: Path, name: str) -> None:
    """Raises ToolError if writing `path`, which the model knows as `name`, would change the agent or its tools."""
    # Some disks ignore the case of letters.
    real = Path(os.path.realpath(path).casefold())
    if any(real.is_relative_to(os.path.realpath(one).casefold()) for one in tool.definition.files.reserved_folders):
        raise ToolError(f"'{name}' is among this agent's skills, so it cannot be written.")
    if str(real) in {os.path.realpath(own).casefold() for own in set(_own_files(tool))}:
        raise ToolError(f"'{name}' is one of the files that define this agent, so it cannot be written.")


def _own_files(tool: Declaration) -> Iterator[Path]:
    """The files that define the whole team or that it runs, and those that loading would read if they existed."""
    files = tool.definition.files
    yield from files.sources
    yield from (path for path, stamp in files.stamps.items() if stamp is None)
    for setting in (one for agent in files.agents for one in agent.walk()):
        yield from _code_in(setting)


def _code_in(setting: Setting) -> Iterator[Path]:
    """The file of a Python function, or a command's program and script, be it a tool's or a hook's."""
    if isinstance(setting.value, str) and (function := _PYTHON_FUNCTION.fullmatch(setting.value.strip())):
        yield path_from(setting.place, function[1])
    command = setting.entries.get("command")
    # A parameter or other data may have that name too.
    words = command.value if command and isinstance(command.value, list) else []
    if words and all(isinstance(word.value, str) for word in words):
        paths = [path_from(word.place, word.value) for word in words]
        yield from filter(os.path.isfile, paths[:2])
        if runs_a_script(words[0].value):
            # As in  [uv, run, report.py]. Any file after the script is its data.
            yield from islice(filter(os.path.isfile, paths[1:]), 1)
            scripts = scripts_of([word.value for word in words])
            yield from filter(os.path.isfile, (path_from(words[0].place, name) for name in scripts))
