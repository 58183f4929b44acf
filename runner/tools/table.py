"""A tool that looks up rows in a spreadsheet. One that has passed its checks is not read until it is called."""

import hashlib
import json
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runner import formats
from runner.core.first_release import is_first_release
from runner.core.messages import Json
from runner.definitions.files import stamp_of
from runner.definitions.parse_cache import ParseCache
from runner.definitions.problems import Problem
from runner.definitions.setting import is_known
from runner.engine.run import Run
from runner.engine.tool import Tool
from runner.plugin.tool_declaration import Declaration

if TYPE_CHECKING:
    from runner.tools.table_lookup import Lookup

# A file that is too large to read must be refused sooner than it could be hashed.
_MAX_HASHED_BYTES = 32 * 2**20
_passed = ParseCache("runner.tools.table_checks", "runner.tools.table_lookup")


def check(tool: Declaration) -> list[Problem]:
    if (key := _check_key(tool)) and _passed.get(key):
        return []
    from runner.tools.table_checks import table_problems

    problems = table_problems(tool)
    # It may have been saved again meanwhile.
    if key and not problems and key == _check_key(tool):
        _passed.put(key, True)
    return problems


def _check_key(tool: Declaration) -> str | None:
    """All that the checks depend on: the file's content, the tool's settings and the code of the readers."""
    path = tool.path("table", "path")
    if is_first_release() or not all(map(is_known, tool.written.walk())):
        return None
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= _MAX_HASHED_BYTES:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            return json.dumps([digest, tool.written.plain(), _reader_stamps()], default=str)
    return None


@cache
def _reader_stamps() -> list[object]:
    return [stamp_of(path) for path in sorted(Path(*formats.__path__, "tables").glob("*.py"))]


def columns(tool: Declaration) -> dict[str, bool]:
    from runner.tools.table_lookup import visible_columns

    return visible_columns(tool)


def build(tool: Declaration) -> list[Tool]:
    @cache
    def lookup() -> "Lookup":
        from runner.tools.table_lookup import Lookup

        return Lookup(tool)

    async def look_up(run: Run, args: Json) -> Any:
        return await lookup().call(run, args)

    return [Tool(tool.spec(), look_up)]
