"""Run, the context that is passed through one turn, and the protocols of what it holds."""

import datetime
import hashlib
import json
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

from runner.core.approvals import ApprovalRequest, ApproverRules, Decider, Decision
from runner.core.events import Emit, Event
from runner.core.files import FileStore
from runner.core.journal import Journal
from runner.core.messages import Json, Message, NativeReply, ToolCall, ToolResult, ToolSpec, unanswered_calls
from runner.core.model import Failure, PricedModel, Reply, Request, StopReason
from runner.core.origin import Origin
from runner.core.passages import Hit, SourceRecord
from runner.core.results import AgentCallRecord, Result, SeatOutcome, Status, ToolCallRecord
from runner.core.serialization import encode
from runner.core.usage import Quote, Usage
from runner.engine.halt import Halt, UnknownOutcome, finish_write
from runner.engine.overflow import EarlierExchanges
from runner.engine.step_hash import StepHasher, hash_of

if TYPE_CHECKING:
    from runner.engine.ledger import Ledger, Reservation

T = TypeVar("T")
# Takes what a step was given and its output, and returns the two as they may be stored.
Masker = Callable[[Any, Any], Awaitable[tuple[Any, Any]]]


@dataclass(eq=False, repr=False)
class TurnState:
    """What one agent's turn has accumulated so far. A turn that is interrupted makes its result from this."""

    messages: list[Message] = field(default_factory=list)
    # The message that it answers, as the guardrails left it. For the first agent, those of its seats too.
    asked: str = ""
    # For the agent that the run began with.
    earlier: EarlierExchanges | None = None
    text: list[str] = field(default_factory=list)
    # The text is still arriving, so it is not in `messages` yet.
    text_is_open: bool = False
    # The text is what a team's seats have finished. It stands in for an answer only when a limit ends the turn.
    text_is_work: bool = False
    # Something checks the answer before it is let through.
    is_answer_checked: bool = False
    tool_calls: list[ToolCallRecord] = field(default_factory=list)
    agent_calls: list[AgentCallRecord] = field(default_factory=list)
    seat_outcomes: list[SeatOutcome] = field(default_factory=list)
    sources: list[Hit] = field(default_factory=list)
    shows_sources: bool = True
    model: str = ""
    # What the agent's spend is filed under.
    agent_id: str = ""
    usage: Usage = field(default_factory=Usage)
    # Tools for this turn only, by name. They may be added while it runs.
    extra_tools: dict[str, "CallableTool"] = field(default_factory=dict)
    # Text to put in front of the newest message, by the layer that retrieved it.
    context: dict[Hashable, str] = field(default_factory=dict)
    # For the agent that the run began with: why a person was asked for, once one has been.
    handover_reason: str | None = None
    locals: dict[Hashable, object] = field(default_factory=dict)

    def set_arguments(self, call_id: str, args: Json) -> None:
        """Makes the result report what a call that has yet to run is really given."""
        for record in self.tool_calls:
            if record["id"] == call_id and not record.keys() & {"result", "error"}:
                record["args"] = args


