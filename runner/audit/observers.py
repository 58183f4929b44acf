"""From `on`, `provenance` and `observability` to those who hear each run."""

import threading
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from runner.audit import logs
from runner.audit.checks import enabled_settings, hooks_in
from runner.audit.collector import Collector, collector_for
from runner.audit.dispatcher import DeliveryError, Dispatcher, Notices
from runner.audit.hooks import Deliver, Hook, HookSubscriber, to_command, to_function
from runner.audit.jsonl import extend_copy, without_content
from runner.audit.provenance import RunTrail
from runner.audit.spans import SpanRecorder
from runner.core.events import Emit, RunLogEntry
from runner.core.messages import Json
from runner.core.results import AgentIdentity, Result
from runner.core.secrets import redact
from runner.core.serialization import encode
from runner.core.text import shorten
from runner.definitions.files import path_from
from runner.definitions.loader import Definition
from runner.definitions.problems import DefinitionError
from runner.definitions.setting import Setting
from runner.engine.tool import ToolError
from runner.plugin.node import Node
from runner.store.database import Database
from runner.store.location import state_folder
from runner.store.trail import Trail
from runner.tools.programs import environment, find_program, folder_of

_SECONDS = 5


class Observers:
    """What one version of an agent asks for."""

    def __init__(self, root: Node, store: Database, secrets: frozenset[str]) -> None:
        definition = self.definition = root.definition
        assert root.models is not None
        self.trail, self.secrets, self.model = Trail(store), secrets, root.models.main.choice.id
        self.provenance = enabled_settings(definition.options.get("provenance"))
        self.settings: Json = dict(definition.options.get("observability", {}))
        self.otel: Json = self.settings.get("otel") or {}
        is_tracing = enabled_settings(self.otel) and definition.env.get("OTEL_SDK_DISABLED", "").lower() != "true"
        self.traces = collector_for("traces", self.otel, definition.env) if is_tracing else None
        self.hooks: dict[Hashable, dict[str, list[Hook]]] = {}
        made: dict[str, Hook] = {}
        for inner in dict.fromkeys(node.definition for node in root.walk()):
            for event, written in hooks_in(inner):
                hook = made.setdefault(encode([written.plain(), str(folder_of(written))]), _hook(written, inner))
                self.hooks.setdefault(inner, {}).setdefault(event, []).append(hook)

    def of_run(self, run_id: str, user: str, identity: AgentIdentity, emit: Emit) -> "Subscribers":
        return Subscribers(self, run_id, user, identity, Notices(emit))

    def path_at(self, *keys: str) -> Any:
        named = self.definition.written.get(*keys)
        return path_from(named.place, named.value) if named else None


