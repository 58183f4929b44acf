"""Which column of a table gives the message, and which give variables. `batch` and `compare` read a table alike."""

from collections.abc import Iterable, Iterator

from runner.core.errors import InputError
from runner.core.messages import Json
from runner.definitions.loader import Definition
from runner.definitions.problems import Problem
from runner.store.batches import BatchSettings
from runner.workers.input_table import Table
from runner.workers.rows import names_used


def batch_settings(table: Table, column: str, agents: Iterable[Definition], given: Json) -> BatchSettings:
    """With no agent, model, user or cap chosen. `given` is from --var. Raises InputError."""
    variables = table.variables({name for agent in agents for name in names_used(agent)})
    if both := sorted(given.keys() & variables.keys()):
        raise InputError(f"'{both[0]}' is both a column and a --var. Leave one out.")
    return {
        "agent": "",
        "model": None,
        "given": {name: str(value) for name, value in given.items()},
        "column": column,
        "userColumn": None,
        "variables": variables,
        "isJson": table.is_json,
        "maxCost": None,
        "written": None,
    }


def without_unused(warnings: Iterable[Problem], names: Iterable[str]) -> Iterator[Problem]:
    """Drops the warnings that nothing uses these variables. A table may have any columns."""
    unused = {f"Nothing uses the variable '{name}'." for name in names}
    return (one for one in warnings if one.message not in unused)
