"""Agents from Python."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from runner.api.streams import Stream, wait_for
from runner.core.errors import InputError
from runner.core.events import ignore
from runner.core.messages import Json
from runner.core.principal import LOCAL_OWNER
from runner.core.results import Result
from runner.definitions.problems import Problem
from runner.definitions.project import absolute
from runner.models.attachments import message_with
from runner.plugin.overrides import Overrides
from runner.runtime import run_lookup
from runner.runtime.conversation import Conversation, Sent
from runner.runtime.host import AgentHost
from runner.runtime.live_agent import LiveAgent
from runner.store.runs import RunRecord

Variables = Mapping[str, Any] | None
Paths = Sequence[str | os.PathLike[str]]


class Session:
    """A conversation. A message is text or, after the status `toolCalls`, each call's result by its id."""

    def __init__(self, host: AgentHost, conversation: Conversation) -> None:
        self._host, self._conversation = host, conversation

    def _with_files(self, message: str | Mapping[str, Any], attach: Paths) -> Sent:
        if not (attach and isinstance(message, str)):
            return message
        return message_with(message, attach, vision=self._conversation.agent.compiled.model.info.vision)

    def generate(self, message: str | Mapping[str, Any], *, vars: Variables = None, attach: Paths = ()) -> Result:
        return wait_for(self.agenerate(message, vars=vars, attach=attach))

    async def agenerate(
        self, message: str | Mapping[str, Any], *, vars: Variables = None, attach: Paths = ()
    ) -> Result:
        return await self._host.send(self._conversation, self._with_files(message, attach), ignore, vars)

    def stream(self, message: str | Mapping[str, Any], *, vars: Variables = None, attach: Paths = ()) -> Stream[Result]:
        return Stream(lambda emit: self._host.send(self._conversation, self._with_files(message, attach), emit, vars))

    def decide(self, approval_id: str, approved: bool, **details: Any) -> Result:
        return wait_for(self.adecide(approval_id, approved, **details))

    async def adecide(self, approval_id: str, approved: bool, **details: Any) -> Result:
        return await _decide(self._host, self._conversation, approval_id, approved, **details)


async def _decide(
    host: AgentHost,
    current: Conversation,
    approval_id: str,
    approved: bool,
    *,
    reason: str = "",
    args: Json | None = None,
    answer: str | None = None,
    by: str = "",
    fingerprint: str | None = None,
) -> Result:
    approval = await run_lookup.find_undecided(current.agent.compiled.store, approval_id)
    decided = run_lookup.decision_on(approval.request, approved, reason, args, answer, fingerprint)
    record, its_own = await _stored(host, current.agent, approval.request["runId"])
    # A session with no name holds its history itself.
    is_current = (current.name, current.principal.id) == (record.session, record.principal.id)
    return await host.decide(LOCAL_OWNER.named(by), current if is_current else its_own, approval, decided, ignore)


async def _stored(host: AgentHost, agent: LiveAgent, run_id: str) -> tuple[RunRecord, Conversation]:
    record = await run_lookup.find_run(agent.compiled.store, run_id)
    if record.agent != agent.compiled.definition.id:
        raise InputError(f"The run {record.id} belongs to {record.agent}.")
    return record, host.conversation(agent, record.principal, record.session)


class Agent:
    """A loaded agent. Each turn uses the newest version of its files that has no errors."""

    def __init__(self, live: LiveAgent) -> None:
        self._live, self._host = live, AgentHost()

    @property
    def problems(self) -> list[Problem]:
        """The warnings, or the errors of an edit that could not be used."""
        return list(self._live.stale.problems if self._live.stale else self._live.compiled.warnings)

    def session(self, name: str | None = None, *, user: str = "") -> Session:
        """Open a conversation. With a name, it is stored and can be carried on by any later process."""
        return Session(self._host, self._host.conversation(self._live, LOCAL_OWNER.named(user), name))

    def generate(self, message: str, *, user: str = "", vars: Variables = None, attach: Paths = ()) -> Result:
        return self.session(user=user).generate(message, vars=vars, attach=attach)

    async def agenerate(self, message: str, *, user: str = "", vars: Variables = None, attach: Paths = ()) -> Result:
        return await self.session(user=user).agenerate(message, vars=vars, attach=attach)

    def stream(self, message: str, *, user: str = "", vars: Variables = None, attach: Paths = ()) -> Stream[Result]:
        return self.session(user=user).stream(message, vars=vars, attach=attach)

    def decide(self, approval_id: str, approved: bool, **details: Any) -> Result:
        """Decide a request and carry its run on.

        `details` are `reason`, changed `args` or another `answer`, who it is decided `by`, and its `fingerprint`.
        """
        return wait_for(self.adecide(approval_id, approved, **details))

    async def adecide(self, approval_id: str, approved: bool, **details: Any) -> Result:
        return await self.session().adecide(approval_id, approved, **details)

    def resume(self, run_id: str) -> Result:
        return wait_for(self.aresume(run_id))

    async def aresume(self, run_id: str) -> Result:
        record, conversation = await _stored(self._host, self._live, run_id)
        if record.status in run_lookup.FINAL_STATUSES:
            raise InputError(f"The run {record.id} has ended already.")
        return await self._host.resume(LOCAL_OWNER, conversation, record, ignore)


def load(
    path: str | os.PathLike[str],
    *,
    tools: Mapping[str, Callable[..., Any]] | Iterable[Callable[..., Any]] | None = None,
    model: str | None = None,
    vars: Variables = None,
) -> Agent:
    """Load an agent. Raises DefinitionError, which lists every problem. A turn's failure is in its Result."""
    provided = []
    if tools is not None:
        from runner.tools.python import from_callables

        provided = from_callables(tools)
    return Agent(LiveAgent(absolute(path), Overrides(model, dict(vars or {}), tools=provided)))