@dataclass(eq=False, repr=False)
class Run:
    """One agent's turn in progress. Copies of it, such as branches, share its `state`."""

    id: str
    journal: Journal
    emit: Emit
    # Read once and stored with the run, so that a resumed run sees the same date.
    started_at: datetime.datetime
    user: str = ""
    # Nobody knows who is talking, as on a server, so nothing is recalled or remembered.
    is_anonymous: bool = False
    variables: Mapping[str, Any] = field(default_factory=dict)
    # `user_id` and `user_email`, where they are vouched for. `variables` and a file's `vars` win over them.
    user_variables: Mapping[str, str] = field(default_factory=dict)
    # The limits that bind this run: its own and those of the runs above it.
    limiters: tuple["UsageLimiter", ...] = ()
    # The caps on a day's or a month's spend that bind it, and where its paid calls are recorded.
    caps: "Caps | None" = None
    ledger: "Ledger | None" = None
    origin: Origin | None = None
    # Whether the person who asked may be told the figure of a limit on cost.
    may_see_spend: bool = False
    # Whether the model may be told how the agent is set up, since it could pass that on.
    may_see_setup: bool = False
    # Whether its result may quote what a tool said. Someone who only chats is not shown that.
    may_see_tool_errors: bool = False
    # Its conversation is stored where staff can answer in it.
    has_staff: bool = False
    gate: "Gate | None" = None
    # Gives what the journal keeps with a step that changes the world, until it finishes.
    if_interrupted: Callable[[], str | None] = lambda: None
    # The run that handed this one its task, and the name that it goes by there.
    parent: "Run | None" = None
    agent: str = ""
    # A JSON Schema for the answer, which overrides the agent's own `output`.
    output: Json | None = None
    # For a seat: the agency's conversation with the person, from which the seat's task was made.
    conversation: Sequence[Message] = ()
    # For a seat: `message`, `item` and the output of each earlier seat, for its templates. See `agencies/scopes.py`.
    values: Mapping[str, Any] = field(default_factory=dict)
    # For a seat with `forEach`: which item it is on, counted from 1, and how many it runs for.
    item_number: int = 0
    item_count: int = 0
    state: TurnState = field(default_factory=TurnState)
    # Work that the answer does not wait for. It may add to the result.
    finalizers: list["Finalizer"] = field(default_factory=list)
    interceptor: "Interceptor | None" = None
    recorder: "Recorder | None" = None
    secrets: Collection[str] = field(default=(), repr=False)
    path: str = ""
    # The tool call that it is on its way to counts as a write, whatever the tool says.
    is_write: bool = False
    # An earlier attempt began it.
    is_resumed: bool = False
    # It was resumed from a message that the input guardrails have redacted already.
    is_input_masked: bool = False
    # They take what output guardrails redact out of a model call, before it is journalled.
    reply_maskers: tuple[Masker, ...] = ()
    # Each argument that a tool or output guardrail would redact, anywhere in the run, and its masked form.
    masked_args: dict[str, str] = field(default_factory=dict)
    # Each reply whose thinking has such text, and what is stored in its place.
    masked_replays: list[tuple[NativeReply, NativeReply | None]] = field(default_factory=list)
    files: FileStore | None = None
    # Each gives a file's text as the output guardrails leave it, or None if they block it.
    file_masks: tuple[Callable[[str], Awaitable[str | None]], ...] = ()
    # The paths of the subagents, anywhere in the run, whose files are not handed over.
    withheld_paths: list[str] = field(default_factory=list)
    _key_counts: Counter[str] = field(default_factory=Counter)

    def branch(self, name: str) -> "Run":
        """The same run under a path of its own. Branch before starting concurrent work, so keys ignore timing."""
        return replace(self, path=f"{self.next_key(name)}/", _key_counts=Counter())

    def sibling(self, name: str) -> "Run":
        """The same run under a fixed name, next to its own branch."""
        return replace(self, path=f"{self.path[: self.path[:-1].rfind('/') + 1]}{name}/", _key_counts=Counter())

    def delegate(self, agent: str, *, answers: bool = False, key: str = "") -> "Run":
        """A child run for a subagent. Its usage counts here too. Its text is streamed only if it `answers`.

        `key` names it in the journal, in place of `agent`.
        """

        def emit(event: Event) -> None:
            if event.type not in ("text", "thinking"):
                self.emit(Event(event.type, {"agent": agent} | event.data, event.origin or child))
            elif answers:
                self.emit(event)

        child = replace(self.branch(key or agent), emit=emit, parent=self, agent=agent, state=TurnState())
        child.finalizers, child.output, child.conversation, child.item_number = [], None, (), 0
        child.is_write = child.is_input_masked = False
        return child

    def local(self, key: Hashable, create: Callable[[], T]) -> T:
        """This turn's value for `key`, created on first use. A layer serves many turns, so it keeps state here."""
        if key not in self.state.locals:
            self.state.locals[key] = create()
        return cast(T, self.state.locals[key])

    def add_tool(self, tool: "CallableTool") -> None:
        self.state.extra_tools[tool.spec.name] = tool

    def log(self, kind: str, data: Json) -> None:
        """Adds an entry to the run's log, for something that has no event."""
        if self.recorder:
            self.recorder.log(self, kind, data)

    def describe_call(self, purpose: str, model: str) -> Json:
        """What the log says of a paid call, should the process die during it."""
        return {"path": self.path, "agent": self.agent, "purpose": purpose, "model": model}

    @property
    def ancestry(self) -> list["Run"]:
        """This run, then each one above it."""
        return [self, *self.parent.ancestry] if self.parent else [self]

    @property
    def agent_ids(self) -> list[str]:
        """The agents that this run's spend counts toward, outermost first."""
        return [run.state.agent_id for run in reversed(self.ancestry) if run.state.agent_id]

    def cite(self, hits: Sequence[Hit], *, shown: bool = True) -> None:
        self.log("passages", {"passages": [hit.to_json() for hit in hits]})
        for run in self.ancestry:
            known = {hit.passage for hit in run.state.sources}
            run.state.sources += [hit for hit in hits if hit.passage not in known]
            run.state.shows_sources &= shown or not hits

    @property
    def sources(self) -> tuple[SourceRecord, ...]:
        return tuple(hit.to_json() for hit in self.state.sources)

    @property
    def idempotency_key(self) -> str:
        """A key that is unique to one tool call, and stays the same when the run is resumed."""
        return hashlib.sha256(f"{self.id}/{self.path}".encode()).hexdigest()[:32]

    @contextmanager
    def withhold_text(self) -> Iterator["Run"]:
        """The same run with its text kept back, for a layer that may yet block or rewrite the answer."""
        self.state.is_answer_checked = True
        try:
            yield replace(self, emit=lambda event: None if event.type in ("text", "thinking") else self.emit(event))
        except BaseException:
            # Text that was never checked must not come out with the result of an interrupted run either.
            self.state.text, self.state.text_is_open = [], False
            raise

    def release_text(self, text: str) -> None:
        """Make `text` the answer, after `withhold_text`."""
        self.state.text = [text]
        if text:
            self.emit(Event("text", {"text": text}))

    def hands_over_files(self, result: Result) -> bool:
        """Files go with a whole answer, and with one that was cut short unless it had a check still to pass."""
        is_cut_short = result.status in ("stopped", "failed", "toolCalls")
        return result.status == "completed" or (is_cut_short and not self.state.is_answer_checked)

    def with_masked_thinking(self, message: Message) -> Message:
        for original, masked in self.masked_replays:
            if message.replay == original:
                message = replace(message, replay=masked)
        return message

    def next_key(self, name: str) -> str:
        self._key_counts[name] += 1
        return f"{self.path}{name}#{self._key_counts[name]}"

    def peek_key(self, name: str) -> str:
        """What `next_key` would give."""
        return f"{self.path}{name}#{self._key_counts[name] + 1}"

    async def step(
        self,
        name: str,
        effect: Callable[[], Awaitable[T]],
        *,
        given: object,
        decode: Callable[[Any], T],
        keep: Callable[[T], bool] = lambda output: True,
        changes_world: bool = False,
        write: ToolCall | None = None,
        maskers: Sequence[Masker] = (),
    ) -> T:
        """Runs `effect` and journals its output, or replays the output that an earlier attempt had for `given`."""
        key = self.next_key(name)
        input_hash = self.local(StepHasher, StepHasher)(given)
        if write:
            by = {"agent": self.agent} if self.parent else {}
            self.journal.describe_write(key, {"id": write.id, "name": write.name, "args": write.args, **by})
        entry = self.journal.entry(key)
        if entry and entry.output is None:
            raise UnknownOutcome(key)
        if entry and entry.output and entry.input_hash == input_hash:
            return decode(json.loads(entry.output))

        async def perform() -> T:
            if changes_world and not await self.journal.start(key, input_hash, self.if_interrupted()):
                raise UnknownOutcome(key)
            output = await (self.interceptor.perform(key, effect) if self.interceptor else effect())
            if keep(output):
                masked, stored = given, output
                for masker in maskers:
                    masked, stored = await masker(masked, stored)
                await self.journal.finish(key, input_hash if masked is given else hash_of(masked), encode(stored))
            return output

        return await (finish_write(perform()) if changes_world else perform())

    def result(
        self, status: Status, stop_reason: StopReason, error: Failure | None = None, stop_details: Json | None = None
    ) -> Result:
        state = self.state
        text = "" if state.text_is_work and status != "stopped" else "".join(state.text)
        unfinished = [Message("assistant", text)] if state.text_is_open and text.strip() else []
        return Result(
            status=status,
            text=text,
            stop_reason=stop_reason,
            model=state.model,
            run_id=self.id,
            usage=state.usage,
            tool_calls=tuple(state.tool_calls),
            agent_calls=tuple(state.agent_calls),
            path=tuple(state.seat_outcomes),
            sources=self.sources,
            show_sources=state.shows_sources,
            error=error,
            stop_details=stop_details,
            messages=(*state.messages, *unfinished),
        )

    def halted(self, halt: Halt) -> Result:
        """The result of a turn that `halt` ended."""
        stop: StopReason = "toolCalls" if unanswered_calls(self.state.messages) else "aborted"
        result = replace(self.result(halt.status, stop, halt.failure), approvals=halt.approvals)
        # What the model said on its way to a tool is not an answer.
        return replace(result, text="") if halt.status == "waiting" else result


