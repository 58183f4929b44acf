"""Routes to list, run, record, keep and remove an agent's tests."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import aclosing
from typing import Any

from runner.core.events import ignore
from runner.core.messages import Json
from runner.core.text import count
from runner.core.usage import Usage
from runner.definitions.problems import Problem
from runner.server.auth import HttpError
from runner.server.endpoints import RouteCall, field, invalid, refuse_unknown_fields
from runner.server.studio.chosen_model import require_chosen_model
from runner.server.studio.draft import Draft
from runner.server.studio.history.commits import commit_options
from runner.server.studio.trial.drafts import problems_refused, sound_draft
from runner.server.studio.trial.keeping import candidate_of, verified_text
from runner.server.studio.trial.recording_budget import why_over_budget
from runner.server.studio.trial.suite_file import SuiteFile
from runner.server.studio.trial.trials import trials_of
from runner.store.conversations import StoredExchanges
from runner.testing import replies, suite_runner
from runner.testing.case_runner import Outcome
from runner.testing.journal_recorder import PastTurn, past_turn
from runner.testing.recording import Recording
from runner.testing.suite import Case, Suite

_CHECKS = ("calls", "asksApproval", "contains", "notContains", "sources", "guardrail")


async def _with_tests(draft: Draft, work: Callable[[SuiteFile], Coroutine[Any, Any, Json]]) -> Json:
    """Tests read files and build agents as they go, so they get a thread with a loop of its own."""
    with problems_refused(draft, "The tests have a problem."):
        return await asyncio.to_thread(lambda: asyncio.run(work(SuiteFile(draft))))


def _chosen(file: SuiteFile, names: list[Any] | None) -> tuple[Suite, list[Case]]:
    suite = file.suite() if file.text else None
    if not suite or not all(name in [case.name for case in suite.cases] for name in names or ()):
        raise HttpError(404, "not_found", "There is no such test. Someone may have removed it.")
    return suite, [case for case in suite.cases if not names or case.name in names]


def _recorded_steps(case: Case, recording: Recording) -> list[list[Json]]:
    return [[step for step in turn.values() if isinstance(step, dict)] for turn in recording.tests.get(case.name, ())]


def _recorded_usage(case: Case, recording: Recording) -> Usage:
    return sum((replies.usage_in(step) for steps in _recorded_steps(case, recording) for step in steps), Usage())


def _described(draft: Draft, case: Case, recording: Recording) -> Json:
    """A test with the model's recorded answer in each turn, and what recording it cost."""
    recorded, usage = _recorded_steps(case, recording), _recorded_usage(case, recording)
    answers = [next((step["says"] for step in reversed(steps) if step.get("says")), "") for steps in recorded]
    turns = [
        turn.plain() | {"answer": answer}
        for turn, answer in zip(case.turns, [*answers, *[""] * len(case.turns)], strict=False)
    ]
    return {"name": case.name, "turns": _redacted(draft, turns), "usage": usage.to_json() if recorded else None}


def _redacted(draft: Draft, value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _redacted(draft, item) for name, item in value.items()}
    if isinstance(value, list):
        return [_redacted(draft, item) for item in value]
    return draft.masker.redact(value) if isinstance(value, str) else value


def _difference(case: Case, problem: Problem) -> Json:
    """A problem with the turn and the check that it is about, if it is about one."""
    shown = {"happened": problem.message, "detail": problem.hint}
    for number, turn in enumerate(case.turns):
        for name, check in turn.entries_at("expect").items():
            if check.key_place == problem.place:
                return shown | {"turn": number, "expected": {name: check.plain()}}
    return shown


def _result(draft: Draft, case: Case, outcome: Outcome, recording: Recording) -> Json:
    differences = _redacted(draft, [_difference(case, problem) for problem in outcome.problems])
    return _described(draft, case, recording) | {"status": outcome.status, "differences": differences}


async def tests(call: RouteCall) -> Json:
    draft = await sound_draft(call, {})

    async def work(file: SuiteFile) -> Json:
        recording = file.recording()
        return {"tests": [_described(draft, case, recording) for case in (file.suite().cases if file.text else ())]}

    return await _with_tests(draft, work)


async def run(call: RouteCall) -> Json:
    """Replays the tests in `names`, or all, on `draft` or else on the saved agent. It costs nothing."""
    body = await call.json()
    refuse_unknown_fields(body, "draft", "names")
    draft, names = await sound_draft(call, body), field(body, "names", list, None)

    async def work(file: SuiteFile) -> Json:
        (suite, cases), recording = _chosen(file, names), file.recording()
        outcomes = [one async for one in suite_runner.replay(suite, cases, ignore)]
        return {"tests": [_result(draft, *pair, recording) for pair in zip(cases, outcomes, strict=True)]}

    return await _with_tests(draft, work)


