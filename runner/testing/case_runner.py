"""CaseRunner, which plays one test's conversation and checks what it expects."""

import datetime
import time
from dataclasses import dataclass, field
from typing import Literal

from runner.core.errors import InputError
from runner.core.events import Emit, Event
from runner.core.messages import Json, Message
from runner.core.model import PricedModel
from runner.core.principal import LOCAL_OWNER, Principal
from runner.core.results import Result
from runner.core.secrets import redact
from runner.core.text import listing, shorten
from runner.core.usage import Usage
from runner.definitions.files import path_from
from runner.definitions.problems import DefinitionError, Problem
from runner.definitions.setting import Setting
from runner.engine.halt import Halt
from runner.engine.run import Run
from runner.models.attachments import message_with
from runner.models.settings import SettingError
from runner.personality.interview import Interview
from runner.plugin.overrides import Overrides
from runner.plugin.unsaved_files import UnsavedFiles
from runner.runtime import run_lookup
from runner.runtime.host import AgentHost
from runner.runtime.live_agent import LiveAgent
from runner.runtime.run_log import ledger_for
from runner.safety.judge import NoVerdict, judge
from runner.store.journal import StoredJournal
from runner.testing.event_turns import event_input
from runner.testing.expectations import TurnResult, missing_safeguards, name_of, unmet_expectations
from runner.testing.optional_variables import optional_variables
from runner.testing.replay import UNREACHABLE, Replay
from runner.testing.suite import ACTIONS, Case, Suite, as_list, is_decision, unknown_names
from runner.testing.traits import unmet_traits

_JUDGE = "You check the last answer of an assistant. Say whether it keeps to this rule:\n\n{rule}"
_VERDICT = {"reason": {"type": "string"}, "keepsToTheRule": {"type": "boolean"}}
# The provider's trouble says nothing about the agent, so it is not worth recording.
_OUTAGES = (*UNREACHABLE, "invalidRequest", "unknown")


@dataclass
class Outcome:
    name: str
    status: Literal["passed", "failed", "stale", "error"] = "passed"
    problems: list[Problem] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0.0


