"""What could lose a row, or a person's work, or run a tool twice between two starts of a batch."""

import signal
from pathlib import Path

import pytest

from runner.workers import rows
from tests.memory.support import told
from tests.support.provider import Answer, calls, fails, says
from tests.support.serving import eventually
from tests.support.store import run_sql
from tests.workers.test_batch import batch, echo, numbered, results


@pytest.fixture
def payments(project, provider, second_provider):
    http = f"{{method: POST, url: '{second_provider.url}'}}"
    project.agent(f"tools: {{pay: {{description: Pay., http: {http}, askWhen: false}}}}")
    provider.otherwise = lambda request: calls(("pay", {})) if len(request.said) == 1 else says("Paid.")
    return second_provider.requests


@pytest.mark.slow
def test_a_changed_row_repeats_its_tool_only_when_asked_to(project, payments, either_store):
    for table in ("007,Pay\n008,Pay", "009,Pay\n008,Pay\n007,Pay", "008,Pay\n007,Pay"):
        project.write("in.csv", f"id,message\n{table}\n")
        assert batch(project).code == 0
    project.write("in.csv", "id,message\n8,Pay\n7,Pay\n")
    for _ in range(2):
        outcome = batch(project)
        assert outcome.code == 2 and "2 rows" in outcome.err and len(payments) == 3
    assert batch(project, "--redo-changed").code == 0 and len(payments) == 5


def test_a_row_that_was_cut_off_and_pruned_does_not_act_again(project, provider, payments, either_store):
    numbered(project, 1)
    provider.will(calls(("pay", {})), Answer([60.0]))
    with project.start("batch", "agents/a.yaml", "in.csv", "--out", "out.csv") as running:
        eventually(lambda: len(provider.requests) == 2, 60)
        running.send_signal(signal.SIGINT)
    run_sql(project, "UPDATE batches SET used_at = used_at + 1000")
    project.run("runs", "prune", "--days", 0)
    assert batch(project).code == 3 and results(project)[0]["status"] == "unknown" and len(payments) == 1


def test_pruning_keeps_a_batch_that_waits_for_a_decision(project, provider, either_store):
    project.agent("tools: {pay: {description: Pay., returns: ok, askWhen: true}}")
    numbered(project, 1)
    provider.will(calls(("pay", {})))
    assert batch(project).code == 4
    project.run("runs", "prune", "--days", 0)
    project.run("approvals", "approve", project.run("approvals", "list", "--json").json[0]["id"])
    assert batch(project).code == 0 and len(provider.requests) == 2
    project.run("runs", "prune", "--days", 0)
    assert not run_sql(project, "SELECT 1 FROM batch_rows")


def test_notes_in_the_results_are_kept_and_so_are_answers_that_cannot_be_written(project, provider, monkeypatch):
    def locked(*paths):
        raise PermissionError(13, "Access is denied")

    project.agent()
    numbered(project, 2)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", locked)
        outcome = batch(project)
    assert outcome.code == 1 and "out.csv cannot be written" in outcome.err
    assert batch(project).code == 0 and "edited" not in batch(project).err and len(provider.requests) == 2
    project.write("out.csv", "my notes")
    assert "out-edited-1.csv" in batch(project).err and len(results(project)) == 2
    assert (project.root / "out-edited-1.csv").read_text() == "my notes"


def test_rows_that_always_fail_do_not_bar_the_way_to_the_rest(project, provider, monkeypatch):
    monkeypatch.setattr(rows, "MAX_FAILURES_IN_A_ROW", 2)
    project.agent()
    project.write("in.csv", "message\nbad\nbad\ngood\n")
    provider.otherwise = lambda request: fails(400) if "bad" in told(request) else echo(request)
    assert "failures in a row" in batch(project, "--concurrency", 1).err
    batch(project, "--concurrency", 1)
    assert [row["status"] for row in results(project)] == ["failed", "failed", "completed"]


def test_an_unforeseen_error_fails_its_own_row_only(project, provider, monkeypatch):
    outcome_of = rows._outcome
    monkeypatch.setattr(rows, "_outcome", lambda result: {}[0] if "row 0" in result["text"] else outcome_of(result))
    project.agent()
    numbered(project, 2)
    provider.otherwise = echo
    assert batch(project).code == 1 and [row["status"] for row in results(project)] == ["failed", "completed"]


def test_second_opinions_count_as_cost(project, provider):
    price = "price: {input: 10000, output: 0}"
    other = f"{{model: 'openai-compatible:other', baseUrl: '{provider.url}', {price}}}"
    project.agent(f"{price}\nconsensus: {{models: [{other}], sampleRate: 1}}")
    numbered(project, 3)
    assert batch(project, "--max-cost", 0.35).code == 3
    assert [row["costUSD"] for row in results(project)] == ["0.2", "", ""]


def test_a_column_that_replaces_a_built_in_variable_is_pointed_out(project, provider):
    project.agent("instructions: You are {{ name }}.")
    project.write("in.csv", "Name,message\nAnn,Hi\n")
    assert "{{ name }} is taken from the column 'Name'" in batch(project).err