async def record(call: RouteCall) -> Json:
    """Asks the real model again for the tests in `names`, on the saved agent."""
    body = await call.json()
    refuse_unknown_fields(body, "names", "commit")
    draft, names = await sound_draft(call, {}), field(body, "names", list)
    require_chosen_model((await call.agent()).compiled.root, draft.overrides)
    options = commit_options(call.principal, body)

    async def work(file: SuiteFile) -> Json:
        file.refuse_read_only()
        suite, cases = _chosen(file, names)
        old, why = file.recording(), ""
        outcomes: list[Outcome] = []
        async with aclosing(suite_runner.record(suite, cases, draft.overrides.model, ignore)) as recorded:
            for case in cases:
                if why := await why_over_budget(suite.agent, _recorded_usage(case, old).cost_usd or 0):
                    break
                outcomes.append(await anext(recorded))
        if outcomes:
            what = f'the test "{cases[0].name}"' if len(outcomes) == 1 else count(len(outcomes), "test")
            commit, recording = file.commit(f"Record {what} of {draft.path.stem} again", options), file.recording()
        if why:
            done = f"Only {len(outcomes)} of {len(cases)} tests could be" if outcomes else "Nothing was"
            raise HttpError(409, "limit_reached", f"{done} recorded, because {why}.")
        results = [_result(draft, *pair, recording) for pair in zip(cases, outcomes, strict=True)]
        return {"tests": results, "usage": sum((one.usage for one in outcomes), Usage()).to_json(), "commit": commit}

    with call.context.host.run_slot(call.admission):
        return await _with_tests(draft, work)


async def remove(call: RouteCall) -> Json:
    body = await call.json()
    refuse_unknown_fields(body, "name", "commit")
    draft, name, options = await sound_draft(call, {}), field(body, "name", str), commit_options(call.principal, body)

    async def work(file: SuiteFile) -> Json:
        (suite, _), recording = _chosen(file, [name]), file.recording()
        text = file.without_test([case.name for case in suite.cases].index(name))
        changed = recording if recording.tests.pop(name, None) is not None else None
        return {"commit": file.save(text, changed, f'Remove the test "{name}" of {draft.path.stem}', options)}

    return await _with_tests(draft, work)


async def _conversation(call: RouteCall, body: Json) -> list[PastTurn]:
    """The caller's own `trial`, or their `session` in the chat."""
    if name := field(body, "trial", str, ""):
        trial = trials_of(call).get(call, name)
        # An answer is on the screen a moment before its run has ended.
        async with trial.lock:
            turns = [await past_turn(trial.store, run_id, said) for run_id, said in list(trial.messages.items())]
    else:
        compiled = (await call.agent()).compiled
        exchanges = StoredExchanges(compiled.store, compiled.definition.id, call.principal, field(body, "session", str))
        turns = [
            await past_turn(compiled.store, one.run_id) for one in await exchanges.transcript() if one.kind == "turn"
        ]
    if not turns:
        raise invalid("Nothing has been said in this conversation yet.")
    return turns


async def preview(call: RouteCall) -> Json:
    """The test that a conversation would make, with the checks to choose from. Nothing is written."""
    body = await call.json()
    refuse_unknown_fields(body, "trial", "session")
    draft, conversation = await sound_draft(call, {}), await _conversation(call, body)
    saved = (await call.agent()).compiled

    async def work(file: SuiteFile) -> Json:
        candidate = await candidate_of(draft, saved, file, conversation, "")
        shown = {"name": candidate.test["name"], "turns": candidate.offers, "displaced": candidate.displaced}
        return shown | {"standIns": list(candidate.test.get("tools", ()))}

    return await _with_tests(draft, work)


async def keep(call: RouteCall) -> Json:
    """`expect` has the checks for each turn of the preview. Without it, all that were offered are kept."""
    body = await call.json()
    refuse_unknown_fields(body, "trial", "session", "name", "expect", "commit")
    name, chosen = " ".join(field(body, "name", str, "").split()), field(body, "expect", list, None)
    for checks in chosen or ():
        if not isinstance(checks, dict):
            raise invalid("'expect' must have an object for each turn.")
        refuse_unknown_fields(checks, *_CHECKS)
    draft, conversation = await sound_draft(call, {}), await _conversation(call, body)
    saved = (await call.agent()).compiled
    options = commit_options(call.principal, body)

    async def work(file: SuiteFile) -> Json:
        candidate = await candidate_of(draft, saved, file, conversation, name)
        if chosen is not None and len(chosen) != len(candidate.turns):
            raise HttpError(409, "conflict", "The conversation has gone on meanwhile. Close this, and keep it again.")
        text = await verified_text(file, candidate, chosen or [offer["expect"] for offer in candidate.offers])
        kept = candidate.test["name"]
        commit = file.save(text, candidate.recording, f'Add the test "{kept}" to {draft.path.stem}', options)
        return {"name": kept, "commit": commit}

    return await _with_tests(draft, work)
