"""Only an error written for a person is shown as one."""

import pytest

from runner.store.runs import Runs

RAW = "invalid literal for int(): sk-secret"


@pytest.fixture
def faulty_store(monkeypatch):
    async def fail(*args, **options):
        raise ValueError(RAW)

    monkeypatch.setattr(Runs, "find", fail)


@pytest.mark.parametrize("command", [["resume", "abc"], ["runs", "show", "abc"]])
def test_a_stray_value_error_is_our_fault_and_its_text_stays_hidden(project, faulty_store, command):
    outcome = project.run(*command, "--json")
    assert (outcome.code, outcome.json["error"]["kind"]) == (1, "internal")
    assert "agentrun itself has a fault (ValueError)" in outcome.err and RAW not in outcome.out + outcome.err


@pytest.mark.parametrize("debug", [[], ["--debug"]])
def test_a_refusal_is_shown_as_written(project, debug):
    outcome = project.run("resume", "abc", "--json", *debug)
    message = "No run of this project has the id 'abc'."
    assert (outcome.code, outcome.err.strip()) == (2, message)
    assert outcome.json == {"status": "invalid", "problems": [{"severity": "error", "message": message}]}
