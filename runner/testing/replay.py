"""Records the effects of one test, or plays them back. Either way, no tool changes anything."""

import json
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any, NoReturn

from runner.core.events import Emit, Event
from runner.core.messages import Attachment, Json, Message, ToolSpec
from runner.core.model import Failure, PricedModel, Reply, Request
from runner.core.secrets import redact
from runner.core.serialization import encode, stored_form
from runner.core.text import listing
from runner.core.usage import Usage
from runner.definitions.problems import Problem
from runner.engine.halt import Halt
from runner.engine.run import Run
from runner.engine.tool import Tool, ToolError, WithImages
from runner.plugin.tool_declaration import Declaration, ToolStartError
from runner.store.database import Database
from runner.store.sqlite import SqliteDatabase
from runner.testing import replies
from runner.testing.recording import Recording, digest
from runner.testing.setup import TOOLSETS_VERSION, as_written, changed_files
from runner.testing.suite import Case, Suite
from runner.tools.factory import with_limits

# Steps that may need an embedding model. Each gives its value and what it cost.
_SEARCHES, _LOOKUPS = ("retrieval", "sources"), ("grounding", "discovery", "recall")
# Steps that are harmless here, or whose effect is recorded further in. Any step that is not named fails the test.
_RUN_AGAIN = ("model", "tool", "remember", "grant", "report", "tally")
# The provider's trouble, whatever it was asked.
UNREACHABLE = ("auth", "rateLimit", "overloaded", "network")
_CUT_OFF = Failure("aborted", "This reply was cut off when it was recorded.")


