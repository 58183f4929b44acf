"""Tools that call a Python function."""

import json

import pytest

import runner
from runner.tools.python import from_callables
from tests.support.provider import calls, says
from tests.tools.support import complaint, offered, told

DUE = '''
import datetime
print("loading")

def due(day: datetime.date, idempotency_key, days: int = 2):
    """When it is due.

    Args:
        day: The day of the order.
    """
    print("working")
    return {"due": day + datetime.timedelta(days), "key": len(idempotency_key), "tags": {"a"}}
'''


def agent(project, code, target="tools.py:due", more=""):
    project.write("agents/tools.py", code)
    return project.agent(f"tools:\n  due:\n    python: {target}\n    readOnly: true\n    {more}")


def test_the_function_describes_itself_and_its_prints_stay_out_of_the_answer(project):
    result = told(project, agent(project, DUE), "due", day="2026-05-01")
    assert json.loads(result) == {"due": "2026-05-03", "key": 32, "tags": ["a"]}
    spec = offered(project)["due"]
    assert spec["description"] == "When it is due."
    assert list(spec["parameters"]["properties"]) == ["day", "days"] and spec["parameters"]["required"] == ["day"]
    assert spec["parameters"]["properties"]["day"]["description"] == "The day of the order."


@pytest.mark.parametrize(
    ("code", "heard"),
    [
        ("async def due():\n  print('x')\n  return 'soon'", "soon"),
        ("def due():\n  yield 1\n  yield float('nan')", '[1, "NaN"]'),
        ("def due(): raise KeyError('x')", "KeyError: 'x'"),
        ("def due(): next(iter([]))", "StopIteration"),
        ("def due(): raise SystemExit(2)", "SystemExit: 2"),
        ("async def due(): raise SystemExit(2)", "SystemExit: 2"),
    ],
)
def test_results_and_exceptions_reach_the_model(project, code, heard):
    assert heard in told(project, agent(project, code), "due")


def test_a_function_that_never_returns_does_not_hold_up_the_exit(project, provider):
    provider.will(calls(("due", {})), says("Done."))
    with project.start(
        agent(project, "import time\ndef due(): time.sleep(600)", more="timeoutMs: 50"), "Go"
    ) as process:
        assert process.communicate(timeout=120)[0] == b"Done.\n"
    assert "did not finish" in provider.last.said[-1][1]


def test_an_edit_is_picked_up(project, provider):
    loaded = runner.load(agent(project, "def due(): return 'old'"))
    project.write("agents/tools.py", "def due(): return 'newer'")
    provider.will(calls(("due", {})), says("Done."))
    loaded.generate("Go")
    assert provider.last.said[-1][1] == "newer"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((DUE, "tools.py:deu"), "Did you mean 'tools.py:due'?"),
        ((DUE, "tool.py:due"), "Did you mean 'tools.py'?"),
        ((DUE, "tools.due"), "a colon and the function"),
        (("x = 1\ndef due(:",), "tools.py:2"),
        ((DUE, "tools.py:due", "parameters: {dya: {type: string}}"), "Did you mean 'day'?"),
    ],
)
def test_mistakes_are_found_on_loading(project, arguments, message):
    assert message in complaint(project, agent(project, *arguments))


def test_validating_does_not_run_the_file(project):
    path = agent(project, "def due(): pass\nimport no_such_module")
    assert project.run("validate", path).code == 0
    outcome = project.run(path, "Go")
    assert outcome.code == 1 and "tools.py:2" in outcome.err and "ModuleNotFoundError" in outcome.err


def test_callables_come_as_a_mapping_or_any_iterable():
    def add(a: int, b: int):
        return a + b

    assert [tool.spec.name for tool in from_callables(one for one in [add])] == ["add"]
    assert from_callables({"plus": add})[0].spec.name == "plus"
    with pytest.raises(ValueError, match="Two tools"):
        from_callables([add, add])
    with pytest.raises(ValueError, match="<lambda>"):
        from_callables([lambda: 1])
