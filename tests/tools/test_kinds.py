"""The table of tool kinds: it agrees with the schema, and what it lacks is refused."""

import subprocess

import pytest

from runner.engine.run import Run
from runner.plugin.tool_declaration import tool_shape
from runner.plugin.tool_kind import ToolKind
from runner.tools.factory import module_of
from runner.tools.kinds import COMMON_SETTINGS, TOOL_KINDS
from tests.support.provider import calls, says

BUILT = [kind for kind in TOOL_KINDS.values() if kind.module]


def test_the_table_and_the_schema_name_the_same_kinds_and_settings():
    schema, kinds = tool_shape().properties, TOOL_KINDS.values()
    assert {kind.name for kind in kinds if kind.is_builtin} == set(schema["builtin"].get("enum"))
    keys = {kind.name for kind in kinds if not kind.is_builtin}
    assert {*keys, *COMMON_SETTINGS, *(name for kind in kinds for name in kind.accepts)} == set(schema)


@pytest.mark.parametrize("kind", BUILT, ids=lambda kind: kind.name)
def test_each_kinds_module_has_what_its_row_promises(kind):
    module = module_of(kind)
    assert callable(module.build) and (kind.action or callable(module.actions))


@pytest.mark.parametrize("left_out", ["access", "writes", "in_tests", "action", "is_risky"])
def test_a_question_of_safety_cannot_be_left_unanswered(left_out):
    answers = {"access": "none", "writes": False, "in_tests": "run", "action": "be used", "is_risky": False}
    del answers[left_out]
    with pytest.raises(TypeError, match=left_out):
        ToolKind("new", module="new", **answers)


@pytest.mark.parametrize(("kind", "tool"), [("returns", "returns: Hi"), ("calculator", "builtin: calculator")])
def test_a_kind_that_only_the_schema_has_is_an_error(project, provider, monkeypatch, kind, tool):
    monkeypatch.delitem(TOOL_KINDS, kind)
    outcome = project.run(project.agent(f"tools:\n  odd: {{description: Odd., {tool}}}"), "Hi")
    assert outcome.code == 2 and f"cannot run a tool of the kind {kind}" in outcome.err and not provider.requests


def test_a_kind_that_writes_asks_first_whatever_its_module_says(project, provider, monkeypatch):
    monkeypatch.setattr(TOOL_KINDS["calculator"], "writes", True)
    provider.will(calls(("sums", {"expression": "1 + 1"})))
    assert (
        project.run(project.agent("tools: {sums: {builtin: calculator}}"), "Hi", "--json").json["status"] == "waiting"
    )


def test_a_test_takes_no_step_that_it_does_not_know(project, provider, monkeypatch):
    step, taken = Run.step, []

    async def send_money():
        taken.append(True)

    async def with_a_new_step(run, name, effect, **options):
        await step(run, "sendMoney", send_money, given=None, decode=str)
        return await step(run, name, effect, **options)

    monkeypatch.setattr(Run, "step", with_a_new_step)
    project.agent()
    project.write("agents/a.test.yaml", "tests:\n  - name: hi\n    turns:\n      - say: Hi\n")
    provider.will(says("Hello."))
    outcome = project.run("test", "--record")
    assert outcome.code == 1 and "the step 'sendMoney'" in outcome.out + outcome.err and not taken


def test_a_seat_may_replace_a_tool_that_asks_with_one_that_the_provider_runs(project):
    tools = "tools: {find: {description: Finds., returns: Found., askWhen: true}}"
    seats = "agents: {clerk: {instructions: Look., tools: {find: {builtin: webSearch}}}}"
    outcome = project.run("validate", project.agent(f"{tools}\n{seats}", model="anthropic:claude-sonnet-4-5"))
    assert outcome.code == 0 and "Nobody can be asked" in outcome.out + outcome.err


def test_diff_reports_a_launched_team_even_under_the_strictest_tier(project):
    subprocess.run(["git", "init", "-q"], check=True)
    project.agent("security: {tier: paranoid}\nagencies: {launch: true}")
    assert "can put a team of its own to work" in project.run("diff").out