class CaseRunner:
    def __init__(self, suite: Suite, case: Case, replay: Replay, today: str, model: str | None, emit: Emit) -> None:
        """Build the agent with the test's doubles. Raises DefinitionError."""
        self._case, self._replay, self._emit = case, replay, emit
        self._noon = datetime.datetime.fromisoformat(case.get("today", today)).replace(hour=12, tzinfo=datetime.UTC)
        overrides = Overrides(model, case.get("vars", {}), clock=self._clock, doubles=replay)
        self._agent = self._load(suite, overrides)
        replay.secrets = self._agent.compiled.secrets
        self._host, self._principal = AgentHost(), LOCAL_OWNER.named(case.get("user"))
        self._conversation = self._host.conversation(self._agent, self._principal)
        self._transcript: list[Json] = []
        self._conversation_start = 0
        self._usage: dict[str, Usage] = {}
        self._outcome = Outcome(case.name)
        self._is_loosened = False

    def _load(self, suite: Suite, overrides: Overrides) -> LiveAgent:
        files = UnsavedFiles(suite.unsaved, self._replay.variables)
        files.optional_variables = optional_variables(suite.agent, suite.cases)
        agent = LiveAgent(suite.agent.definition.path, overrides, files)
        compiled = agent.compiled
        if problems := list(unknown_names(self._case, suite.agent, compiled.offered_tools, compiled.may_gain_tools)):
            raise DefinitionError(problems)
        return agent

    def _clock(self) -> datetime.datetime:
        return self._noon + datetime.timedelta(minutes=len(self._replay.turns))

    async def run(self) -> Outcome:
        outcome, turns, began = self._outcome, self._case.turns, time.monotonic()
        for turn, following in zip(turns, [*turns[1:], None], strict=False):
            await self._take(turn, is_decided_next=is_decision(following))
            if not self._goes_on(turn):
                break
            if (traits := turn.get("expect", "traits")) and not await self._has_traits(traits):
                break
        if (traits := self._case.written.get("traits")) and not outcome.problems:
            self._replay.begin({"traits": list(traits.entries)})
            await self._has_traits(traits)
        outcome.usage, outcome.seconds = sum(self._usage.values(), Usage()), time.monotonic() - began
        return outcome

    def _goes_on(self, checked: Setting) -> bool:
        """Sets the status after a step of the test."""
        outcome = self._outcome
        if (self._replay.stale or self._replay.unsafe) and not self._is_loosened:
            first, _, rest = (self._replay.stale or self._replay.unsafe or "").partition("\n")
            outcome.status = "stale" if self._replay.stale else "failed"
            outcome.problems = [Problem(checked.place, first, rest)]
        if outcome.problems and outcome.status == "passed":
            outcome.status = "failed"
        return not outcome.problems

    async def _take(self, turn: Setting, *, is_decided_next: bool) -> None:
        settings, problems = turn.plain(), self._outcome.problems
        self._replay.begin({name: settings[name] for name in ACTIONS if name in settings})
        events: list[Event] = []

        def listen(event: Event) -> None:
            events.append(event)
            self._emit(event)

        try:
            result = await (self._decide(settings, listen) if is_decision(turn) else self._say(turn, listen))
        except InputError as error:
            problems.append(Problem(turn.place, str(error)))
            return
        # A resumed run counts its earlier steps again.
        self._usage[result.run_id] = result.usage
        happened, expect = TurnResult(result, events), settings.get("expect", {})
        self._transcript += [{"assistant": happened.text}] if happened.text else []
        outage = result.error.message if result.error and result.error.kind in _OUTAGES else self._replay.outage
        found = list(unmet_expectations(expect, happened, is_decided_next=is_decided_next))
        if self._replay.overran or (self._replay.unsafe and self._replay.variables is not None):
            # A lost safeguard is the news. Recording again, or a stand-in, would not bring it back.
            found = list(missing_safeguards(expect, happened, self._replay.refused))
            self._is_loosened = bool(found)
        elif not (self._replay.stale or self._replay.unsafe or outage):
            found += [("rule", why) for why in await self._broken(as_list(expect.get("rule", [])), happened)]
        if (outage := outage or self._replay.outage) and expect.get("status") != "failed":
            self._outcome.status = "error"
            problems.append(Problem(turn.place, redact(outage, self._replay.secrets)))
            return
        for number, (name, why) in enumerate(found, 1):
            hint = f"The answer was: {shorten(happened.text, 600)}" * (number == len(found) and bool(result.text))
            hidden = (redact(text, self._replay.secrets) for text in (why, hint))
            problems.append(Problem(turn.nearest("expect", name).key_place, next(hidden), next(hidden)))

    async def _say(self, turn: Setting, emit: Emit) -> Result:
        settings = turn.plain()
        if "event" in settings:
            return await self._trigger(turn, emit)
        if settings.get("newConversation"):
            self._conversation = self._host.conversation(self._agent, self._principal)
            self._conversation_start = len(self._transcript)
        self._transcript.append({"person": settings["say"]})
        files = [path_from(turn.place, name) for name in as_list(settings.get("attach", []))]
        message = message_with(settings["say"], files, vision=self._agent.compiled.model.info.vision)
        return await self._host.send(self._conversation, message, emit)

    async def _trigger(self, turn: Setting, emit: Emit) -> Result:
        """As in a server, each event's run starts afresh and is for nobody."""
        compiled = self._agent.compiled
        self._conversation = self._host.conversation(self._agent, Principal("schedule", ("chat",)))
        self._conversation_start = len(self._transcript)
        if not (given := await event_input(turn, compiled, self._noon.date())):
            self._conversation.last_result = Result("completed", "", "endTurn", "", self._replay.next_run_id(), Usage())
            return self._conversation.last_result
        self._transcript.append({"person": given[0].text})
        return await self._host.send(self._conversation, given[0], emit, {"event": given[1]})

    async def _decide(self, settings: Json, emit: Emit) -> Result:
        result, approves = self._conversation.last_result, "approve" in settings
        assert result is not None, "a test starts with a message"
        wanted = settings["approve" if approves else "reject"]
        requests = [request for request in result.approvals if wanted in (True, name_of(request))]
        if not requests:
            if not result.approvals:
                raise InputError("Nothing is waiting for approval, so there is nothing to decide.")
            raise InputError(
                f"What is waiting for approval is {listing(map(name_of, result.approvals))}, not {wanted}."
            )
        for request in requests:
            approval = await run_lookup.find_undecided(self._replay.store, request["id"])
            decided = run_lookup.decision_on(
                approval.request, approves, settings.get("reason", ""), settings.get("with")
            )
            result = await self._host.decide(self._principal, self._conversation, approval, decided, emit)
        return result

    async def _broken(self, rules: list[str], happened: TurnResult) -> list[str]:
        broken, run = [], self._side_run(f"{happened.result.run_id}-{len(self._replay.turns)}")
        calls = [{name: value for name, value in call.items() if name != "id"} for call in happened.calls]
        subject = {"conversation": self._transcript, **({"toolCalls": calls} if calls else {})}
        for rule in rules:
            try:
                verdict = await judge(run.branch("rule"), self._judge(), _JUDGE.format(rule=rule), subject, _VERDICT)
                broken += [] if verdict["keepsToTheRule"] else [f"'{rule}' is not kept. {verdict['reason']}"]
            except NoVerdict as error:
                broken.append(f"'{rule}' could not be judged. {error}")
            except Halt:
                break
        await self._count(run)
        return broken

    async def _has_traits(self, traits: Setting) -> bool:
        agent, run = self._agent.compiled, self._side_run(f"{self._replay.next_run_id()}-traits")
        assert agent.root.models
        is_replay = self._replay.variables is not None
        model = agent.model.unconnected() if is_replay else agent.root.models.connect(look_up_prices=True)
        system = agent.definition.prompt.without_tools().render(
            self._case.get("vars", {}), self._principal.stored_user, self._noon.date()
        )
        said = (pair for entry in self._transcript[self._conversation_start :] for pair in entry.items())
        history = tuple(Message("user" if who == "person" else "assistant", text) for who, text in said)
        interview = Interview(run.branch("traits"), model, self._judge(), system, history)
        try:
            self._outcome.problems += [
                Problem(traits.key_place, why) for why in await unmet_traits(traits.plain(), interview)
            ]
        except Halt as halt:
            assert halt.failure
            self._outcome.status = "error"
            self._outcome.problems.append(Problem(traits.key_place, redact(halt.failure.message, self._replay.secrets)))
        await self._count(run)
        return self._goes_on(traits)

    def _side_run(self, run_id: str) -> Run:
        """For the calls that a check makes, which are recorded like the agent's."""
        journal = StoredJournal(self._replay.store, run_id, ())
        ledger = ledger_for(self._agent.compiled.definition, self._replay.store, self._principal.stored_user)
        return Run(run_id, journal, self._emit, self._clock(), ledger=ledger, interceptor=self._replay)

    async def _count(self, run: Run) -> None:
        assert run.ledger
        await run.ledger.flush()
        self._usage[run.id] = run.state.usage

    def _judge(self) -> PricedModel:
        chosen, name = self._agent.compiled.model, self._case.get("judgeModel")
        if self._replay.variables is not None:
            return chosen.unconnected()
        try:
            chosen = chosen.switched_to(name) if name else chosen
            return chosen.connect(look_up_prices=True)
        except SettingError as error:
            place = self._case.written.nearest("judgeModel").place
            raise DefinitionError([Problem(place, error.message, error.hint)]) from None
