"""Providers that fail, stall or answer oddly."""

import email.utils
import json
import socket
import threading
import time

import pytest

from runner.models import retry, stall_timeout
from tests.support.provider import Answer, claude_says, delta, ending, fails, says, sse

PAGE = "<!DOCTYPE html><html><body><h1>Bad gateway</h1></body></html>"
CLAUDE = "anthropic-compatible:claude"


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_WAIT_SECONDS", 0.001)


@pytest.mark.parametrize("hang_up", [False, True])
@pytest.mark.parametrize(
    ("model", "parts"),
    [
        ("openai-compatible:test", [delta(content="Half")]),
        ("openai-compatible:test", [delta(content="Half"), b'data: {"choices": [{"del']),
        (CLAUDE, claude_says("Half").parts[:-1]),
    ],
)
def test_a_stream_that_stops_early_is_cut_off(project, provider, model, parts, hang_up):
    provider.will(Answer(parts, hang_up=hang_up))
    outcome = project.run(project.agent(model=model), "Hi", "--json")
    assert (outcome.code, outcome.json["error"]["kind"], len(provider.requests)) == (1, "network", 1)
    assert "cut off" in outcome.err


@pytest.mark.parametrize(
    "answer",
    [
        Answer([delta(content="Hi"), b"data: [DONE]"]),
        Answer([delta(content="Hi"), ending()[0]]),
        Answer([delta(content="Hi"), *ending()], hang_up=True),
        Answer([delta(content="Hi"), *ending(), threading.Event()]),
        fails(200, {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}),
    ],
    ids=["no finish reason", "no DONE", "hangs up after", "never closes", "not streamed"],
)
def test_a_whole_reply_counts_however_it_ends(project, provider, answer):
    provider.will(answer)
    outcome = project.run(project.agent(), "Hi")
    assert (outcome.code, outcome.out) == (0, "Hi\n")


@pytest.mark.parametrize("status", [200, 502])
def test_a_web_page_is_one_sentence_without_html(project, provider, status):
    provider.otherwise = fails(status, PAGE)
    outcome = project.run(project.agent("retry: {attempts: 1}"), "Hi")
    assert (outcome.code, outcome.out) == (1, "")
    assert "<" not in outcome.err and outcome.err.count("\n") == 1 and ". " not in outcome.err


@pytest.mark.parametrize(("model", "variable"), [("openai:x", "OPENAI_API_KEY"), ("anthropic:x", "ANTHROPIC_API_KEY")])
def test_401_names_the_variable_and_is_not_retried(project, provider, monkeypatch, model, variable):
    monkeypatch.setenv(variable, "wrong")
    provider.otherwise = fails(401)
    outcome = project.run(project.agent(model=model), "Hi", "--json")
    assert (outcome.code, outcome.json["error"]["kind"], len(provider.requests)) == (1, "auth", 1)
    assert variable in outcome.err


@pytest.mark.parametrize(
    ("failure", "said"),
    [
        (fails(429, retry_after="0.2"), "Waiting 0.2 seconds"),
        (fails(429, retry_after_ms="100", retry_after="500"), "Waiting 0.1 seconds"),
        (fails(503, retry_after=email.utils.formatdate(0)), "Waiting 0.0 seconds"),
        (fails(500, retry_after="soon"), "status 500"),
        (Answer([sse({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}})]), "Busy"),
        (Answer([], hang_up=True), "cut off"),
    ],
)
def test_a_passing_failure_is_waited_out(project, provider, failure, said):
    provider.will(failure)
    outcome = project.run(project.agent(), "Hi")
    assert (outcome.code, outcome.out) == (0, "Hello.\n")
    assert said in outcome.err and "try 2 of 4" in outcome.err


@pytest.mark.parametrize(
    ("failure", "setting", "requests"),
    [
        (fails(500), "", 4),
        (fails(500), "retry: {attempts: 2}", 2),
        (fails(400), "", 1),
        (fails(429, retry_after="3600"), "", 1),
        (fails(429, retry_after=email.utils.formatdate(time.time() + 86400)), "", 1),
        (fails(429, {"error": {"code": "insufficient_quota"}}), "", 1),
        (fails(500, x_should_retry="false"), "", 1),
        (fails(307, location="/elsewhere"), "", 1),
        (Answer([delta(content="Half"), sse({"error": {"code": 500}})]), "", 1),
    ],
)
def test_how_often_a_failure_is_tried(project, provider, failure, setting, requests):
    provider.otherwise = failure
    assert project.run(project.agent(setting), "Hi").code == 1
    assert len(provider.requests) == requests


def test_silence_gets_a_notice_and_then_an_error(project, provider, monkeypatch):
    assert stall_timeout.NOTICE_SECONDS == 15
    monkeypatch.setattr(stall_timeout, "NOTICE_SECONDS", 0.05)
    provider.will(Answer([threading.Event()]))
    outcome = project.run(project.agent("retry: {attempts: 1, stallTimeoutMs: 700}"), "Hi")
    notice, error = outcome.err.splitlines()
    assert outcome.code == 1 and "Still waiting" in notice and "nothing for 0.7 seconds" in error


@pytest.mark.parametrize("timeout", [0, 1000])
def test_a_slow_reply_that_keeps_coming_is_no_stall(project, provider, timeout):
    provider.will(says(*["a", 0.15] * 8))
    assert project.run(project.agent(f"retry: {{stallTimeoutMs: {timeout}}}"), "Hi").out == "aaaaaaaa\n"


def test_a_server_that_is_not_there_is_named(project):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unused.getsockname()[1]}"
        project.write("agents/a.yaml", f"model: ollama:x\nbaseUrl: http://{host}")
        outcome = project.run("agents/a.yaml", "Hi")
    assert outcome.code == 1 and f"Could not reach {host}" in outcome.err


@pytest.mark.parametrize("model", ["openai-compatible:test", CLAUDE])
@pytest.mark.parametrize(
    "event",
    ["{broken", "[1]", "7", '{"choices": 3, "type": "message_delta"}', '{"choices": [{"delta": {"content": 5}}]}'],
)
def test_nonsense_in_a_stream_is_a_failure_and_not_a_fault(project, provider, model, event):
    provider.otherwise = Answer([f"data: {event}\n\n".encode()])
    assert project.run(project.agent(model=model), "Hi", "--json").json["error"]["kind"] in ("unknown", "network")


def test_a_refusal_exits_3_with_its_reason(project, provider):
    provider.will(Answer([delta(refusal="I can"), delta(refusal="not."), *ending()]))
    outcome = project.run(project.agent(), "Hi", "--json")
    assert (outcome.code, outcome.json["status"]) == (3, "refused")
    assert outcome.json["stopDetails"] == {"category": None, "explanation": "I cannot."}


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
def test_any_line_ending_split_at_every_byte(project, provider, newline):
    body = b": hello\n\n" + b"".join(says("é\u2028", "👩‍👩‍👧").parts)
    provider.will(Answer([bytes([byte]) for byte in body.replace(b"\n", newline)]))
    assert json.loads(project.run(project.agent(), "Hi", "--json").out)["text"] == "é\u2028👩‍👩‍👧"