class CallableTool(Protocol):
    @property
    def spec(self) -> ToolSpec: ...

    async def call(self, run: Run, call: ToolCall) -> ToolResult: ...


class UsageLimiter(Protocol):
    """A limit on spend or time. Its methods raise Halt when it is reached."""

    async def reserve(self, run: Run, call: object, estimate: Usage, model: PricedModel) -> None:
        """Reserves the estimate before a model call."""

    def update(self, run: Run, call: object, estimate: Usage) -> None:
        """Updates the reservation as the reply streams in."""

    async def settle(self, run: Run, call: object, usage: Usage) -> None:
        """Replaces the reservation with the real usage, however the call ended. It never raises Halt."""

    def check(self, run: Run) -> None:
        """Checks the limit before a tool call."""

    def count(self, run: Run, metric: str) -> None:
        """Counts one more toward `metric`, such as maxAgentCalls, before it happens."""

    def pause_clock(self) -> AbstractContextManager[None]:
        """Suspends the time limit while a person is being asked."""


class Caps(Protocol):
    """Limits on the spend of many runs. Its methods raise Halt when one is reached."""

    async def reserve(self, run: Run, quote: Quote, purpose: str) -> "Reservation":
        """Sets money aside for a call, waiting for other calls to settle if they may need it."""

    def check(self, run: Run) -> None:
        """Checks the caps before a tool call."""

    def left(self) -> float:
        """What the tightest cap allowed when it was last read."""

    def copy_for(self, run: Run) -> "Caps":
        """The same caps, binding another run."""


