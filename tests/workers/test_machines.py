"""Several processes on one store."""

import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.channels.test_webhook import SECRET
from tests.support.platforms import needs_posix
from tests.support.provider import Answer, calls, says
from tests.support.serving import eventually
from tests.workers.test_batch import numbered, results


@pytest.fixture
def start(project):
    processes, readers = [], []

    def start(*args):
        processes.append(process := project.start(*args, stderr=subprocess.PIPE, text=True))
        while args[0] == "worker" and "Ready" not in (line := process.stderr.readline()):
            assert line, "the worker ended"
        if args[0] == "worker":
            # It logs every run, and would stand still once the pipe is full.
            readers.append(threading.Thread(target=process.stderr.read))
            readers[-1].start()
        return process

    yield start
    for process in processes:
        process.kill()
    for reader in readers:
        reader.join()
    for process in processes:
        process.communicate()


@pytest.mark.slow
def test_a_killed_worker_and_a_crashed_database_lose_no_row_and_repeat_no_write(
    project, provider, second_provider, postgres, on_postgres, start
):
    http = f"{{method: POST, url: '{second_provider.url}', json: {{row: '{{{{ row }}}}'}}}}"
    project.agent(
        f"tools: {{pay: {{description: Pay., parameters: {{row: {{type: string}}}}, http: {http}, askWhen: false}}}}"
    )
    # Enough that each queued part has more than one row.
    numbered(project, 700)
    provider.otherwise = lambda r: calls(("pay", {"row": r.said[0][1]})) if len(r.said) == 1 else says(r.said[0][1])
    second_provider.otherwise = Answer([0.1, b"paid"])
    workers = [start("worker") for _ in range(3)]
    batch = start("batch", "agents/a.yaml", "in.csv", "--out", "out.csv", "--concurrency", 32, "--per-worker", 8)
    eventually(lambda: len(second_provider.requests) > 140, 120)
    workers[0].kill()
    eventually(lambda: len(second_provider.requests) > 320, 120)
    postgres.crash()
    time.sleep(1)
    postgres.start()
    _, said = batch.communicate(timeout=300)

    rows, writes = results(project), Counter(request.body["row"] for request in second_provider.requests)
    assert [row["message"] for row in rows] == [f"row {number}" for number in range(700)], said
    assert max(writes.values()) == 1
    answered = [row for row in rows if row["status"] == "completed"]
    assert all(row["answer"] == row["message"] and writes[row["message"]] for row in answered)
    undecided = project.run("approvals", "list", "--json").json
    assert {one["runId"] for one in undecided} == {row["runId"] for row in rows if row["status"] != "completed"}, said
    assert {one["type"] for one in undecided} <= {"unknownOutcome"} and len(undecided) <= 8
    assert batch.returncode == 4 * bool(undecided) and [worker.poll() for worker in workers[1:]] == [None, None]


@needs_posix
def test_a_worker_that_is_stopped_leaves_its_rows_to_the_others(project, provider, either_store, start):
    project.agent()
    numbered(project, 4)
    provider.otherwise = Answer([60.0])
    worker = start("worker")
    batch = start("batch", "agents/a.yaml", "in.csv", "--out", "out.csv", "--concurrency", 4, "--per-worker", 2)
    eventually(lambda: len(provider.requests) == 4, 60)
    provider.otherwise = says("Hello.")
    worker.terminate()
    assert worker.wait(20) == 0
    start("worker")
    eventually(lambda: [run["status"] for run in project.run("runs", "--json").json].count("completed") == 2)
    assert batch.poll() is None and len(provider.requests) == 6


def test_turns_of_one_session_never_interleave_across_servers(project, provider, either_store, serve):
    project.agent()
    servers = [serve(), serve()]
    ann, provider.otherwise = servers[0].invite("ann"), says(0.1, "Hello.")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: servers[number % 2].say(str(number), ann), range(6)))
    assert [len(request.said) for request in provider.requests] == [1, 3, 5, 7, 9, 11]


