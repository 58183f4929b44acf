"""Turn what a run does into one ordered account, which is safe to keep and to send elsewhere."""

import asyncio
import hashlib
import time
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace

from runner.core.events import Event, RunLogEntry
from runner.core.messages import Json, Message
from runner.core.model import Failure
from runner.core.results import Result
from runner.core.secrets import redact_json
from runner.core.serialization import encode
from runner.core.usage import Usage
from runner.engine.halt import Halt
from runner.engine.layers import Layer, Next
from runner.engine.run import Run

WITHHELD = "[withheld]"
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
# What tells one event from another of its kind at the same place, where the rest changes when a run is resumed.
_IDENTITY = {"agentStart": (), "agentEnd": ("status",), "limitReached": ("metric",), "approvalRequested": ("id",)}
_NEVER_REPLAYED = ("modelCall", "failover", "finalOutput")


class RecordTurn(Layer):
    """Records the start and end of a turn. `key` stands for the agent in its log entries."""

    def __init__(self, key: Hashable) -> None:
        self._key = key

    async def turn(self, run: Run, messages: Sequence[Message], proceed: Next[Sequence[Message], Result]) -> Result:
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
    """Just inside the input guardrails, so that it reports only what they let through."""

    def __init__(self, *, withholds: bool) -> None:
        self._withholds = withholds

    async def turn(self, run: Run, messages: Sequence[Message], proceed: Next[Sequence[Message], Result]) -> Result:
        if isinstance(run.recorder, RunRecorder):
            run.recorder.record_input(run, WITHHELD if self._withholds else messages[-1].text)
        return await proceed(run, messages)


def _interrupted_result(run: Run, error: BaseException) -> Result:
    if isinstance(error, Halt):
        return run.halted(error)
    if isinstance(error, asyncio.CancelledError | KeyboardInterrupt):
        return run.result("aborted", "aborted")
    return run.result("failed", "error", Failure("internal", f"It could not go on ({type(error).__name__})."))


@dataclass
class _Agent:
    key: Hashable
    began: float = field(default_factory=time.time)
    # Until its input has passed the guardrails, its start cannot be told, and nor can what follows that.
    held: list[RunLogEntry] | None = field(default_factory=list)


class RunRecorder:
    def __init__(self, sink: Callable[[RunLogEntry], None]) -> None:
        self._sink = sink
        # The ids of what earlier attempts at this run have told.
        self.logged_ids: set[str] = set()
        self.unfinished: dict[object, Callable[[], None]] = {}
        self._agents: dict[str, _Agent] = {}
        self._repeats: Counter[str] = Counter()

    def on_event(self, run: Run, event: Event) -> None:
        data = event.data
        if event.type == "embedding":
            usage = Usage(data["tokens"], cost_usd=data.get("costUSD"))
            self.log(run, "modelCall", {"purpose": "embedding", "model": data["model"]}, usage, data["began"])
        if event.type not in _KINDS:
            return
        if event.type == "approval-requested":
            whole = run.ancestry[-1]
            context = {"agentCalls": len(whole.state.agent_calls), "totalTokens": whole.state.usage.total_tokens}
            elapsed = round((time.time() - whole.started_at.timestamp()) * 1000)
            data = data | {"context": context | {"totalCostUSD": whole.state.usage.cost_usd, "elapsedMs": elapsed}}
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
            self.log(run, "error", {"error": {"kind": error.kind, "message": error.message}})
        if agent.held is not None:
            self.record_input(run, WITHHELD)
        if result.status != "waiting":
            data = {"status": result.status, "output": result.text, "usage": result.usage.to_json()}
            self.log(run, "agentEnd", data, began=agent.began)

    def finish(self) -> None:
        for account in list(self.unfinished.values()):
            account()

    def log(
        self,
        run: Run,
        kind: str,
        data: Json,
        usage: Usage | None = None,
        began: float | None = None,
        content: Callable[[], Json] | None = None,
    ) -> None:
        entry = self._entry(run, kind, data)
        entry.usage, entry.content = usage, content
        if began:
            entry.data["durationMs"] = round((entry.at - began) * 1000)
        if usage:
            entry.data["usage"] = usage.to_json() | {"cacheWriteTokens": usage.cache_write_tokens}
        within = self._within(run)
        if within and within[0].held is not None:
            within[0].held.append(entry)
        else:
            self._sink(entry)

    def _within(self, run: Run) -> list[_Agent]:
        """Innermost first."""
        ends = [at + 1 for at, character in enumerate(run.path) if character == "/"]
        return [agent for end in (*reversed(ends), 0) if (agent := self._agents.get(run.path[:end]))]

    def _entry(self, run: Run, kind: str, data: Json) -> RunLogEntry:
        data = redact_json({"agent": run.agent} | data, run.secrets)
        same = len(self.logged_ids) if kind in _NEVER_REPLAYED else [data[name] for name in _IDENTITY.get(kind, data)]
        key = hashlib.sha256(encode([run.id, run.path, kind, same]).encode()).hexdigest()[:20]
        self._repeats[key] += 1
        key = f"{key}-{self._repeats[key]}"
        agents = tuple(agent.key for agent in self._within(run))
        return RunLogEntry(key, kind, data, time.time(), run.path, agents, is_new=key not in self.logged_ids)
