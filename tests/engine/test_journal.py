"""Running again from the top repeats nothing that was finished."""

import asyncio
import datetime

import pytest

from runner.build.compiled_agent import build
from runner.core.events import ignore
from runner.core.messages import Message, ToolResult, ToolSpec
from runner.definitions.files import Files
from runner.engine.halt import UnknownOutcome
from runner.engine.layers import Layer
from runner.engine.loop import Loop
from runner.engine.run import Run
from runner.engine.tool import Tool
from runner.models.connect import plan
from runner.models.settings import Settings
from runner.plugin.overrides import Overrides
from runner.store.journal import StoredJournal
from runner.store.sqlite import SqliteDatabase
from tests.support.provider import calls, fails, says


@pytest.fixture
def attempt(tmp_path):
    """Each use is a new attempt at the same run."""

    async def go(work):
        journal = StoredJournal(SqliteDatabase(tmp_path / "state"), "run", ())
        await journal.reopen()
        return await work(Run("run", journal, ignore, datetime.datetime(2030, 1, 1)))

    return lambda work: asyncio.run(go(work))


def test_only_the_call_that_failed_is_made_again(project, provider, attempt):
    path = project.root / project.agent("tools: {look: {description: Look., returns: found}}")
    agent = build(path, Files(), Overrides()).runnable
    provider.will(calls(("look", {})), fails(400), says("Done."))
    first, second, third = (attempt(lambda run: agent.run(run, [Message("user", "Go")])) for _ in range(3))
    assert (first.status, second.text, len(provider.requests)) == ("failed", "Done.", 3)
    assert third == second


def test_steps_are_found_by_path_whatever_order_they_finish_in(attempt):
    def work(delays, suffix):
        async def seat(run, name, delay):
            await asyncio.sleep(delay)
            return await run.step("model", lambda: asyncio.sleep(0, name + suffix), given=None, decode=str)

        async def both(run):
            return await asyncio.gather(*(seat(run.branch("seat"), n, d) for n, d in zip("ab", delays, strict=True)))

        return both

    assert attempt(work((0.02, 0), "1")) == attempt(work((0, 0.02), "2")) == ["a1", "b1"]


def test_a_step_with_other_input_is_done_afresh(attempt):
    def work(given):
        return lambda run: run.step("model", lambda: asyncio.sleep(0, given), given=given, decode=str)

    assert [attempt(work(given)) for given in "ab"] == ["a", "b"]


def test_a_write_that_never_finished_is_not_repeated(attempt):
    writes = []

    async def write():
        writes.append(1)
        raise ConnectionError

    for error in (ConnectionError, UnknownOutcome):
        with pytest.raises(error):
            attempt(lambda run: run.step("tool", write, given=None, decode=str, changes_world=True))
    assert writes == [1]


def test_layers_wrap_the_turn_the_model_and_the_tools_outermost_first(provider, attempt):
    seen = []

    class Noting(Layer):
        def __init__(self, name):
            self.name = name

        async def turn(self, run, messages, proceed):
            seen.append(f"{self.name} turn")
            return await proceed(run, messages)

        async def model(self, run, request, proceed):
            seen.append(f"{self.name} model")
            return await proceed(run, request)

        async def tool(self, run, call, proceed):
            return ToolResult.error(call, f"{self.name} says no")

    settings = Settings(model="openai-compatible:test", base_url=provider.url)
    loop = Loop(
        plan(settings, {}).connect(look_up_prices=False),
        lambda run: "",
        [Tool(ToolSpec("any", "", {}))],
        5,
        [Noting("a"), Noting("b")],
    )
    provider.will(calls(("any", {})))
    result = attempt(lambda run: loop.run(run, [Message("user", "Go")]))
    assert seen == ["a turn", "b turn", *["a model", "b model"] * 2]
    assert result.tool_calls[0]["error"] == "a says no"