def test_a_session_is_free_again_when_the_process_that_had_it_dies(project, provider):
    path = project.agent()
    provider.will(Answer([60.0]))
    with project.start(path, "--session", "s", "One") as first:
        eventually(lambda: provider.requests)
        first.kill()
        assert project.run(path, "--session", "s", "Two").code == 0


@pytest.mark.slow
def test_a_schedule_fires_once_however_many_run_it_and_follows_edits(
    project, provider, second_provider, either_store, serve, start
):
    channel = f"channels: {{webhook: {{secret: {SECRET}, allow: ann, replyUrl: '{second_provider.url}'}}}}"
    entry = "cron: '*/2 * * * * *', timezone: Asia/Tokyo, deliverTo: {webhook: reports}"
    project.agent(f"{channel}\nschedule: {{{entry}, message: Sum up.}}")
    second_provider.otherwise = Answer([b"{}"])
    began = time.monotonic()
    serve(), start("worker"), start("worker")
    eventually(lambda: len(second_provider.requests) >= 3, 40)
    project.agent(f"{channel}\nschedule: [{{{entry}, message: In brief.}}]")
    eventually(lambda: provider.last.said == [("user", "In brief.")])
    project.agent(f"{channel}\nschedule: {{cron: '0 0 1 1 *', timezone: UTC, message: Happy new year.}}")
    seconds = time.monotonic() - began

    def runs_once_all_are_delivered():
        runs = project.run("runs", "--json", "--last", 100).json
        time.sleep(2.5)  # Longer than the old schedule's period.
        return len(runs) == len(provider.requests) == len(second_provider.requests) and runs

    runs = eventually(runs_once_all_are_delivered, 40)
    assert len({run["runId"] for run in runs}) == len(runs)
    # By the time for which they were due, since on a busy machine several late ones start together.
    assert len(runs) <= seconds / 2 + 3
    assert second_provider.last.body == {"type": "message", "chat": "reports", "text": "Hello."}


@pytest.mark.slow
def test_a_schedule_is_left_to_a_process_that_serves_its_agent(project, provider, start):
    project.agent("vars: {shop: none}\nschedule: {cron: '* * * * * *', timezone: UTC, message: 'Sum up {{ shop }}'}")
    project.write("agents/other.yaml", "instructions: Help.")
    start("worker", "agents/other.yaml"), start("worker", "agents/a.yaml", "--var", "shop=North")
    eventually(lambda: len(provider.requests) >= 6, 60)
    assert {request.said[0][1] for request in provider.requests} == {"Sum up North"}


def test_the_schedule_of_an_agent_that_nobody_serves_any_more_does_not_run(project, provider, start):
    entry = "schedule: {cron: '* * * * * *', timezone: UTC, message: %s}"
    project.write("agents/b.yaml", (project.root / project.agent(entry % "Old")).read_text().replace("Old", "New"))
    first = start("worker", "agents/a.yaml")
    eventually(lambda: provider.requests, 30)
    first.terminate()
    first.wait(20)
    before = len(provider.requests)
    start("worker", "agents/b.yaml")
    eventually(lambda: len(provider.requests) >= before + 5, 30)
    # One that was in progress is finished.
    assert [request.said[0][1] for request in provider.requests[before:]].count("Old") <= 1


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("cron: every morning, timezone: UTC, message: Hi", "30 8 * * MON-FRI"),
        ("cron: '0 0 31 2 *', timezone: UTC, message: Hi", "ever comes"),
        ("cron: '0 9 * * 9', timezone: UTC, message: Hi", "cannot be read"),
        ("cron: '0 8 * * *', timezone: london, message: Hi", "Europe/London"),
        ("cron: '0 8 * * *', timezone: UTC", "message"),
        ("cron: '0 8 * * *', timezone: UTC, message: Hi, deliverTo: {slack: C1}", "no 'slack' under 'channels'"),
    ],
)
def test_a_schedule_that_cannot_work_is_refused(project, entry, words):
    outcome = project.run("validate", project.agent(f"schedule: {{{entry}}}"))
    assert outcome.code == 2 and words in outcome.err
