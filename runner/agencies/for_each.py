"""`forEach`: runs a seat for each item of a list."""

import asyncio
import hashlib
import json
from collections import ChainMap
from collections.abc import Sequence
from typing import Any, NamedTuple

from runner.agencies.attempt import attempt, may_go_on, value_of, was_declined
from runner.agencies.team import Seat, Team, TeamFailed, Work, with_work
from runner.core.messages import Json
from runner.core.results import Result
from runner.core.text import shorten
from runner.definitions.missing_values import Failed
from runner.engine.halt import Halt, gather_or_halt

_REQUEST = "You are given the items of a list one at a time. Do your part for this item alone."


class ItemResult(NamedTuple):
    # Its place in the list, from 1.
    number: int
    item: Any
    result: Result
    # See `Attempt`.
    reason: str

    @property
    def has_failed(self) -> bool:
        return self.result.status != "completed"

    @property
    def value(self) -> Any:
        return Failed(error=self.reason, item=self.item) if self.has_failed else value_of(self.result)

    @property
    def label(self) -> str:
        return f"{self.number} ({shorten(_as_text(self.item), 80)})"


async def run_items(team: Team, seat: Seat, items: Sequence[tuple[int, Any]], work: Work) -> list[ItemResult]:
    """The results, in the list's order. An item that waits for approval, or is not approved, holds up no other."""
    assert seat.rules is not None
    rules, left = seat.rules, iter(items)
    shared = with_work(team.task, _without_the_list(team, seat, work), _REQUEST)
    done: list[ItemResult] = []
    # The requests by item. Their exceptions would each keep a whole run in memory.
    waiting: dict[int, tuple[Json, ...]] = {}

    async def worker() -> None:
        for number, item in left:
            # An item that needs no input or output would never let others run, or notice a cancellation.
            await asyncio.sleep(0)
            # By the item and not its place, so that its writes are found even if a resumed run has another list.
            digest = hashlib.sha256(json.dumps(item, default=str).encode()).hexdigest()[:12]
            child = team.child_run(seat.name, answers=False, key=f"{seat.name}@{digest}")
            child.values, child.item_number = ChainMap({"item": item}, team.values), number
            child.item_count = len(items)
            task = _as_text(item) if rules.definition.is_plain else f"{shared}\n\n# The item\n\n{_as_text(item)}"
            try:
                result, reason = await attempt(team, seat, child, task)
            except Halt as halt:
                if halt.status != "waiting":
                    raise
                waiting[number] = halt.approvals
                continue
            one = ItemResult(number, item, result, reason)
            if one.has_failed and not (was_declined(result) or may_go_on(seat, result)):
                raise TeamFailed.at(f"{seat.name}, item {one.label}", result)
            done.append(one)

    try:
        await gather_or_halt([worker() for _ in range(min(rules.max_concurrent_items, len(items)))])
    finally:
        done.sort(key=lambda one: one.number)
        _sort_records(team, seat.name)
        if done:
            team.finished.append((seat.name, answer_text(done)))
    if waiting:
        raise Halt("waiting", approvals=tuple(request for number in sorted(waiting) for request in waiting[number]))
    return done


def answer_text(results: Sequence[ItemResult]) -> str:
    """For a person: the texts one after another, or data as a JSON list."""
    if not results:
        return "[]"
    if any(one.result.parsed is not None and not isinstance(one.result.parsed, str) for one in results):
        return _as_text([one.value for one in results])
    texts = [f"Item {one.label} failed: {one.reason}" if one.has_failed else one.result.text for one in results]
    return ("\n\n" if any("\n" in text for text in texts) else "\n").join(texts)


def work_text(results: Sequence[ItemResult]) -> str:
    """For later seats, which have not seen the list: each result under its item."""
    parts = (
        f"### Item {one.label}\n\n" + (f"(It failed: {one.reason})" if one.has_failed else one.result.text)
        for one in results
    )
    return "\n\n".join(parts) or "(The list was empty, so there was nothing to do.)"


def _as_text(item: Any) -> str:
    return item if isinstance(item, str) else json.dumps(item, ensure_ascii=False, default=str)


def _without_the_list(team: Team, seat: Seat, work: Work) -> Work:
    """Sending the whole list with each of its items would make the cost grow with the square of its length."""
    assert seat.rules and seat.rules.for_each
    kept = []
    for name, text in work:
        if name not in seat.rules.for_each.names:
            kept.append((name, text))
        elif isinstance(value := team.outputs[name], dict) and (
            rest := _without_lists(value, seat.rules.for_each.text)
        ):
            kept.append((name, _as_text(rest)))
    return kept


def _without_lists(fields: Json, expression: str) -> Json:
    return {
        name: _without_lists(value, expression) if isinstance(value, dict) else value
        for name, value in fields.items()
        if not (isinstance(value, list) and name in expression)
    }


def _sort_records(team: Team, name: str) -> None:
    """Puts the seat's records in the list's order. They were added as each item finished."""
    records = team.run.state.agent_calls
    places = [at for at, record in enumerate(records) if record["agent"] == name]
    for at, record in zip(places, sorted((records[at] for at in places), key=lambda one: one["item"]), strict=True):
        records[at] = record
