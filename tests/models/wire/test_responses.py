"""OpenAI's Responses API, with every request checked against the types of OpenAI's own SDK."""

import json

import pydantic
import pytest

from tests.support import sdk_types
from tests.support.checked_run import checked_run
from tests.support.provider import Answer, calls, sse

TOOL = "instructions: Help.\ntools: {look: {description: Look., returns: found}}"
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "look", "arguments": '{"q": 1}'}
SEARCH = {"type": "web_search_call", "id": "ws_1", "status": "completed", "action": {"type": "search", "query": "q"}}
USAGE = {"input_tokens": 100, "output_tokens": 20, "input_tokens_details": {"cached_tokens": 60}}


def check(body):
    sdk_types.check("openai.types.responses.response_create_params", "ResponseCreateParamsStreaming", body)


def message(text, **fields):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content} | fields


def event(kind, **fields):
    return sse({"type": f"response.{kind}", **fields})


def replies(*items, end="completed", **response):
    """An item that is bytes is sent as it is."""
    parts = []
    for index, item in enumerate(items):
        if isinstance(item, bytes):
            parts.append(item)
            continue
        begun = item | {"encrypted_content": "sea"} if "encrypted_content" in item else item
        parts.append(event("output_item.added", output_index=index, item=begun))
        parts += [event("output_text.delta", delta=part["text"]) for part in item.get("content", ()) if "text" in part]
        parts.append(event("output_item.done", output_index=index, item=item))
    return Answer([*parts, event(end, response={"usage": USAGE, **response})] if end else parts)


@pytest.fixture
def run(project, provider):
    provider.otherwise = replies(message("Hello."))

    def run(text="", *options, model="gpt-5.5"):
        agent = project.agent(f"{text}\nretry: {{attempts: 1}}", model=f"openai-responses:{model}")
        return checked_run(project, provider, check, agent, options)

    return run


@pytest.mark.parametrize(
    "broken",
    [
        {"max_tokens": 5},
        {"input": [{"type": "function_call_output", "call_id": "c"}]},
        {"input": [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}]},
        {"tools": [{"type": "function", "function": {"name": "look"}}]},
        {"reasoning": {"effort": "off"}},
    ],
)
def test_the_check_rejects_a_broken_body(broken):
    body = {"model": "gpt-5", "input": "Hi", "stream": True}
    check(body)
    with pytest.raises(pydantic.ValidationError):
        check(body | broken)


