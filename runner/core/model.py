"""The Model protocol, with its request, reply and failure types."""

from contextvars import ContextVar
from dataclasses import field, replace
from typing import Literal, NamedTuple, Protocol, Self

from runner.core.events import Emit, Event
from runner.core.messages import Json, Message, ToolSpec, exchanges
from runner.core.records import record
from runner.core.serialization import stored_as
from runner.core.usage import Usage

StopReason = Literal["endTurn", "toolCalls", "maxTokens", "pauseTurn", "refusal", "aborted", "error"]

RETRYABLE_KINDS = frozenset({"rateLimit", "overloaded", "network"})


@stored_as(v1="kind message status retry_after_seconds permanent")
@record
class Failure:
    """Why there is no whole answer.

    A model's `kind` is auth, rateLimit, overloaded, network, invalidRequest, aborted or unknown.
    """

    kind: str
    message: str
    status: int | None = None
    retry_after_seconds: float | None = None
    # The provider said that asking again will not help.
    permanent: bool = False
    # It said that the request is larger than the model or the account takes.
    is_too_long: bool = False

    @property
    def retryable(self) -> bool:
        return self.kind in RETRYABLE_KINDS and not self.permanent

    def to_json(self) -> Json:
        return {"kind": self.kind, "message": self.message} | ({"isTooLong": True} if self.is_too_long else {})


@stored_as(v1="messages system tools server_tools context output")
@record
class Request:
    messages: tuple[Message, ...]
    system: str = ""
    tools: tuple[ToolSpec, ...] = ()
    # Tools that the provider runs itself: `builtin` (webSearch, webFetch or advisor) and its settings.
    server_tools: tuple[Json, ...] = ()
    # What was retrieved for the newest message. It goes in front of that, and is no part of the history.
    context: str = ""
    # A JSON Schema for the answer.
    output: Json | None = None

    def without_oldest(self, count: int) -> Self:
        """Without that many exchanges from the start of the conversation."""
        return replace(self, messages=tuple(one for group in exchanges(self.messages)[count:] for one in group))


@stored_as(v1="model message stop_reason usage stop_details error")
@record
class Reply:
    """The outcome of one model call. After a failure, `message` holds whatever had arrived."""

    model: str
    message: Message
    stop_reason: StopReason
    usage: Usage = field(default_factory=Usage)
    stop_details: Json | None = None
    error: Failure | None = None

    @classmethod
    def failed(cls, model: str, error: Failure) -> Self:
        return cls(model, Message("assistant"), "error", error=error)

    @classmethod
    def from_json(cls, data: Json) -> Self:
        nested: Json = {"message": Message.from_json(data["message"]), "usage": Usage.from_json(data["usage"])}
        nested["error"] = data["error"] and Failure(**data["error"])
        return cls(**data | nested)


class Model(Protocol):
    @property
    def id(self) -> str:
        """`provider:model`."""

    async def call(self, request: Request, emit: Emit) -> Reply:
        """Stream a reply through `emit`. A failure comes back in the reply; only cancellation raises."""


class PricedModel(Model, Protocol):
    # The ids of the models that may answer in its place.
    fallbacks: tuple[str, ...]

    def cost(self, usage: Usage, model: str | None = None, *, look_up: bool = True) -> float | None:
        """What these tokens would cost, for when the bill is not in. `model` names a fallback that had them.

        Without `look_up`, the price list is not loaded, so only a declared price is known.
        """

    def max_cost(self, prompt_tokens: int, completion_tokens: int | None = None) -> float:
        """The most that such a call can cost, by default with the longest reply that is asked for."""


class Attempt(Protocol):
    """A request that is with its provider, and the counts that have come back so far."""

    model: str
    usage: Usage


class Attempts(NamedTuple):
    """The tries at one call that the provider will bill although they bring no whole reply."""

    in_flight: list[Attempt]
    broken_off: list[Reply]


# A model notes its tries here, for whoever records what the call cost.
current_attempts: ContextVar[Attempts | None] = ContextVar("current_attempts", default=None)


class ModelEventEmitter:
    """Adds `model-start` and `model-end` to a call's events. The start waits for output, in case of a failover."""

    def __init__(self, model: str, emit: Emit) -> None:
        self._waiting: str | None = model
        self._emit = emit

    def emit(self, event: Event) -> None:
        if self._waiting and event.type == "failover":
            self._waiting = event.data["to"]
        elif self._waiting and event.type in ("text", "thinking"):
            self._start(self._waiting)
        self._emit(event)

    def end(self, reply: Reply) -> None:
        if self._waiting:
            self._start(reply.model)
        ending = {"model": reply.model, "stopReason": reply.stop_reason, "usage": reply.usage.to_json()}
        self._emit(Event("model-end", ending))

    def _start(self, model: str) -> None:
        self._waiting = None
        self._emit(Event("model-start", {"model": model}))
