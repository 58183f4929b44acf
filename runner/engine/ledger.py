"""The protocols through which a run records its paid calls. `store/ledger.py` implements them."""

from collections.abc import Sequence
from typing import Any, Protocol

from runner.core.messages import Json
from runner.core.usage import Usage


class Ledger(Protocol):
    def add(self, agents: Sequence[str], model: str, usage: Usage) -> None:
        """Records a call that had no reservation, with the run's next write."""

    def reservation(self, agents: Sequence[str]) -> "NewReservation": ...

    def copy(self) -> "Ledger":
        """A ledger of the same account, whose writes are its own."""

    async def flush(self) -> None: ...

    async def rows_due(self) -> list[tuple[str, Sequence[Any]]]:
        """Takes the statements that are waiting for the run's next write."""


class Reservation(Protocol):
    def update(self, completion_tokens: int) -> None:
        """Raises Halt if the reply so far has passed a cap."""

    def close(self, model: str, usage: Usage | None) -> None:
        """Replaces the reservation with the call's usage, if it was billed, in the run's next write."""

    async def settle(self) -> None:
        """Makes that write, unless it has been made."""

    def keep_for_batch(self, name: str) -> tuple[str, Sequence[Any]]:
        """The statement that moves the money to a batched request, where it outlives this process."""


class NewReservation(Reservation, Protocol):
    async def make(self, amount: float, likely: Usage, run_id: str, step: Json) -> None: ...
