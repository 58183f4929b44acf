"""Keeps what input guardrails redact out of a batch's stored rows. The results file gets each message as it came."""

import json
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any

from runner.core.messages import Json
from runner.core.serialization import encode
from runner.store.batches import Row

if TYPE_CHECKING:
    from runner.safety.guardrails.masks import Masks


def message_in(cells: Json, column: str) -> str:
    cell = cells.get(column)
    return cell if isinstance(cell, str) else "" if cell is None else encode(cell)


class RowMasker:
    def __init__(self, masks: "Masks | None", column: str, originals: IO[str]) -> None:
        """`originals` is a temporary file, so that memory does not grow with the table."""
        self._masks, self._column, self._originals = masks, column, originals

    def masked(self, rows: Iterator[tuple[int, Row]]) -> Iterator[tuple[int, Row]]:
        """A message that the guardrails would treat differently once masked stays as it is, until it is answered."""
        for number, row in rows:
            print(json.dumps(row.input), file=self._originals)
            if self._masks:
                text = self._masks.apply_blocking(message := message_in(row.input, self._column))
                if text not in (message, None) and self._masks.apply_blocking(text) == text:
                    row = row._replace(input=row.input | {self._column: text})
            yield number, row

    def original_cells(self) -> Iterator[dict[str, Any]]:
        """For each row in order, its cells as the table has them now."""
        self._originals.seek(0)
        return map(json.loads, self._originals)
