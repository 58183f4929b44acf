import csv
import json
import re
import signal
import threading

import openpyxl
import pytest

from tests.memory.support import told
from tests.support.provider import Answer, calls, fails, says
from tests.support.serving import eventually
from tests.support.store import store_bytes


def echo(request):
    return says(f"Re: {request.said[-1][1]}")


def numbered(project, rows):
    project.write("in.csv", "message\n" + "".join(f"row {number}\n" for number in range(rows)))


def batch(project, *options, table="in.csv", out="out.csv"):
    return project.run("batch", "agents/a.yaml", table, "--out", out, *options)


def results(project, name="out.csv"):
    with (project.root / name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_rows_come_out_in_order_with_their_variables_fields_and_cost(project, provider, either_store):
    project.agent(
        "instructions: 'For {{ orderId }}, {{ shop }}.'\noutput: {status: {type: string}}\nprice: {input: 1, output: 2}"
    )
    project.write("in.csv", 'Export of 3 May\n\nOrder ID;Message\n007;Slow\n8;"Two\nlines"\n\n9;\n007;Slow\n')
    provider.otherwise = lambda request: says(
        0.2 * ("Slow" in told(request)), json.dumps({"status": request.system[:11]})
    )
    outcome = batch(project, "--var", "shop=F")
    assert [list(row.values())[:6] for row in results(project)] == [
        ["007", "Slow", '{"status": "For 007, F."}', "For 007, F.", "completed", "0.00002"],
        ["8", "Two\nlines", '{"status": "For 8, F."}', "For 8, F.", "completed", "0.00002"],
        ["9", "", "", "", "invalid", ""],
        ["007", "Slow", '{"status": "For 007, F."}', "For 007, F.", "completed", "0.00002"],
    ]
    assert list(results(project)[0])[2:] == ["answer", "status", "agent_status", "costUSD", "error", "runId"]
    assert (outcome.code, outcome.out) == (3, "") and "3 completed and 1 invalid" in outcome.err
    assert "Nothing uses" not in outcome.err


@pytest.mark.slow
def test_text_never_becomes_a_formula(project, provider):
    project.agent()
    texts = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", "-5"]
    project.write("in.jsonl", "".join(json.dumps({"message": text, "=n": 1.5}) + "\n" for text in texts))
    provider.otherwise = lambda request: says(request.said[-1][1] + "\x01")
    for out in ("out.csv", "out.xlsx", "out.jsonl"):
        assert batch(project, table="in.jsonl", out=out).code == 0
    assert [row["message"] for row in results(project)] == ["'=1+1", "'@SUM(A1)", "'+cmd|x", "'-2+3", "-5"]
    assert results(project)[0]["answer"].startswith("'=") and "'=n" in results(project)[0]
    sheet = openpyxl.load_workbook(project.root / "out.xlsx").active
    assert [cell.value for cell in sheet["A"]][1:] == texts and sheet["B2"].value == 1.5
    assert "f" not in {cell.data_type for row in sheet for cell in row}
    assert json.loads((project.root / "out.jsonl").read_text().splitlines()[0])["answer"] == "=1+1\x01"


@pytest.mark.parametrize(
    "content",
    [
        "message\nHi, café; you\n".encode(),
        '\ufeffid,MESSAGE \r\n1,"Hi, café; you"\r\n,\r\n'.encode(),
        "id\tmessage\n1\tHi, café; you".encode("utf-16"),
        "sep=|\nid|message\n1|Hi, café; you\nid|message\n".encode(),
        "xlsx",
    ],
)
def test_tables_as_people_save_them(project, provider, content):
    project.agent()
    name = "in.xlsx" if content == "xlsx" else "in.csv"
    if content == "xlsx":
        book = openpyxl.Workbook()
        for row in (["Tickets"], [], [None, "id", "Message"], [None, 1, "Hi, café; you"]):
            book.active.append(row)
        book.save(project.root / name)
    else:
        project.write(name, content)
    assert batch(project, table=name).code == 0
    assert [request.said for request in provider.requests] == [[("user", "Hi, café; you")]]


def test_an_accent_far_down_a_long_table_is_read(project):
    from runner.workers.input_table import Table

    path = project.write("in.csv", "id,message\n" + "1,plain words\n" * 50_000 + "2,café\n")
    assert list(Table(path, None, ["message"], pytest.fail).rows(None))[-1][1].input == {"id": "2", "message": "café"}


@pytest.mark.parametrize(
    ("name", "content", "options", "words"),
    [
        ("in.csv", "id,mesage\n1,Hi\n", [], "--column 'mesage'"),
        ("in.csv", "id,message\n1,Hi\n2,Hi, you\n", [], "Line 3"),
        ("in.csv", 'id,message\n1,Hi\n2,"Hi\n3,x\n', [], "never closed"),
        ("in.csv", "message\n", [], "no rows"),
        ("in.csv", "", [], "is empty"),
        ("in.csv", "message,message\na,b\n", [], "two columns"),
        ("in.jsonl", '{"message": "Hi"}\n[1]\n', [], "Line 2"),
        ("in.json", '[{"message": "Hi"}]', [], "one JSON list"),
        ("in.csv", "message\nHi\n", ["--max-cost", "nan"], "number of dollars"),
        ("in.csv", "message\nHi\n", ["--out", "in.csv/out.csv"], "Nothing can be written"),
        ("in.csv", "message\nHi\n", ["--max-cost", "1"], "price"),
        ("in.csv", "message\nHi\n", ["--out", "in.csv"], "another file"),
        ("in.csv", "message\nHi\n", ["--out", "out.txt"], ".xlsx"),
        ("in.csv", "message\nHi\n", ["--out", "mine.csv"], "not from this batch"),
    ],
)
def test_a_fault_is_named_before_anything_runs(project, provider, name, content, options, words):
    project.agent()
    project.write(name, content)
    project.write("mine.csv", "precious")
    outcome = batch(project, *options, table=name)
    assert outcome.code == 2 and words in outcome.err, outcome.err
    assert not provider.requests and (project.root / "mine.csv").read_text() == "precious"


def test_running_it_again_retries_only_what_failed_and_what_is_new(project, provider, either_store):
    project.agent("instructions: Old.")
    numbered(project, 5)
    provider.otherwise = lambda request: fails(400) if "row 3" in told(request) else echo(request)
    assert batch(project).code == 1
    assert [(row["status"], bool(row["error"])) for row in results(project)][2:4] == [
        ("completed", False),
        ("failed", True),
    ]
    provider.otherwise, provider.requests[:] = echo, []
    project.agent("instructions: Mended.")
    project.write("in.csv", "message\nnew\n" + "".join(f"row {number}\n" for number in (4, 3, 2, 1)))
    assert batch(project).code == 0
    assert sorted((request.system, request.said[0][1]) for request in provider.requests) == [
        ("Mended.", "new"),
        ("Mended.", "row 3"),
    ]
    assert [row["answer"] for row in results(project)] == ["Re: new", *(f"Re: row {n}" for n in (4, 3, 2, 1))]
    assert "another --model" in batch(project, "--model", "other").err
    assert batch(project, "--fresh").code == 0 and len(provider.requests) == 7


def test_a_retry_does_not_repeat_a_write_and_a_decision_reaches_the_file(project, provider, second_provider):
    http = f"{{method: POST, url: '{second_provider.url}'}}"
    project.agent(
        f"tools: {{pay: {{description: Pay., parameters: {{sum: {{type: number}}}}, http: {http}, askWhen: sum > 5}}}}"
    )
    numbered(project, 2)
    provider.will(calls(("pay", {"sum": 1})), fails(400), calls(("pay", {"sum": 9})))
    assert batch(project, "--concurrency", 1).code == 1
    assert [row["status"] for row in results(project)] == ["failed", "waiting"]
    assert batch(project).code == 4 and len(second_provider.requests) == 1
    project.run(*re.search(r"agentrun (approvals approve \w+)", results(project)[1]["error"])[1].split())
    assert batch(project).code == 0 and len(second_provider.requests) == 2


def test_no_more_rows_are_in_progress_than_asked_for(project, provider):
    project.agent()
    numbered(project, 12)
    provider.otherwise = says(gate := threading.Event(), "Hello.")
    seen = []

    def look():
        eventually(lambda: len(provider.requests) >= 3)
        gate.wait(0.5)
        seen.append(len(provider.requests))
        gate.set()

    threading.Thread(target=look).start()
    assert batch(project, "--concurrency", 3).code == 0 and seen == [3]


def test_the_cost_cap_holds_and_a_higher_one_carries_on(project, provider, either_store):
    project.agent("price: {input: 10000, output: 0}")
    numbered(project, 20)
    outcome = batch(project, "--max-cost", 0.55)
    assert (
        (outcome.code, len(provider.requests)) == (3, 5) and "5 completed" in outcome.err and "$0.5000" in outcome.err
    )
    assert sorted(row["status"] for row in results(project)) == ["completed"] * 5 + ["pending"] * 15
    assert batch(project, "--max-cost", 2).code == 0 and len(provider.requests) == 20


def test_it_gives_up_when_every_row_fails(project, provider):
    project.agent()
    numbered(project, 400)
    provider.otherwise = fails(401)
    outcome = batch(project)
    assert outcome.code == 1 and "failures in a row" in outcome.err and len(provider.requests) < 100


def test_rows_share_no_memory_unless_a_column_says_whose_it_is(project, provider):
    path = project.agent("memory: {embedding: none}")
    project.write("in.csv", "who,message\nann,My cat is called Biscuit.\nbob,My cat?\nann,And my cat?\n")
    for options, recalled in (([], False), (["--user-column", "who", "--fresh"], True)):
        batch(project, "--concurrency", 1, *options)
        assert ["Biscuit" in told(request) for request in provider.requests[-2:]] == [False, recalled]
    project.run("runs", "prune", "--days", 0)
    project.run("memory", "forget", path, "--user", "ann")
    assert b"Biscuit" not in store_bytes(project)


@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_a_restart_carries_on(project, provider, ending):
    project.agent()
    numbered(project, 30)
    provider.otherwise = lambda request: echo(request) if len(provider.requests) <= 10 else Answer([60.0])
    running = project.start("batch", "agents/a.yaml", "in.csv", "--out", "out.csv", "--concurrency", 2)
    eventually(lambda: len(provider.requests) == 12, 60)
    assert "running already" in batch(project).err
    if ending == "SIGINT":
        running.send_signal(signal.SIGINT)
    else:
        running.kill()
    running.communicate(timeout=20)
    if ending == "SIGINT":
        assert running.returncode == 130 and sum(row["status"] == "completed" for row in results(project)) == 10
    provider.otherwise = echo
    assert batch(project).code == 0 and len(provider.requests) == 32
    assert [row["answer"] for row in results(project)] == [f"Re: row {number}" for number in range(30)]