def test_a_plain_turn(run, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    result = run("instructions: Help.\ntemperature: 0.5", model="gpt-4o").json
    assert (result["text"], result["stopReason"]) == ("Hello.", "endTurn")
    assert result["usage"].items() >= {"promptTokens": 100, "completionTokens": 20, "cacheReadTokens": 60}.items()
    assert (provider.last.path, provider.last.headers["authorization"]) == ("/v1/responses", "Bearer sk-test")
    body = provider.last.body
    assert "Help." in body["instructions"]
    assert (body["temperature"], body["max_output_tokens"], body["store"]) == (0.5, 4096, False)
    assert "include" not in body


def test_reasoning_and_phase_go_back_whole_and_only_to_the_same_model(run, provider):
    commentary = message("Looking.", phase="commentary")
    provider.will(replies(REASONING, commentary, CALL), replies(message("Found.", phase="final_answer")))
    run(f"{TOOL}\ntemperature: 0.5", "--session", "s")
    result = {"type": "function_call_output", "call_id": "call_1", "output": "found"}
    assert provider.last.body["input"][1:] == [REASONING, commentary, CALL, result]
    assert provider.last.body["include"] == ["reasoning.encrypted_content"]
    assert "temperature" not in provider.last.body
    run(TOOL, "--session", "s")
    assert provider.last.body["input"][5]["phase"] == "final_answer"
    run(TOOL, "--session", "s", model="gpt-5")
    assert provider.last.body["input"][1:4] == [
        {"type": "message", "role": "assistant", "content": "Looking."},
        {"type": "function_call", "call_id": "call_1", "name": "look", "arguments": '{"q": 1}'},
        result,
    ]


def test_reasoning_that_would_be_rejected_is_not_sent_back(run, provider):
    provider.will(replies({"type": "reasoning", "id": "rs_0", "summary": []}, CALL), replies(message("So."), REASONING))
    run(TOOL, "--session", "s")
    run(TOOL, "--session", "s")
    assert not any(mark in json.dumps(provider.last.body) for mark in ("rs_0", "rs_1", "fc_1"))
    assert [item.get("call_id") for item in provider.last.body["input"][1:3]] == ["call_1", "call_1"]


def test_a_long_id_from_another_provider_is_shortened(run, project, provider):
    answer = calls(("look", {}))
    provider.will(Answer([part.replace(b"call_0", b"x" * 200) for part in answer.parts]), calls(text="Found."))
    project.run(project.agent(TOOL), "Go", "--session", "s")
    run(TOOL, "--session", "s")
    call, result = provider.last.body["input"][1:3]
    assert call["call_id"] == result["call_id"] and len(call["call_id"]) == 64


def test_parallel_calls_with_one_id_are_told_apart(run, provider):
    provider.will(replies(REASONING, CALL, CALL | {"id": "fc_2", "arguments": ""}))
    assert [call["args"] for call in run(TOOL).json["toolCalls"]] == [{"q": 1}, {}]
    ids = [item["call_id"] for item in provider.last.body["input"][2:]]
    assert ids[:2] == ids[2:] and ids[0] != ids[1]


def test_summaries_and_raw_reasoning_are_shown_as_thinking(run, provider):
    summary = [event("reasoning_summary_part.added"), event("reasoning_summary_text.delta", delta="Hm")]
    provider.will(replies(*summary, *summary, event("reasoning_text.delta", delta="!"), message("Yes.")))
    assert "".join(line["text"] for line in run("", "--events").lines if line["type"] == "thinking") == "Hm\n\nHm!"


@pytest.mark.parametrize(
    ("model", "setting", "effort"),
    [
        ("gpt-5.5", "", None),
        ("gpt-4o", "thinking: high", None),
        ("gpt-4.1", "effort: high", None),
        *((model, "thinking: off", "none") for model in ("gpt-5.1", "gpt-5.5", "gpt-5.6-sol", "gpt-5.6-luna")),
        *((model, "thinking: off", "low") for model in ("gpt-5", "gpt-5-mini", "gpt-5.5-pro", "o3", "o4-mini")),
        *(("gpt-5", f"thinking: {level}", level) for level in ("low", "medium", "high")),
        *((model, f"thinking: {level}", "high") for model in ("o3", "gpt-5.1") for level in ("xhigh", "max")),
        *((model, f"thinking: {level}", "xhigh") for model in ("gpt-5.5", "gpt-6-luna") for level in ("xhigh", "max")),
        ("gpt-5.6-terra", "thinking: low\neffort: high", "high"),
        ("gpt-5.6-sol", "thinking: max\ncapabilities: {thinkingLevels: [low, high, max]}", "max"),
    ],
)
def test_thinking_model_by_model(run, provider, model, setting, effort):
    run(setting, model=model)
    expected = effort and {"effort": effort} | ({} if effort == "none" else {"summary": "auto"})
    assert provider.last.body.get("reasoning") == expected


@pytest.mark.parametrize(("required", "strict"), [(["city"], True), ([], False)])
def test_a_schema_is_strict_only_if_it_can_be(run, provider, required, strict):
    properties = {"city": {"type": "string"}}
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    tools = {"look": {"description": "Look.", "returns": "found", "parameters": schema}}
    provider.will(replies(message('{"city": "Oslo"}')))
    assert run(f"tools: {json.dumps(tools)}\noutput: {json.dumps(schema | {'title': 'A city'})}").code == 0
    form = provider.last.body["text"]["format"]
    assert (form["name"], form["strict"], form["schema"]["properties"]) == ("A_city", strict, properties)
    assert provider.last.body["tools"][0]["strict"] is strict


def test_images_and_pdfs(run, project, provider):
    project.write("a.png", b"\x89PNG\r\n\x1a\n")
    project.write("b.pdf", b"%PDF-1.4")
    run("", "--attach", "a.png", "--attach", "b.pdf")
    image, pdf, _ = provider.last.body["input"][0]["content"]
    assert image["image_url"] == "data:image/png;base64,iVBORw0KGgo="
    assert (pdf["filename"], pdf["file_data"]) == ("b.pdf", "data:application/pdf;base64,JVBERi0xLjQ=")


def test_a_web_search_is_limited_paid_for_and_not_run_here(run, provider):
    agent = "tools: {web: {builtin: webSearch, allowedDomains: [example.org], maxUses: 2}}"
    provider.will(replies(SEARCH, message("Sunny.")))
    searched, plain = (run(agent, "--session", "s").json for _ in range(2))
    assert (searched["text"], searched["toolCalls"]) == ("Sunny.", [])
    assert searched["usage"]["costUSD"] > plain["usage"]["costUSD"]
    body = provider.last.body
    assert body["tools"] == [{"type": "web_search", "filters": {"allowed_domains": ["example.org"]}}]
    assert (body["max_tool_calls"], body["input"][1]) == (2, SEARCH)


def test_a_refusal_has_its_explanation_and_runs_no_tool(run, provider):
    provider.will(replies(message("", content=[{"type": "refusal", "refusal": "No."}]), CALL))
    result = run(TOOL).json
    assert (result["stopReason"], result["text"], result["toolCalls"]) == ("refusal", "", [])
    assert result["stopDetails"] == {"category": None, "explanation": "No."}


@pytest.mark.parametrize(
    ("reason", "stop"), [("max_output_tokens", "maxTokens"), ("content_filter", "refusal"), ("other", "error")]
)
def test_an_incomplete_reply(run, provider, reason, stop):
    provider.will(replies(message("Half"), end="incomplete", incomplete_details={"reason": reason}))
    assert run().json["stopReason"] == stop


def test_a_call_that_was_cut_off_never_runs(run, provider):
    cut = CALL | {"arguments": "", "status": "incomplete"}
    provider.will(replies(REASONING, cut, end="incomplete", incomplete_details={"reason": "max_output_tokens"}))
    run(TOOL, "--session", "s")
    run(TOOL, "--session", "s")
    assert "found" not in [item.get("output") for item in provider.last.body["input"]]


@pytest.mark.parametrize(
    ("last", "kind"),
    [
        (event("failed", response={"error": {"code": "server_error", "message": "Oh."}}), "overloaded"),
        (sse({"type": "error", "code": "rate_limit_exceeded", "message": "Oh."}), "rateLimit"),
        (sse({"error": {"code": 400, "message": "Oh."}}), "invalidRequest"),
        (b"", "network"),
    ],
)
def test_a_failure_in_mid_stream(run, provider, last, kind):
    provider.will(replies(message("Half"), CALL, last, end=None))
    outcome = run(TOOL)
    assert (outcome.code, outcome.json["error"]["kind"], len(provider.requests)) == (1, kind, 1)


def test_a_server_that_does_not_stream(run, provider):
    whole = {"status": "completed", "output": [message("Whole.")], "usage": USAGE}
    provider.will(Answer([json.dumps(whole).encode()], headers={"content-type": "application/json"}))
    assert run().json["text"] == "Whole."
