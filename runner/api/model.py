"""The model client on its own, from Python."""

import asyncio
import os
import random
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from runner.api.streams import Stream, wait_for
from runner.core.errors import InputError
from runner.core.events import Emit, Event, ignore
from runner.core.messages import Json, Message, ToolCall, ToolResult, ToolSpec, unanswered_calls, with_results
from runner.core.model import Failure, ModelEventEmitter, Reply, Request
from runner.core.network_variables import network_part
from runner.core.records import record
from runner.definitions.schema.validation import with_defaults
from runner.definitions.shape import Shape, validator_for
from runner.formats.json_schema import full_schema, with_declared_defaults
from runner.models.attachments import message_with
from runner.models.connect import ModelPlans, plan
from runner.models.consensus import Opinions, Panel, verdict
from runner.models.options import another_model, settings_from
from runner.models.setting_warnings import warnings_for
from runner.models.settings import MissingCredentials, SettingError
from runner.models.structured import read_answer

_SCHEMA = "agent.schema.json"
Conversation = str | Iterable["str | Mapping[str, Any] | Completion"]


@record
class Completion(Reply):
    # The answer as data, when `output` was given.
    parsed: Any = None

    @property
    def text(self) -> str:
        return self.message.text

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [call for call in self.message.tool_calls if not call.malformed]


class Model:
    """A model client. `settings` are an agent file's model settings. A call's failure is in its result."""

    def __init__(
        self,
        model: str | None = None,
        *,
        env: Mapping[str, str] | None = None,
        on_failover: Callable[[str, str, Json], None] | None = None,
        on_verdict: Callable[[Json], None] | None = None,
        **settings: Any,
    ) -> None:
        options = _checked(settings | ({"model": model} if model else {}))
        self._on_failover, self._on_verdict = on_failover, on_verdict
        self._retries = options["controls"]["maxValidationRetries"]
        self._verdicts: set[asyncio.Task[None]] = set()
        self._unusable: Failure | None = None
        self._panel: Panel | None = None
        self.id, self._vision = model or "", None
        try:
            plans = _plans(options, dict(os.environ) if env is None else dict(network_part(os.environ)) | dict(env))
            self._model = plans.connect(look_up_prices=True)
            self._panel = plans.panel(options) if on_verdict else None
            self.id = self._model.id
            main = plans.main
            self._vision = main.info.vision
            for note in warnings_for(main.choice, main.info, main.settings, main.protocol):
                warnings.warn(str(note), stacklevel=2)
        except SettingError as error:
            self._unusable = Failure("auth" if isinstance(error, MissingCredentials) else "invalidRequest", str(error))

    def complete(self, messages: Conversation, **request: Any) -> Completion:
        return wait_for(self.acomplete(messages, **request))

    async def acomplete(self, messages: Conversation, **request: Any) -> Completion:
        return await self._answer(_request(messages, self._vision, **request), ignore)

    def stream(self, messages: Conversation, **request: Any) -> Stream[Completion]:
        """Stream a completion. There is one `model-start` and one `model-end`, whatever happens in between."""
        prepared = _request(messages, self._vision, **request)
        return Stream(lambda emit: self._answer(prepared, emit))

    async def _answer(self, request: Request, emit: Emit) -> Completion:
        model_events = ModelEventEmitter(self.id, emit)

        def listen(event: Event) -> None:
            if event.type == "failover" and self._on_failover:
                self._on_failover(event.data["from"], event.data["to"], event.data["error"])
            if event.type != "text" or request.output is None:
                model_events.emit(event)

        reply = Reply.failed(self.id, self._unusable) if self._unusable else await self._call(request, listen)
        completion = Completion(**vars(reply))
        if request.output is not None:
            completion = await self._validated(completion, request, request.output, listen)
            if completion.text:
                model_events.emit(Event("text", {"text": completion.text}))
        model_events.end(completion)
        return completion

    async def _validated(self, reply: Completion, request: Request, schema: Json, emit: Emit) -> Completion:
        for attempt in range(self._retries + 1):
            if reply.stop_reason != "endTurn":
                return reply
            reading = read_answer(reply.text, schema)
            if not reading.problems:
                return replace(reply, parsed=with_declared_defaults(reading.value, schema))
            if attempt < self._retries:
                request = replace(request, messages=(*request.messages, reply.message, reading.request_to_repair))
                again = await self._model.call(request, emit)
                reply = replace(Completion(**vars(again)), usage=reply.usage + again.usage)
        return replace(reply, stop_reason="error", error=Failure("invalidOutput", reading.failure_message(reply.model)))

    async def _call(self, request: Request, emit: Emit) -> Reply:
        panel = self._panel
        if panel is None or random.random() >= panel.sample_rate:
            return await self._model.call(request, emit)
        opinions = Opinions(panel, [model.call(request, ignore) for model in panel.models])
        reply = None
        try:
            reply = await self._model.call(request, emit)
            return reply
        finally:
            if reply is None or reply.error:
                opinions.cancel()
            else:
                self._verdicts.add(task := asyncio.create_task(self._report(panel, reply, opinions)))
                task.add_done_callback(self._verdicts.discard)

    async def _report(self, panel: Panel, reply: Reply, opinions: Opinions) -> None:
        others = await opinions.collect(panel.wait_seconds)
        if self._on_verdict:
            self._on_verdict(dict(verdict([(reply, others)], panel.threshold)))


