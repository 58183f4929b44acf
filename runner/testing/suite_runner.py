"""Run a file's tests: from its recording, or with the real model."""

import datetime
from collections.abc import AsyncGenerator, AsyncIterator, Sequence

from runner.build.checker import check
from runner.core.events import Emit, ignore
from runner.core.first_release import as_first_release
from runner.core.messages import Json
from runner.definitions.files import Files
from runner.definitions.problems import Problem
from runner.plugin.overrides import Overrides
from runner.store.location import open_store
from runner.store.usage import paid_in_test
from runner.testing import setup
from runner.testing.case_runner import CaseRunner, Outcome
from runner.testing.optional_variables import optional_variables
from runner.testing.recording import Recording, StaleRecording, recording_path
from runner.testing.replay import Replay
from runner.testing.suite import Case, Suite
from runner.tools.kinds import declarations

_NOT_RECORDED = "This test has not been recorded yet."


async def replay(suite: Suite, cases: Sequence[Case], emit: Emit) -> AsyncIterator[Outcome]:
    recording, trouble = Recording(), None
    try:
        recording = Recording.read(recording_path(suite.path))
        if recording.tests:
            setup.require_same_settings(recording.setup, suite.agent)
    except StaleRecording as error:
        trouble = str(error)
    made_with = recording.setup
    for case in cases:
        if case.name not in recording.tests and not suite.agent.all_plans and not _needs_tool_lists(suite):
            yield await _run_unrecorded(suite, case, emit)
            continue
        why = trouble or (_NOT_RECORDED if case.name not in recording.tests else None)
        if not why and made_with.get("judgeModel") != case.get("judgeModel"):
            why = "'judgeModel' has changed."
        try:
            if not why:
                yield await replay_case(suite, case, recording, emit)
        except (KeyError, TypeError):
            why = "The recording is damaged, perhaps by an edit."
        if why:
            first, _, rest = why.partition("\n")
            yield Outcome(case.name, "stale", [Problem(case.written.nearest("name").place, first, rest)])


def _needs_tool_lists(suite: Suite) -> bool:
    return any(
        tool.kind.in_tests == "recordList" for node in suite.agent.walk() for tool in declarations(node.definition)
    )


async def _run_unrecorded(suite: Suite, case: Case, emit: Emit) -> Outcome:
    """A team with no model needs a recording only for what it reads from outside."""
    doubles = Replay(suite, case, Recording(), {})
    outcome = await CaseRunner(suite, case, doubles, datetime.date.today().isoformat(), None, emit).run()
    if outcome.status == "stale":
        hint = "It reads something from outside, or has a 'rule' to judge. Record it, or give the tool a stand-in."
        outcome.problems = [Problem(case.written.nearest("name").place, _NOT_RECORDED, hint)]
    return outcome


async def replay_case(suite: Suite, case: Case, recording: Recording, emit: Emit) -> Outcome:
    async def run(emit: Emit) -> Outcome:
        made_with = recording.setup
        doubles = Replay(suite, case, recording, setup.variables_for_replay(made_with))
        return await CaseRunner(suite, case, doubles, made_with["today"], made_with.get("model"), emit).run()

    if (outcome := await run(emit)).status != "stale":
        return outcome
    # An upgrade alone must not make it stale.
    with as_first_release():
        return as_recorded if (as_recorded := await run(ignore)).status != "stale" else outcome


def differing_variables(suite: Suite) -> list[str]:
    """The variables whose value here is not the recorded one, which is what a replay uses."""
    try:
        recorded = Recording.read(recording_path(suite.path)).setup.get("variables", {})
    except StaleRecording:
        return []
    env = suite.agent.definition.env
    return [name for name in recorded if env.get(name) and name != "AGENTRUN_MODEL" and env[name] != recorded[name]]


async def _ask_for_real(
    suite: Suite, case: Case, doubles: Replay, today: str, model: str | None, emit: Emit
) -> Outcome:
    """Runs a test on the real model, and adds what that cost to the project's ledger."""
    try:
        return await CaseRunner(suite, case, doubles, today, model, emit).run()
    finally:
        if paid := await paid_in_test(doubles.store):
            definition = suite.agent.definition
            await open_store(definition.root, definition.env).write(*paid)


async def run_live(suite: Suite, cases: Sequence[Case], model: str | None, emit: Emit) -> AsyncIterator[Outcome]:
    for case in cases:
        doubles = Replay(suite, case, Recording(), None)
        yield await _ask_for_real(suite, case, doubles, datetime.date.today().isoformat(), model, emit)


def recordings_to_extend(suite: Suite, case: Case, model: str | None) -> tuple[Recording, Recording]:
    """The recording on the disk, and one for the agent as it is now, with those tests that still fit it."""
    try:
        old = Recording.read(recording_path(suite.path))
    except StaleRecording:
        old = Recording()
    files = Files()
    files.optional_variables = optional_variables(suite.agent, suite.cases)
    agent = check(suite.agent.definition.path, files, Overrides(model, case.get("vars", {})), to_run=True).root
    # Keeping the date keeps a prompt that holds it out of the diff.
    made_with = setup.setup_of(agent, old.setup.get("today") or datetime.date.today().isoformat(), model)
    made_with |= {"judgeModel": judge} if (judge := case.get("judgeModel")) else {}
    is_alike = all(
        old.setup.get(name) == made_with.get(name) for name in ("model", "variables", "settings", "judgeModel")
    )
    return old, Recording(made_with, old.tests if is_alike else {}, old.texts)


async def record(suite: Suite, cases: Sequence[Case], model: str | None, emit: Emit) -> AsyncGenerator[Outcome, None]:
    """Runs the tests on the real model. Each is saved as it ends, so that an interruption wastes nothing."""
    path = recording_path(suite.path)
    old, new = recordings_to_extend(suite, cases[0], model)
    for case in cases:
        doubles = Replay(suite, case, new, None)
        outcome = await _ask_for_real(suite, case, doubles, new.setup["today"], model, emit)
        if outcome.status != "error":
            earlier: list[Json] = [*old.tests.get(case.name, ()), *[{}] * len(doubles.turns)]
            # Seats that work at once may start in another order each time.
            turns = [
                was | now if was.keys() == now.keys() else now for now, was in zip(doubles.turns, earlier, strict=False)
            ]
            tests = new.tests | {case.name: turns}
            new.tests = {one.name: tests[one.name] for one in suite.cases if one.name in tests}
            new.write(path)
        yield outcome
