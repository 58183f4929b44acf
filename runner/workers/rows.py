"""Answer a stretch of a batch's rows, in whichever process the queue gives it to."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

from runner.core.errors import user_message
from runner.core.messages import Json
from runner.core.principal import VISITOR
from runner.core.serialization import encode
from runner.core.text import shorten
from runner.definitions.loader import Definition
from runner.definitions.problems import DefinitionError, errors_in
from runner.definitions.yaml.scalars import shown_as, untyped
from runner.engine.recorder import WITHHELD
from runner.plugin.overrides import Overrides
from runner.runtime.conversation import MAX_MESSAGE_CHARACTERS
from runner.runtime.registry import ServedAgent
from runner.safety.checks import CAPS
from runner.store.batches import Batch, BatchSettings, Row, RowOutcome
from runner.store.database import Database, StoreUnavailable
from runner.store.journal import StoredJournal
from runner.store.runs import Runs
from runner.workers.full_disk import when_there_is_room
from runner.workers.input_table import PLAIN_VALUES
from runner.workers.row_masks import message_columns, message_in, with_texts
from runner.workers.unattended_runs import UnattendedRuns

logger = logging.getLogger(__name__)
CAPPED, FAILING = "capped", "failing"
# After this many, the cause is hardly in the rows.
MAX_FAILURES_IN_A_ROW = 50
_MAX_AGENTS = 20
_PAUSE_SECONDS = 0.05


def names_used(definition: Definition) -> Iterator[str]:
    """The variables of an agent and its seats, which a column may fill."""
    yield from definition.options.get("vars", {})
    yield from (name for template in definition.prompt.templates for name in template.names)
    yield from (name for seat in definition.seats.values() for name in names_used(seat))


def variables_of(cells: Json, settings: BatchSettings) -> dict[str, Any]:
    """A row's variables. A cell's text is read as --var reads it; JSON has types of its own."""
    own = {name: cells.get(column, "") for name, column in settings["variables"].items()}
    if not settings["isJson"]:
        plain = cells.get(PLAIN_VALUES, {})
        own = {name: shown_as(text, plain.get(settings["variables"][name], text)) for name, text in own.items()}
    return {name: untyped(text) for name, text in settings["given"].items()} | own


class Rows:
    def __init__(self, root: Path, store: Database, unattended: UnattendedRuns) -> None:
        self._root, self._store, self._unattended = root, store, unattended
        self._agents: dict[str, ServedAgent] = {}
        self._loading = asyncio.Lock()
        self._failures = Counter[str]()

    async def answer(self, name: str, round_id: str, first: int, last: int) -> None:
        batch = Batch(self._store, name)
        for row in (await batch.between(first, last)).values():
            while row.state in ("pending", "running"):
                record = await batch.record()
                if record is None or record.round != round_id:
                    return
                cap = record.settings["maxCost"]
                if cap is None or await batch.admit(row, cap):
                    if not await self.answer_one(batch, row, record.settings):
                        del self._failures[round_id]
                    # Rows that always fail come first at each start, and must not bar the way to the rest.
                    elif row.outcome is None:
                        self._failures[round_id] += 1
                    break
                # Those in progress may turn out to cost less.
                if not await batch.is_any_running():
                    if await batch.admit(row, cap):
                        continue
                    await batch.end_round(round_id, CAPPED)
                await asyncio.sleep(_PAUSE_SECONDS)
            if self._failures[round_id] >= MAX_FAILURES_IN_A_ROW:
                del self._failures[round_id]
                await batch.end_round(round_id, FAILING)

    async def answer_one(
        self, batch: Batch, row: Row, settings: BatchSettings, is_deferred: Callable[[], bool] = lambda: False
    ) -> bool:
        """Answer a row and store its outcome, unless it waits for a batch service. Returns whether it failed.

        A store that is full or away is no fault of the row, which then stays pending.
        """
        return await when_there_is_room(partial(self._try, batch, row, settings, is_deferred))

    async def _try(self, batch: Batch, row: Row, settings: BatchSettings, is_deferred: Callable[[], bool]) -> bool:
        before = row.outcome or {}
        try:
            outcome = await self._outcome_of(batch, row, settings)
        except asyncio.CancelledError:
            with suppress(StoreUnavailable):
                await batch.cut_off(row)
            raise
        except StoreUnavailable:
            raise
        except Exception as error:  # One row must not take those after it along.
            outcome = cast(RowOutcome, {name: value for name, value in before.items() if name in ("runId", "costUSD")})
            outcome |= {"status": "failed", "error": _in_words(error)}
        if is_deferred():
            await batch.cut_off(row)
            return False
        # Another day has another allowance.
        is_failure = outcome["status"] in ("failed", "aborted") or outcome.pop("kind", "") in CAPS
        counted = before.get("costUSD", 0) if before.get("runId") == outcome.get("runId") else 0
        state = "failed" if is_failure else "waiting" if outcome["status"] == "waiting" else "done"
        if state == "done":
            # The results take it from the table, and a guardrail may have blocked it.
            row = row._replace(input=with_texts(row.input, dict.fromkeys(message_columns(settings), "")))
        await batch.finish(row, state, outcome, outcome.get("costUSD", 0) - counted)
        return is_failure

    async def _outcome_of(self, batch: Batch, row: Row, settings: BatchSettings) -> RowOutcome:
        column, run_id = settings["column"], row.run_id
        message, variables = message_in(row.input, column), variables_of(row.input, settings)
        if not 0 < len(message.strip()) <= MAX_MESSAGE_CHARACTERS:
            what = "The message" if "template" in settings else f"'{column}'"
            return {"status": "invalid", "error": f"{what} is empty in this row, or far too long."}
        agent = await self._agent(settings, variables)
        if masks := agent.compiled.input_masks:
            texts = {name: text for name in message_columns(settings) if (text := message_in(row.input, name))}
            masked = {name: new for name, text in texts.items() if (new := await masks.apply(text) or WITHHELD) != text}
            variables = variables_of(with_texts(row.input, masked), settings)
        if row.outcome and row.outcome.get("runId") == run_id:
            runs, journal = await Runs(self._store).find(run_id), StoredJournal(self._store, run_id, ())
            if not runs:
                return {"status": "unknown", "error": "Its run has been pruned, so what it did is not known."}
            await journal.reopen()
            # A run goes on with the files that it began with, and those may be why it failed.
            if runs[0].status in ("failed", "stopped") and not journal.has_used_a_tool:
                run_id = await batch.new_run_for(row)
        conversation = self._unattended.host.conversation(agent, VISITOR.named(row.user))
        retry = row.outcome is not None or settings.get("economy", False)
        return _outcome(await self._unattended.run_to_end(conversation, run_id, message, variables, retry=retry))

    async def _agent(self, settings: BatchSettings, variables: dict[str, Any]) -> ServedAgent:
        key = encode([settings["agent"], settings["model"], settings["variables"], settings["given"]])
        if key in self._agents and not self._agents[key].files.changed():
            return self._agents[key]
        async with self._loading:
            if key not in self._agents:
                overrides = Overrides(settings["model"], variables)
                self._agents = dict(list(self._agents.items())[-_MAX_AGENTS:])
                self._agents[key] = await asyncio.to_thread(ServedAgent, self._root / settings["agent"], overrides)
            if reload := await asyncio.to_thread(self._agents[key].reload):
                logger.warning("\n\n".join([*map(str, errors_in(reload.problems)), reload.message]))
            return self._agents[key]


def _in_words(error: Exception) -> str:
    if isinstance(error, DefinitionError):
        problem = (errors_in(error.problems) or error.problems)[0]
        return f"{problem.place}: {problem.message}"
    return user_message(error)


def _cost(result: Json) -> float | None:
    """A run's cost with its second opinions, which are paid for but are not in its own usage."""
    usages = result["usage"], *result.get("consensus", {}).get("usageByModel", {}).values()
    return sum(usage.get("costUSD", 0) for usage in usages) if "costUSD" in usages[0] else None


def _outcome(result: Json) -> RowOutcome:
    error = result.get("error", {})
    commands = [f"agentrun approvals approve {one['id']}" for one in result.get("approvals", ())]
    is_doubtful = any(one["type"] == "unknownOutcome" for one in result.get("approvals", ()))
    why = "A tool was interrupted, and may have done its work." if is_doubtful else "It needs approval."
    outcome = {
        "status": result["status"],
        "answer": result["text"],
        "parsed": result.get("parsed"),
        "costUSD": _cost(result),
        "error": f"{why} To go on: {'; '.join(commands)} (or reject)"
        if commands
        else shorten(error.get("message", ""), 500),
        "kind": error.get("kind"),
        "runId": result["runId"],
        "files": {one["id"]: one["name"] for one in result.get("files", ())} or None,
    }
    return cast(RowOutcome, {name: value for name, value in outcome.items() if value not in (None, "")})
