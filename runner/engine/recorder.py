"""RunRecorder, which turns what a run does into ordered, redacted log entries, and the layers that feed it."""

import asyncio
import hashlib
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace

from runner.core.events import Event, RunLogEntry
from runner.core.messages import Json, Message
from runner.core.model import Failure
from runner.core.results import Result
from runner.core.secrets import mask_args, redact_json
from runner.core.serialization import encode
from runner.core.usage import Usage
from runner.engine.halt import Halt
from runner.engine.layers import Layer, Next
from runner.engine.run import Run

WITHHELD = "[withheld]"
# The events that are logged, and the kind of entry that each becomes.
_KINDS = {
    "approval-requested": "approvalRequested",
    "approval-decided": "approvalDecided",
    "guardrail-result": "guardrailResult",
    "guardrail-hitl-override": "guardrailHitlOverride",
    "limit-reached": "limitReached",
    "emergent-forge": "emergentForge",
    "strategy-override": "strategyOverride",
    "failover": "failover",
}
# The keys that identify an entry of these kinds. Its other values may differ when a run is resumed.
_IDENTITY = {
    "agentStart": (),
    "agentEnd": ("status",),
    "limitReached": ("metric", "percent", "resetsOn"),
    "approvalRequested": ("id",),
}
_NEVER_REPLAYED = ("modelCall", "failover", "finalOutput")


class RecordTurn(Layer):
    """Records the start and end of a turn. `key` stands for the agent in its log entries."""

    def __init__(self, key: Hashable, agent_id: str) -> None:
        self._key, self._agent_id = key, agent_id

    async def turn(self, run: Run, messages: Sequence[Message], proceed: Next[Sequence[Message], Result]) -> Result:
        run.state.agent_id = self._agent_id
        if not isinstance(recorder := run.recorder, RunRecorder):
            return await proceed(run, messages)
        recorder.begin(run, self._key)
        try:
            result = await proceed(run, messages)
        except BaseException as error:
            recorder.end(run, _interrupted_result(run, error))
            raise
        recorder.end(run, result)
        return result


class RecordInput(Layer):
    """Records a turn's input. It sits just inside the input guardrails, so it logs only what they let through."""

    def __init__(self, *, withholds: bool, mask: Callable[[str], Awaitable[str | None]] | None = None) -> None:
        """`mask` gives the message as the seats' guardrails would leave it, for an approver to read."""
        self._withholds, self._mask = withholds, mask

    async def turn(self, run: Run, messages: Sequence[Message], proceed: Next[Sequence[Message], Result]) -> Result:
        asked = next((one.text for one in reversed(messages) if one.role == "user"), "")
        run.state.asked = (await self._mask(asked) or WITHHELD) if self._mask else asked
        if isinstance(run.recorder, RunRecorder):
            run.recorder.record_input(run, WITHHELD if self._withholds else messages[-1].text)
        return await proceed(run, messages)


def elapsed_ms(since: float) -> int:
    return round((time.time() - since) * 1000)


def _interrupted_result(run: Run, error: BaseException) -> Result:
    if isinstance(error, Halt):
        return run.halted(error)
    if isinstance(error, asyncio.CancelledError | KeyboardInterrupt):
        return run.result("aborted", "aborted")
    return run.result("failed", "error", Failure("internal", f"It could not go on ({type(error).__name__})."))


@dataclass(eq=False, repr=False)
class _Agent:
    """An agent whose turn has begun."""

    key: Hashable
    began: float = field(default_factory=time.time)
    # Entries buffered until its input has passed the guardrails and its start can be logged. Then None.
    held: list[RunLogEntry] | None = field(default_factory=list)


