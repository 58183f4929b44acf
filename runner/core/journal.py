"""The Journal protocol: a record of a run's steps, from which it can be resumed."""

from typing import NamedTuple, Protocol

from runner.core.messages import Json


class Entry(NamedTuple):
    input_hash: str
    # JSON. None for a step that started and never finished.
    output: str | None


class Journal(Protocol):
    def entry(self, key: str) -> Entry | None:
        """What an earlier attempt at this run wrote under `key`."""

    def describe_write(self, key: str, call: Json) -> None:
        """Says, before it is started, that the step is a write and what it does."""

    async def start(self, key: str, input_hash: str, if_interrupted: str | None = None) -> bool:
        """Durably marks a step as started. False if another attempt at the run has started it already.

        `if_interrupted` is kept with the step until it finishes.
        """

    async def finish(self, key: str, input_hash: str, output: str) -> None: ...