class Gate(Protocol):
    """The host's say in the decisions that are made while a run goes on."""

    def refusal(self, request: ApprovalRequest, rules: ApproverRules, by: Decider, approves: bool) -> str | None:
        """Why `by` may not decide so."""

    @property
    def at_terminal(self) -> Decider | None:
        """The person who is there now to `prompt`, if there is one."""

    async def prompt(self, request: ApprovalRequest) -> Decision: ...


class Interceptor(Protocol):
    """Intercepts a run's effects, so that a test can record or replay them."""

    async def perform(self, key: str, effect: Callable[[], Awaitable[Any]]) -> Any: ...

    async def answer(self, key: str, model: PricedModel, request: Request, emit: Emit) -> Reply:
        """Replaces a model call. It runs inside the step, so that limits apply to a replay too."""


class Recorder(Protocol):
    """Writes a run's log."""

    # For each model call in progress, a function that logs it if the run ends first.
    in_flight: list[Callable[[], None]]

    def log(
        self, run: Run, kind: str, data: Json, usage: Usage | None = None, content: Callable[[], Json] | None = None
    ) -> None: ...


class Finalizer(Protocol):
    async def finish(self, result: Result) -> Result: ...

    def cancel(self) -> None: ...


class Runnable(Protocol):
    async def run(self, run: Run, messages: Sequence[Message]) -> Result: ...