def _checked(settings: Json) -> Json:
    root = Shape.of_file(_SCHEMA)
    known = [
        *root.properties["fallbackProviders"].items.properties,
        "fallbackProviders",
        "consensus",
        "providers",
        "controls",
    ]
    if unknown := settings.keys() - known:
        raise TypeError(f"There is no model setting called {min(unknown)!r}. They are {', '.join(known)}.")
    if not root.quick_verdict(settings):
        for error in validator_for({"$ref": _SCHEMA}).iter_errors(settings):
            # Not jsonschema's own message, which quotes the value, and that may hold a key.
            rule = f"{error.validator}: {error.validator_value}"
            raise InputError(f"The value of {'.'.join(map(str, error.absolute_path))} breaks the rule {rule}.")
    options: Json = with_defaults(settings, root)
    return options


def _plans(options: Json, env: Mapping[str, str]) -> ModelPlans:
    main = plan(settings_from(options), env)
    fallbacks, others = (
        [plan(another_model(entry, main.settings, env), env) for entry in entries]
        for entries in (options.get("fallbackProviders", ()), options.get("consensus", {}).get("models", ()))
    )
    return ModelPlans(main, fallbacks, others, {})


def _request(
    messages: Conversation,
    vision: bool | None,
    /,
    *,
    system: str = "",
    tools: Iterable[Mapping[str, Any]] = (),
    output: Json | None = None,
    attach: Sequence[str | os.PathLike[str]] = (),
) -> Request:
    conversation: list[Message] = []
    for item in [messages] if isinstance(messages, str) else messages:
        if isinstance(item, Completion):
            conversation += [] if item.stop_reason == "refusal" else [item.message]
        elif isinstance(item, str):
            conversation.append(Message("user", item))
        elif item["role"] == "tool":
            names = {call.id: call.name for call in unanswered_calls(conversation)}
            result = ToolResult(item["tool_call_id"], names[item["tool_call_id"]], item["content"])
            conversation = with_results(conversation, [result])
        elif item["role"] == "system":
            system = f"{system}\n\n{item['content']}".strip()
        elif item["role"] in ("user", "assistant"):
            conversation.append(Message(item["role"], item["content"]))
        else:
            raise InputError(f"A message's role is system, user, assistant or tool, not {item['role']!r}.")
    if not any(message.role == "user" for message in conversation):
        raise InputError("A conversation needs a message from the user.")
    if attach:
        last = max(index for index, message in enumerate(conversation) if message.role == "user")
        conversation[last] = message_with(conversation[last].text, attach, vision=vision)
    listed = [dict(tool.get("function", tool)) for tool in tools]
    specs = [
        ToolSpec(tool["name"], tool.get("description", ""), full_schema(tool.get("parameters", {})))
        for tool in listed
        if "builtin" not in tool
    ]
    providers_own = tuple(tool for tool in listed if "builtin" in tool)
    return Request(tuple(conversation), system, tuple(specs), providers_own, output=output and full_schema(output))