class RunRecorder:
    """Passes each entry to `sink`, under an id that is the same however often the run is resumed."""

    def __init__(self, sink: Callable[[RunLogEntry], None], store_early: Callable[[RunLogEntry], None]) -> None:
        """`store_early` gets a paid call whose entry is held back, so that a kill does not lose its cost."""
        self._sink, self._store_early = sink, store_early
        # The entries that earlier attempts at this run have logged.
        self.logged_ids: set[str] = set()
        self.in_flight: list[Callable[[], None]] = []
        self._agents: dict[str, _Agent] = {}
        self._repeats: Counter[str] = Counter()

    def on_event(self, run: Run, event: Event) -> None:
        run, data = event.origin if isinstance(event.origin, Run) else run, event.data
        if event.type == "embedding":
            call = {"purpose": "embedding", "model": data["model"], "durationMs": elapsed_ms(data["began"])}
            self.log(run, "modelCall", call, Usage(data["tokens"], cost_usd=data.get("costUSD")))
        if event.type not in _KINDS:
            return
        if event.type == "approval-requested":
            root = run.ancestry[-1].state
            spent = {"totalTokens": root.usage.total_tokens, "totalCostUSD": root.usage.cost_usd}
            elapsed = elapsed_ms(run.started_at.timestamp())
            data = data | {"context": {"agentCalls": len(root.agent_calls), **spent, "elapsedMs": elapsed}}
            if data["type"] == "agent":
                # The seat's own guardrails have not seen its task yet.
                data["details"] = {}
        self.log(run, _KINDS[event.type], data)

    def begin(self, run: Run, key: Hashable) -> None:
        self._agents[run.path] = _Agent(key)

    def record_input(self, run: Run, text: str) -> None:
        agent = self._agents[run.path]
        held, agent.held = agent.held or [], None
        opening = []
        if run.parent:
            reason = "It was called as a tool." if "call#" in run.parent.path else "It is its turn in the team."
            opening.append(("handoff", {"fromAgent": run.parent.agent, "toAgent": run.agent, "reason": reason}))
        for kind, data in [*opening, ("agentStart", {"input": text, "user": run.user})]:
            self._sink(replace(self._entry(run, kind, data), at=agent.began))
        # When a judge fails, its provider's message may quote the unchecked text, and the verdict repeats that.
        may_quote = any(one.kind in ("modelCall", "failover") and "error" in one.data for one in held)
        for entry in held:
            if may_quote and "error" in entry.data:
                entry.data["error"] = entry.data["error"] | {"message": WITHHELD}
            elif may_quote and entry.data.get("reason"):
                entry.data["reason"] = WITHHELD
            self._sink(entry)

    def end(self, run: Run, result: Result) -> None:
        agent, error = self._agents[run.path], result.error
        if error:
            self.log(run, "error", {"error": error.to_json()})
        if agent.held is not None:
            self.record_input(run, WITHHELD)
        if result.status != "waiting":
            data = {"status": result.status, "output": result.text, "usage": result.usage.to_json()}
            self.log(run, "agentEnd", data | {"durationMs": elapsed_ms(agent.began)})

    def finish(self) -> None:
        """Logs the model calls that the run's end cut short."""
        for log_call in list(self.in_flight):
            log_call()

    def log(
        self, run: Run, kind: str, data: Json, usage: Usage | None = None, content: Callable[[], Json] | None = None
    ) -> None:
        entry = self._entry(run, kind, data)
        entry.usage, entry.content = usage, content
        if usage:
            entry.data["usage"] = usage.to_log()
        agents = self._enclosing_agents(run)
        if agents and agents[0].held is not None:
            agents[0].held.append(entry)
            if usage:
                self._store_early(
                    replace(entry, data={name: entry.data[name] for name in entry.data.keys() - {"error"}})
                )
        else:
            self._sink(entry)

    def _enclosing_agents(self, run: Run) -> list[_Agent]:
        """The agents whose turns enclose `run`, innermost first."""
        ends = [at + 1 for at, character in enumerate(run.path) if character == "/"]
        return [agent for end in (*reversed(ends), 0) if (agent := self._agents.get(run.path[:end]))]

    def _entry(self, run: Run, kind: str, data: Json) -> RunLogEntry:
        data = redact_json({"agent": run.agent} | mask_args(data, run.masked_args), run.secrets)
        identity = [data[name] for name in _IDENTITY.get(kind, data) if name in data]
        same = len(self.logged_ids) if kind in _NEVER_REPLAYED else identity
        key = hashlib.sha256(encode([run.id, run.path, kind, same]).encode()).hexdigest()[:20]
        self._repeats[key] += 1
        key = f"{key}-{self._repeats[key]}"
        agents = tuple(agent.key for agent in self._enclosing_agents(run))
        return RunLogEntry(key, kind, data, time.time(), run.path, agents, is_new=key not in self.logged_ids)