class Subscribers:
    """Those who hear one run."""

    def __init__(self, observers: Observers, run_id: str, user: str, identity: AgentIdentity, notices: Notices) -> None:
        self._observers, self._run_id, self._notices = observers, run_id, notices
        settings, file = observers.settings, observers.definition.id
        self._trail = self._spans = None
        self._listeners: list[Callable[[RunLogEntry], None]] = [HookSubscriber(observers.hooks, run_id, self._notify)]
        if observers.provenance:
            header = {"runId": run_id, "agent": file, "definition": identity}
            self._trail = RunTrail(observers.trail, header, user, observers.provenance.get("record", {}))
        if settings.get("logLevel", "silent") != "silent":
            self._listeners.append(partial(logs.log, settings["logLevel"], run_id))
        if settings.get("traceEvents"):
            self._listeners.append(partial(logs.trace, run_id))
        if enabled_settings(settings.get("usageLedger")).get("path"):
            self._listeners.append(self._add_to_ledger)
        if observers.traces:
            about: Json = {"gen_ai.agent.id": file, "gen_ai.agent.version": identity["hash"]}
            about |= {"agentrun.run_id": run_id, "vcs.ref.head.revision": identity["commit"]}
            self._spans = SpanRecorder(about, observers.model, with_content=observers.otel["includeContent"])
            self._listeners.append(self._spans)

    async def reopen(self) -> None:
        if self._trail:
            await self._trail.reopen()

    async def record(self, entries: Sequence[RunLogEntry]) -> None:
        """Unlike all else here, a trail that cannot be written fails the run."""
        if self._trail:
            await self._trail.add(entries)

    def publish(self, entries: Sequence[RunLogEntry]) -> None:
        for entry in entries:
            for listener in self._listeners:
                try:
                    listener(entry)
                except OSError as error:
                    self._notify(f"{error.filename or 'The log'} could not be written: {error.strerror}.")

    async def finish(self, result: Result) -> Result:
        if not self._trail:
            return result
        self._export(self._trail.events[self._trail.earlier :])
        return replace(result, provenance_trail=self._trail.to_json())

    def close(self) -> None:
        if self._spans and (collector := self._observers.traces):
            spans = self._spans.finished(time.time())
            self._send("traces", collector, lambda otlp: otlp.spans_request(collector.resource, self._run_id, spans))
        self._notices.close()

    def _notify(self, message: str) -> None:
        self._notices.give(shorten(redact(message, self._observers.secrets), 500))

    def _add_to_ledger(self, entry: RunLogEntry) -> None:
        if entry.usage:
            line = logs.ledger_line(entry, self._run_id, self._observers.definition.id)
            logs.append_lines(self._observers.path_at("observability", "usageLedger", "path"), [line])

    def _export(self, events: list[Json]) -> None:
        observers = self._observers
        definition, export = observers.definition, observers.provenance.get("export")
        with_content = observers.provenance["includeContent"]
        if export == "jsonl":
            path = observers.path_at("provenance", "path")
            path = path or state_folder(definition.root, definition.env) / "audit.jsonl"
            copy = partial(extend_copy, observers.trail, path, definition.id if with_content else None)
            Dispatcher(f"Copying the audit trail to {path.name}", _SECONDS, self._notify).send(copy)
        elif export == "otlp" and (collector := collector_for("logs", observers.otel, definition.env)):
            sent = events if with_content else [without_content(event) for event in events]
            self._send("the audit trail", collector, lambda otlp: otlp.trail_request(collector.resource, sent))

    def _send(self, what: str, collector: Collector, body: Callable[[Any], bytes]) -> None:
        async def deliver() -> None:
            from runner.audit import otlp

            await _post(collector.url, collector.headers, body(otlp))

        Dispatcher(f"Sending {what} to the collector", _SECONDS, self._notify).send(deliver)


def _hook(written: Setting, definition: Definition) -> Hook:
    settings, place = written.plain(), written.key_place
    deliver: Deliver
    if "webhook" in settings:
        headers = {name.lower(): value for name, value in settings.get("headers", {}).items()}
        deliver = partial(_to_webhook, settings["webhook"], headers)
    elif "command" in settings:
        command, env = written.entries["command"], settings.get("env", {})
        program, *arguments = settings["command"]
        arguments = [find_program(command, env) or program, *arguments]
        deliver = partial(to_command, arguments, folder_of(command), environment(env))
    else:
        deliver = _python_hook(written.entries["python"], definition)
    seconds = settings.get("timeoutMs", _SECONDS * 1000) / 1000
    return Hook(f"The hook at {place.source.path.name}:{place.line}", deliver, seconds)


async def _to_webhook(url: str, headers: Json, event: str) -> None:
    await _post(url, {"content-type": "application/json"} | headers, event.encode())


async def _post(url: str, headers: Mapping[str, str], body: bytes) -> None:
    import httpx

    from runner.net.client import client_for

    try:
        async with client_for(url) as client, client.stream("POST", url, content=body, headers=headers) as response:
            if not response.is_success:
                raise DeliveryError(f"it answered with status {response.status_code}")
    except httpx.TransportError:
        raise DeliveryError("it could not be reached") from None


def _python_hook(setting: Setting, definition: Definition) -> Deliver:
    """The file is run at the first event, so that one which is slow or broken harms no run."""
    from runner.tools.python import load_function
    from runner.tools.stdout import prints_to_standard_error

    function, loading = cache(partial(load_function, setting, definition)), threading.Lock()

    def call(event: str) -> None:
        try:
            with loading:
                loaded = function()
        except DefinitionError as error:
            raise ToolError(f"{error.problems[0].message} {error.problems[0].hint}") from None
        with prints_to_standard_error():
            to_function(loaded, event)

    async def deliver(event: str) -> None:
        from runner.tools.functions import in_thread

        try:
            await in_thread(partial(call, event))
        except ToolError as error:
            raise DeliveryError(str(error)) from None

    return deliver
