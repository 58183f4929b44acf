"""What both sides are asked: the conversations of test files, or the rows of a table."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from runner.build.project_files import test_files_in
from runner.compare.side import Side
from runner.core.errors import InputError
from runner.core.messages import Json
from runner.core.serialization import encode
from runner.definitions.project import root_above
from runner.store.batches import BatchSettings
from runner.testing.suite import Case, Suite, read_suite
from runner.workers.batch_settings import batch_settings
from runner.workers.input_table import Table
from runner.workers.row_masks import message_in
from runner.workers.rows import variables_of

MAX_ROWS = 1000


class Test(NamedTuple):
    case: Case
    variables: Json


class Rows(NamedTuple):
    cells: list[Json]
    settings: BatchSettings

    def message(self, cells: Json) -> str:
        return message_in(cells, self.settings["column"])

    def variables_with(self, cells: Json, message: str) -> Json:
        """The row's variables, with `message` in place of its own."""
        changed = {self.settings["column"]: message} if message != self.message(cells) else {}
        return variables_of(cells | changed, self.settings)

    @property
    def variables(self) -> Json:
        """Those of the first row, with which the agents are checked."""
        return variables_of(self.cells[0], self.settings)


def read_rows(
    path: Path, sheet: str | None, column: str, sides: Sequence[Side], given: Json, warn: Callable[[str], None]
) -> Rows:
    """Reads a table as `batch` does. Raises InputError."""
    table = Table(path, sheet, [column], warn)
    settings = batch_settings(table, table.column(column, "--column"), [side.read(given) for side in sides], given)
    cells = [row.input for _, row in islice(table.rows(None), MAX_ROWS + 1)]
    if len(cells) > MAX_ROWS:
        hint = "Copy some of them to another file, or answer them all with  agentrun batch"
        raise InputError(f"{path.name} has more than the limit of {MAX_ROWS:,} rows for a comparison.", hint)
    rows = Rows(cells, settings)
    if not any(rows.message(one).strip() for one in cells):
        raise InputError(f"The column '{settings['column']}' of {path.name} is empty.", "Name another with --column.")
    return rows


def suites_of(sides: Sequence[Side]) -> list[Suite]:
    """Today's tests of both agents or, where an agent has none today, those of its commit."""
    by_file: dict[Path, list[Suite]] = {}
    for side in sides:
        if side.file not in by_file:
            by_file[side.file] = list(_suites_for(side.file)) if side.file.exists() else []
        if side.copy and not by_file[side.file]:
            with side.problems_renamed():
                by_file[side.file] = list(_suites_for(side.path))
    return [suite for suites in by_file.values() for suite in suites]


def _suites_for(agent: Path) -> Iterator[Suite]:
    own = agent.with_suffix(".test.yaml")
    for path in dict.fromkeys([*filter(Path.is_file, [own]), *test_files_in(root_above(agent.parent))]):
        # Reading a test file loads its agent, so only those that may be about this one are read.
        if path.name.startswith(f"{agent.stem}.test.") or _mentions(path, agent.name):
            suite = read_suite(path)
            if suite.agent.definition.path == agent:
                yield suite


def _mentions(path: Path, name: str) -> bool:
    pattern = rb"""agent["']?\s*:\s*["']?([^\n#]*[/\\])?""" + re.escape(os.fsencode(name))
    with suppress(OSError):
        return bool(re.search(pattern, path.read_bytes()))
    return False


def tests_in(suites: Sequence[Suite], given: Json) -> list[Test]:
    """A test that both agents have is asked once. One that only has `traits` has no message to ask."""
    unique: dict[str, Case] = {}
    for case in (case for suite in suites for case in suite.cases if case.turns):
        settings: dict[str, Any] = case.written.plain()
        unique.setdefault(encode({name: settings[name] for name in sorted(settings) if name != "agent"}), case)
    return [Test(case, case.get("vars", {}) | given) for case in unique.values()]