class Replay:
    def __init__(self, suite: Suite, case: Case, recording: Recording, variables: Mapping[str, str] | None) -> None:
        """With `variables` it replays `recording`, and without them it adds to it."""
        self.variables, self._is_replay = variables, variables is not None
        self.store: Database = SqliteDatabase(None)
        self.secrets: Collection[str] = ()
        self.turns: list[Json] = []
        # Why the test cannot go on. A layer might take the Halt for one seat's failure, and carry on.
        self.stale: str | None = None
        self.unsafe: str | None = None
        # A model that could not be reached in this turn. A guardrail or a team may have covered for it.
        self.outage: str | None = None
        # The replay took every recorded step of this turn, and then wanted another.
        self.overran = False
        # The tools that would have run, had they had a stand-in.
        self.refused: set[str] = set()
        self._taken: set[str] = set()
        self._toolset_names: set[str] = set()
        self._suite, self._case, self._recording = suite, case, recording
        self._counts: Counter[str] = Counter()

    def begin(self, label: Json) -> None:
        recorded = self._recording.tests.get(self._case.name, [])[len(self.turns) :] if self._is_replay else []
        self.outage, self._taken = None, set()
        self.turns.append(recorded[0] if recorded else self._clean(label))

    def next_run_id(self) -> str:
        return f"{digest(self._case.name)}{len(self.turns):08}"

    async def answer(self, key: str, model: PricedModel, request: Request, emit: Emit) -> Reply:
        asked = self._clean(replies.recorded_request(request))
        if self._is_replay:
            return self._replay_answer(key, request, asked, emit)
        for part in filter(asked.get, ("prompt", "tools")):
            self._recording.texts[digest(asked[part])], asked[part] = asked[part], digest(asked[part])
        step = self.turns[-1][key] = {part: text for part, text in asked.items() if text}
        pieces: list[str] = []
        reply = None

        def listen(event: Event) -> None:
            pieces.append(event.text)
            emit(event)

        try:
            reply = await model.call(request, listen)
            if reply.error and reply.error.kind in UNREACHABLE:
                self.outage = self.outage or reply.error.message
            return reply
        finally:
            cut_off = Reply(model.id, Message("assistant", "".join(pieces)), "aborted", error=_CUT_OFF)
            step |= self._clean(replies.recorded_reply(reply or cut_off))

    def _replay_answer(self, key: str, request: Request, asked: dict[str, str], emit: Emit) -> Reply:
        step = self._recorded(key)
        before = step | {part: self._recording.texts.get(step.get(part, ""), "") for part in ("prompt", "tools")}
        files = changed_files(self._recording.setup, self._suite.agent)
        if not files and self._is_upgrade_only(request, before["tools"]):
            before["tools"] = asked["tools"]
        if difference := replies.request_difference(before, asked, f" (in {listing(files)})" if files else ""):
            self._go_stale(difference)
        reply = replies.replayed_reply(step, key)
        if reply.message.text:
            emit(Event("text", {"text": reply.message.text}))
        return reply

    def _is_upgrade_only(self, request: Request, recorded_tools: str) -> bool:
        """Whether its tools differ only in those of toolsets, which the release that recorded them showed otherwise."""
        if not self._toolset_names or self._recording.setup.get("toolsets") == TOOLSETS_VERSION:
            return False
        others = tuple(one for one in request.tools if one.name not in {*self._toolset_names, "discover_capabilities"})
        lines = self._clean(replies.recorded_request(replace(request, tools=others)))["tools"].splitlines()
        return set(lines) <= set(recorded_tools.splitlines())

    async def perform(self, key: str, effect: Callable[[], Awaitable[Any]]) -> Any:
        name = key.rpartition("/")[2].partition("#")[0]
        if name == "keep":
            return "A test saves no specialist."
        if name == "remember" and self._is_replay:
            return None, vars(Usage())
        if name == "work":
            report, usage = await effect()
            return _without_times(report), usage
        if name == "toolList":
            return await self._changed_lists(key, effect)
        if name == "sample":
            # Not left to chance, or each recording would ask for other second opinions.
            draw = int(digest(f"{self.next_run_id()}{key}"), 16) / 16**8
            return (await self._step(key, effect, lambda _: {"value": round(draw, 4)}))["value"]
        if name in _SEARCHES:
            step = await self._step(key, effect, lambda done: self._passages(done[0]) | _spent(done[1]))
            return [self._passage(one) for one in step["passages"]], vars(replies.usage_in(step))
        if name in _LOOKUPS:
            step = await self._step(key, effect, lambda done: {"value": done[0]} | _spent(done[1]))
            return step["value"], vars(replies.usage_in(step))
        if name not in _RUN_AGAIN:
            self.unsafe = f"A test cannot record or play back the step '{name}', so it was not taken."
            raise Halt("failed", Failure("test", self.unsafe))
        return await effect()

    async def _changed_lists(self, key: str, effect: Callable[[], Awaitable[Any]]) -> Any:
        """Only a change is recorded. A recording that has none goes by the lists in its setup."""
        if not self._is_replay and (changes := await effect()):
            text = json.dumps(self._clean(changes), ensure_ascii=False)
            self._recording.texts[digest(text)], self.turns[-1][key] = text, {"tools": digest(text)}
        return json.loads(self._recording.texts[self._recorded(key)["tools"]]) if key in self.turns[-1] else {}

    def _passages(self, found: list[Any]) -> Json:
        return {
            "passages": [
                {"source": source, "location": location, "version": self._version_of(source), "text": text}
                for (source, location, text), _ in found
            ]
        }

    def _passage(self, passage: Json) -> Any:
        if passage["version"] != self._version_of(passage["source"]):
            self._go_stale(f"The document {passage['source']} has changed.")
        return (passage["source"], passage["location"], passage["text"]), 1

    def _version_of(self, source: str) -> str:
        try:
            return digest((self._suite.agent.definition.root / source).read_bytes())
        except (OSError, ValueError):
            return ""

    def tools(self, entry: Declaration, build: Callable[[], list[Tool]]) -> list[Tool]:
        tools = self._listed(entry, build)
        self._toolset_names.update(tool.spec.name for tool in tools if entry.kind.is_toolset)
        return [self._made_harmless(tool, entry) for tool in tools]

    def _listed(self, entry: Declaration, build: Callable[[], list[Tool]]) -> list[Tool]:
        """Builds an entry's tools. A server's list is recorded, because a replay does not start the server."""
        if entry.kind.in_tests == "recordSchema":
            return self._with_schema(entry)
        if entry.kind.name == "command" and (entry.name in self._case.stand_ins or _unset_in(entry)):
            # It will not be started, so it need not be found.
            return [with_limits(Tool(entry.spec(), _absent), entry)]
        if entry.kind.in_tests != "recordList" or entry.listing is not None:
            return build()
        servers, name = self._recording.setup.setdefault("servers", {}), f"{entry.name} in {entry.definition.id}"
        if self._is_replay:
            return [with_limits(Tool(ToolSpec(**spec), _absent, True), entry) for spec in servers.get(name, ())]
        tools = build()
        servers[name] = json.loads(redact(encode([tool.spec for tool in tools]), entry.definition.secrets))
        return tools

    def _with_schema(self, entry: Declaration) -> list[Tool]:
        """Builds a `sql` tool. The columns that the model is shown are recorded, because a replay has no database."""
        from runner.tools import sql

        setup, name = self._recording.setup, f"{entry.name} in {entry.definition.id}"
        if not self._is_replay and not _unset_in(entry):
            # A tool that has a stand-in can do without its database even now.
            with suppress(ToolStartError) if entry.name in self._case.stand_ins else nullcontext():
                if schema := sql.read_schema(entry):
                    setup.setdefault("schemas", {})[name] = redact(schema, entry.definition.secrets)
        return [with_limits(tool, entry) for tool in sql.build(entry, setup.get("schemas", {}).get(name, ""))]

    def _made_harmless(self, tool: Tool, entry: Declaration) -> Tool:
        name, real, answers = tool.spec.name, tool.execute, self._case.stand_ins
        decisive = ((entry.kind.name,), ("fixed",))
        version = digest(encode([pair for pair in as_written(entry.written) if pair[0][:1] in decisive]))

        async def stand_in(run: Run, args: Json) -> Any:
            own = answers.get(name) or answers[entry.name]
            self._counts[name] += 1
            return _value_of(own[min(self._counts[name], len(own)) - 1])

        async def read(run: Run, args: Json) -> Any:
            async def outcome() -> Json:
                assert real is not None
                if unset := _unset_in(entry):
                    self._stop_for(unset[0], name)
                try:
                    output = await real(run, args)
                except ToolError as error:
                    return {"error": str(error)}
                if isinstance(output, WithImages):
                    return {"returns": output.value, "images": [*map(stored_form, output.images)]}
                return {"returns": output}

            step = await self._step(f"{run.path}{name}", outcome, lambda done: {"version": version} | done)
            if step["version"] != version:
                self._go_stale(f"The tool '{name}' has changed.")
            return _value_of(step)

        if answers.keys() & {name, entry.name}:
            return replace(tool, execute=stand_in, delegates=False)
        # Such a kind reads nothing but the project's own files, and by running it an edit to those is noticed.
        always_runs = entry.kind.in_tests == "run"
        if real is None or (
            always_runs and not tool.changes_world and not any(one.unresolved for one in entry.written.walk())
        ):
            return tool
        # What a person must approve is taken to change something, whatever carries it out.
        writes = tool.changes_world or (entry.settings.get("askWhen") and not always_runs)
        return replace(tool, execute=self._in_place_of_write(name) if writes else read)

    def _in_place_of_write(self, name: str) -> Callable[[Run, Json], Awaitable[Any]]:
        """What is called for a tool that changes something and has no stand-in."""

        async def refuse(run: Run, args: Json) -> Any:
            self.refused.add(name)
            self.unsafe = (
                f"'{name}' changes something, so it never runs in a test. Give it a stand-in, beside the test's name:\n"
                f"  tools: {{{name}: {{returns: Done.}}}}"
            )
            raise Halt("failed", Failure("test", self.unsafe))

        return refuse

    async def _step(self, key: str, effect: Callable[[], Awaitable[Any]], shape: Callable[[Any], Json]) -> Json:
        """Records or replays one step. A live run also goes on with the recorded form, so the two cannot differ."""
        if not self._is_replay:
            self.turns[-1][key] = self._clean(shape(await effect()))
        return self._recorded(key)

    def _recorded(self, key: str) -> Json:
        if key not in self.turns[-1]:
            steps = {name for name in self.turns[-1] if "#" in name and not name.startswith(("rule#", "traits#"))}
            self.overran = self.overran or (not self.stale and steps <= self._taken)
            self._go_stale(f"The agent now takes a step that the recording does not have ({key}).")
        self._taken.add(key)
        return dict(self.turns[-1][key])

    def _go_stale(self, why: str) -> NoReturn:
        self.stale = self.stale or why
        raise Halt("failed", Failure("test", why))

    def _stop_for(self, unset: Problem, tool: str) -> NoReturn:
        """A tool loaded without its variables, for another test's stand-in. As in an outage, nothing is recorded."""
        self.outage = f"{unset.message} '{tool}' needs it, since this test gives it no stand-in. {unset.hint}"
        raise Halt("failed", Failure("test", self.outage))

    def _clean(self, value: Any) -> Any:
        """The value without secrets or this computer's paths."""
        if isinstance(value, dict):
            return {self._clean(name): self._clean(item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._clean(item) for item in value]
        if not isinstance(value, str):
            return value
        root = self._suite.agent.definition.root
        text = redact(value, self.secrets).encode(errors="replace").decode()
        return text.replace(str(root), ".") if len(root.parts) > 2 else text


def _unset_in(entry: Declaration) -> list[Problem]:
    return [problem for item in entry.written.walk() for problem in item.unfilled]


async def _absent(run: Run, args: Json) -> Any:
    raise ToolError("The server does not run in a replay.")


def _value_of(answer: Json) -> Any:
    if "error" in answer:
        raise ToolError(answer["error"])
    if "images" in answer:
        return WithImages(answer["returns"], tuple(Attachment(**image) for image in answer["images"]))
    return answer["returns"]


def _spent(usage: Json) -> Json:
    return replies.recorded_usage(Usage.from_json(usage))


def _without_times(report: Any) -> Any:
    """Drops durations from a team's report, so that the model is sent the same in a replay."""
    if isinstance(report, dict):
        return {name: _without_times(item) for name, item in report.items() if name != "durationMs"}
    return [_without_times(item) for item in report] if isinstance(report, list) else report
