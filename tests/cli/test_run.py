"""One answer from the command line."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import threading

import pytest

from tests.support.project import CHECKOUT
from tests.support.provider import calls, fails, says

HOURS = """
tools:
  hours:
    description: When the shop is open.
    parameters: {day: {type: string}, branch: {type: string, default: main}}
    returns: {opens: 9}
"""


def test_the_answer_alone_goes_to_standard_output(project, provider):
    provider.will(says("1", "1", " apples"))
    outcome = project.run(project.agent("instructions: Count."), "How", "many?")
    assert (outcome.code, outcome.out, outcome.err) == (0, "11 apples\n", "")
    assert provider.last.system == "Count."
    assert provider.last.said == [("user", "How many?")]


@pytest.mark.parametrize(
    ("words", "piped", "message"),
    [
        ([], "\ufeffHi\r\nthere\r\n", "Hi\nthere"),
        (["Sum up:"], "A text", "Sum up:\n\nA text"),
        (["-"], "Hi", "Hi"),
        (["- a list"], "", "- a list"),
    ],
)
def test_piped_input_is_the_message(project, provider, words, piped, message):
    assert project.run(project.agent(), *words, input=piped).code == 0
    assert provider.last.said == [("user", message)]


@pytest.mark.parametrize("sent", [b"", b"\r\n"])
def test_a_pipe_that_stays_open_without_text_does_not_hold_up_a_typed_message(project, sent):
    with project.start(project.agent(), "Hi", stdin=subprocess.PIPE) as process:
        os.write(process.stdin.fileno(), sent)
        assert process.wait(60) == 0 and process.stdout.read().splitlines() == [b"Hello."]
        assert b"Nothing was piped in" in process.stderr.read()


def test_piped_text_that_pauses_is_waited_for_and_not_cut(project, provider):
    with project.start(project.agent(), "Sum up", stdin=subprocess.PIPE) as process:
        os.write(process.stdin.fileno(), b"first ")
        assert b"Waiting for the piped text to end" in process.stderr.readline()
        process.communicate(b"second", timeout=60)
    assert provider.last.said[-1][1] == "Sum up\n\nfirst second"


def test_the_null_device_is_no_terminal_to_chat_on(project):
    with project.start(project.agent()) as process:
        assert process.wait(60) == 2 and b"There is no message" in process.stderr.read()


def test_json_has_the_whole_result(project):
    result = project.run(project.agent(), "Hi", "--json").json
    assert len(result.pop("runId")) == 16
    assert len(result["definition"].pop("hash")) == 64
    assert result == {
        "status": "completed",
        "text": "Hello.",
        "stopReason": "endTurn",
        "model": "openai-compatible:test",
        "toolCalls": [],
        "usage": {"promptTokens": 10, "completionTokens": 5, "totalTokens": 15, "cacheReadTokens": 0},
        "definition": {"commit": None},
    }


def test_the_result_names_the_commit_and_says_when_files_differ_from_it(project):
    agent = project.agent()
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add"]):
        subprocess.run([*git, *command], check=True)
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    first = project.run(agent, "Hi", "--json").json["definition"]
    assert first == {"hash": first["hash"], "commit": head}
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""
    second = project.run(project.agent("name: B"), "Hi", "--json").json["definition"]
    assert second["uncommitted"] and second["hash"] != first["hash"]


def test_events_tell_the_turn_in_order(project, provider):
    provider.will(calls(("hours", {"day": "Monday"})), says("From ", "9."))
    events = project.run(project.agent(HOURS), "When?", "--events").lines
    assert [event["type"] for event in events] == [
        *("agent-start", "model-start", "model-end", "tool-call", "tool-result"),
        *("model-start", "text", "text", "model-end", "agent-end", "final-output"),
    ]
    assert events[-1]["text"] == "From 9."
    assert events[-1]["usage"]["totalTokens"] == 30


def test_a_tool_is_offered_run_and_its_result_sent_back(project, provider):
    provider.will(calls(("hours", {"day": "Monday"}), text="Let me look."), says("From 9."))
    outcome = project.run(project.agent(HOURS), "When?")
    assert (outcome.code, outcome.out) == (0, "From 9.\n")
    assert "Let me look." in outcome.err
    assert provider.last.body["tools"][0]["function"]["parameters"]["required"] == ["day"]
    assert provider.last.said[-1] == ("tool", '{"opens": 9}')


def test_tools_may_be_a_list_with_a_whole_json_schema(project, provider):
    schema = {"type": "object", "properties": {"type": {"type": "string", "enum": ["a", "1"]}}, "required": ["type"]}
    tools = [{"name": "pick", "description": "Pick.", "parameters": schema, "returns": None}]
    provider.will(calls(("pick", {"type": "a"})))
    assert project.run(project.agent(f"tools: {json.dumps(tools)}"), "Go").code == 0
    assert provider.last.body["tools"][0]["function"] == {"name": "pick", "description": "Pick.", "parameters": schema}
    assert provider.last.said[-1] == ("tool", "null")


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (("hours", '{"a": 1, "b": 10'), "cut off"),
        (("hours", "[1]"), "not a JSON object"),
        (("hours", '{"day": NaN}'), "not a JSON object"),
        (("huors", {}), "The tools are hours"),
    ],
)
def test_a_call_that_cannot_run_is_explained_to_the_model(project, provider, call, told):
    provider.will(calls(call))
    result = project.run(project.agent(HOURS), "When?", "--json").json
    assert result["status"] == "completed"
    assert told in provider.last.said[-1][1]
    assert "result" not in result["toolCalls"][0]


def test_a_description_only_tool_is_handed_to_the_caller(project, provider):
    provider.will(calls(("hours", {"day": "x"}), ("ship", {"order": 4})))
    outcome = project.run(project.agent(HOURS + "  ship: {description: Ship., handledByCaller: yes}"), "Go", "--json")
    assert (outcome.code, outcome.json["status"]) == (5, "toolCalls")
    assert outcome.json["toolCalls"] == [
        {"id": "call_0", "name": "hours", "args": {"day": "x"}, "result": {"opens": 9}},
        {"id": "call_1", "name": "ship", "args": {"order": 4}},
    ]


@pytest.mark.parametrize(("setting", "steps"), [("", 5), ("maxSteps: 2", 2)])
def test_max_steps_stops_a_model_that_never_answers(project, provider, setting, steps):
    provider.otherwise = lambda request: calls(("hours", {"day": str(len(request.said))}))
    outcome = project.run(project.agent(HOURS + setting), "When?")
    assert (outcome.code, len(provider.requests)) == (3, steps)
    assert "maxSteps" in outcome.err


def test_a_reply_cut_short_by_max_tokens_is_not_a_success(project, provider):
    provider.will(says("Once upon", finish="length"))
    outcome = project.run(project.agent("maxTokens: 2"), "Tell", "--json")
    assert (outcome.code, outcome.json["status"], outcome.json["text"]) == (3, "stopped", "Once upon")
    assert provider.last.body["max_tokens"] == 2


def test_an_empty_reply_is_not_a_success(project, provider):
    provider.will(says(" "))
    outcome = project.run(project.agent(), "Hi")
    assert outcome.code == 1
    assert "without a word" in outcome.err


def test_model_settings_reach_the_request(project, provider):
    text = "temperature: 0\napiKey: ${KEY:-abc}\ncustomModelParams: {top_p: 0.90, stop: [x], stream_options: null}"
    project.run(project.agent(text), "Hi")
    body = provider.last.body
    assert (body["temperature"], body["top_p"], body["stop"], body["stream_options"]) == (0, 0.9, ["x"], None)
    assert provider.last.headers["authorization"] == "Bearer abc"


def test_only_the_failed_model_call_is_retried_after_a_tool(project, provider):
    provider.will(calls(("hours", {"day": "x"})), fails(500, retry_after="0"))
    events = project.run(project.agent(HOURS), "When?", "--events").lines
    assert [event["type"] for event in events].count("tool-result") == 1
    assert provider.requests[1].body == provider.requests[2].body
    assert events[-1]["status"] == "completed"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["agents/b.yaml", "Hi"], "Did you mean agents/a.yaml?"),
        (["a", "Hi"], "Did you mean agents/a.yaml?"),
        (["agents", "Hi"], "is a folder"),
        (["valdate"], "Did you mean 'validate'?"),
        (["agents/a.yaml"], "There is no message"),
        (["agents/a.yaml", "Hi", "--var", "shop"], "NAME=VALUE"),
        (["agents/a.yaml", "Hi", "--sesion", "x"], "--session"),
    ],
)
def test_a_bad_command_line_is_explained(project, provider, words, said):
    project.agent()
    outcome = project.run(*words, "--json")
    assert (outcome.code, outcome.json["status"], provider.requests) == (2, "invalid", [])
    assert said in outcome.err and said in outcome.json["problems"][0]["message"]


def test_ctrl_c_exits_130_with_what_had_arrived(project, provider):
    provider.will(says("Half ", threading.Event()))
    with project.start(project.agent(), "Hi", "--events") as process:
        while json.loads(process.stdout.readline())["type"] != "text":
            pass
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    result = json.loads(out)
    assert (process.returncode, result["status"], result["text"], err) == (130, "aborted", "Half ", b"Stopped.\n")


@pytest.mark.parametrize("flags", [[], ["--events"]])
def test_a_closed_pipe_ends_the_run_quietly(project, provider, flags):
    reader_left = threading.Event()
    provider.will(says("one\n", reader_left, "two\n", threading.Event()))
    with project.start(project.agent(), "Hi", *flags) as process:
        process.stdout.readline()
        process.stdout.close()
        reader_left.set()
        assert (process.wait(30), process.stderr.read()) == (141, b"")


def test_text_survives_a_locale_that_is_not_utf8(project, provider, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    provider.will(says("Grüße 👩‍👩‍👧"))
    with project.start(project.agent("instructions: Sei höflich."), "Café?") as process:
        assert process.stdout.read().decode() == "Grüße 👩‍👩‍👧\n"
    assert (provider.last.system, provider.last.said) == ("Sei höflich.", [("user", "Café?")])


def test_a_secret_reaches_neither_the_output_nor_the_store(project, provider):
    secret = "tok-0123456789abcdef"
    project.write(".env", f"MY_TOKEN={secret}")
    agent = project.agent("apiKey: ${MY_TOKEN}")
    provider.will(fails(401, {"error": {"message": f"Bad key {secret}"}}))
    outcome = project.run(agent, "Hi", "--json")
    assert "MY_TOKEN" in outcome.err and secret not in outcome.out + outcome.err
    assert project.run(agent, f"My key is {secret}", "--session", "s").code == 0
    assert not any(secret.encode() in path.read_bytes() for path in (project.root / ".agentrun").iterdir())


def test_a_store_that_cannot_be_used_is_a_plain_failure(project, provider):
    project.write(".agentrun/store.sqlite", "not a database " * 20)
    outcome = project.run(project.agent(), "Hi", "--json")
    assert (outcome.code, outcome.json["error"]["kind"], provider.requests) == (1, "store", [])
    assert "AGENTRUN_HOME" in outcome.err


def test_a_store_from_a_newer_version_is_left_alone(project):
    agent = project.agent()
    project.run(agent, "Hi")
    connection = sqlite3.connect(project.root / ".agentrun/store.sqlite")
    connection.execute("PRAGMA user_version = 9999")
    connection.close()
    outcome = project.run(agent, "Hi")
    assert outcome.code == 1 and "newer agentrun" in outcome.err


def test_agentrun_home_moves_the_state(project, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTRUN_HOME", str(tmp_path / "state"))
    project.run(project.agent(), "Hi")
    assert (tmp_path / "state/store.sqlite").exists() and not (project.root / ".agentrun").exists()


@pytest.mark.parametrize(
    ("words", "not_loaded"),
    [
        (["--help"], {"httpx", "jsonschema", "jinja2", "ruamel.yaml", "asyncio"}),
        (["validate", "agents/a.yaml"], {"httpx", "sqlite3", "rich"}),
        (["agents/a.yaml", "Hi"], {"rich", "prompt_toolkit", "watchfiles", "numpy", "dotenv", "jsonschema"}),
        (
            ["agents/a.yaml", "Hi"],
            {"runner.plugin.snapshot", "runner.memory", "runner.agencies", "runner.models.clouds"},
        ),
    ],
)
def test_a_command_imports_only_what_it_uses(project, words, not_loaded):
    project.agent("instructions: Hi {{ today }}")
    script = "import atexit, sys, runner.cli; atexit.register(lambda: print(*sys.modules)); runner.cli.main()"
    out = subprocess.check_output([sys.executable, "-c", script, *words], stdin=subprocess.DEVNULL, text=True)
    assert "click" in out.split() and not not_loaded & set(out.split())


def test_a_table_that_passed_its_checks_is_not_read_at_the_next_start(project):
    project.write("agents/orders.csv", "id,total\n1,5\n")
    path = project.agent("tools: {find: {description: Find., parameters: {id: {type: string}}, table: orders.csv}}")
    script = "import atexit, sys, runner.cli; atexit.register(lambda: print(*sys.modules)); runner.cli.main()"
    starts = [subprocess.check_output([sys.executable, "-c", script, "validate", path], text=True) for _ in range(2)]
    assert ["runner.formats.tables" in out.split() for out in starts] == [True, False]


def test_the_example_runs_on_whichever_key_is_there(project, provider, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTRUN_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.chdir(CHECKOUT)
    outcome = project.run("agents/support.yaml", "Can I return a plant?")
    assert outcome.code == 0
    assert "Your name is Aria." in provider.last.system and "30 days" in provider.last.said[0][1]
    assert project.run("validate", "--strict").code == 0


def test_a_file_whose_name_starts_with_a_tilde_can_be_attached(project, provider):
    project.write("~draft notes.txt", "Water the ferns.")

    assert project.run(project.agent(), "Read it", "--attach", "~draft notes.txt").code == 0
    assert "Water the ferns." in provider.last.said[-1][1]


def test_json_may_stand_before_a_subcommand(project):
    run_id = project.run(project.agent(), "Hi", "--json").json["runId"]

    assert project.run("runs", "--json", "show", run_id).json["runId"] == run_id
    assert project.run("approvals", "--json", "list").json == []


def test_the_stored_answer_of_an_ended_run_cannot_drive_the_terminal(project, provider, monkeypatch):
    provider.will(says("Hello.\x1b]0;title\x07"))
    run_id = project.run(project.agent(), "Hi", "--json").json["runId"]
    assert project.run("resume", run_id).out == "Hello.\x1b]0;title\x07\n"

    monkeypatch.setattr("runner.cli.commands.resume.is_terminal", lambda stream: True)

    assert project.run("resume", run_id).out == "Hello.]0;title\n"
