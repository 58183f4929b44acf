"""The Gemini API, with every request checked against the types of Google's own SDK."""

import base64
import json

import pydantic
import pytest

from tests.support.checked_run import checked_run
from tests.support.provider import Answer, calls, fails, says, sse

TOOL = "instructions: Help.\ntools: {look: {description: Look., returns: found}}"
CALL = {"functionCall": {"name": "look", "args": {"q": 1}}}
RESULT = {"name": "look", "response": {"output": "found"}}
USAGE = {
    "promptTokenCount": 90,
    "toolUsePromptTokenCount": 10,
    "cachedContentTokenCount": 60,
    "candidatesTokenCount": 5,
    "thoughtsTokenCount": 15,
}


def check(body):
    from google.genai import types

    fields = {
        "contents": (list[types.Content], ...),
        "systemInstruction": (types.Content, None),
        "tools": (list[types.Tool], None),
        "toolConfig": (types.ToolConfig, None),
        "generationConfig": (types.GenerationConfig, None),
    }
    pydantic.create_model("Body", __config__={"extra": "forbid"}, **fields).model_validate_json(json.dumps(body))


def replies(*parts, finish="STOP", **candidate):
    """One chunk for each part. A part may be plain text."""
    contents = [{"role": "model", "parts": [{"text": part} if isinstance(part, str) else part]} for part in parts]
    chunks = [{"candidates": [{"content": one}], "usageMetadata": {"promptTokenCount": 1}} for one in contents]
    ending = [{"candidates": [{"finishReason": finish, **candidate}], "usageMetadata": USAGE}] if finish else []
    return Answer([sse(chunk) for chunk in chunks + ending])


@pytest.fixture
def run(project, provider):
    provider.otherwise = replies("Hello.")

    def run(text="", *options, model="gemini-3.5-flash", attempts=1):
        agent = project.agent(f"{text}\nretry: {{attempts: {attempts}}}", model=f"gemini:{model}")
        return checked_run(project, provider, check, agent, options)

    return run


@pytest.mark.parametrize(
    "broken",
    [
        {"messages": []},
        {"contents": [{"role": "user", "parts": [{"functionResponse": {"name": "look", "response": "found"}}]}]},
        {"tools": [{"functionDeclarations": [{"name": "look", "inputSchema": {}}]}]},
        {"generationConfig": {"thinkingConfig": {"budget": 1}}},
    ],
)
def test_the_check_rejects_a_broken_body(broken):
    body = {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}
    check(body)
    with pytest.raises(pydantic.ValidationError):
        check(body | broken)


def test_a_plain_turn(run, provider, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "g-test")
    result = run("instructions: Help.\ntemperature: 0.5\nmaxTokens: 300").json
    assert (result["text"], result["stopReason"]) == ("Hello.", "endTurn")
    assert result["usage"].items() >= {"promptTokens": 100, "completionTokens": 20, "cacheReadTokens": 60}.items()
    assert provider.last.path == "/v1/models/gemini-3.5-flash:streamGenerateContent?alt=sse"
    assert provider.last.headers["x-goog-api-key"] == "g-test"
    assert "Help." in provider.last.body["systemInstruction"]["parts"][0]["text"]
    assert provider.last.body["generationConfig"] == {"maxOutputTokens": 300, "temperature": 0.5}


def test_signatures_go_back_on_their_own_parts_and_invented_ids_do_not(run, provider):
    signed, empty = CALL | {"thoughtSignature": "c2ln"}, {"text": "", "thoughtSignature": "ZW5k"}
    numbered = {"functionCall": {"name": "look", "id": "g2"}}
    provider.will(replies({"text": "Hm", "thought": True}, "Look", "ing.", signed, numbered), replies("Found.", empty))
    events = run(TOOL, "--events", "--session", "s").lines
    assert [event["text"] for event in events if event["type"] == "thinking"] == ["Hm"]
    run(TOOL, "--session", "s")
    assert provider.last.body["contents"][1:4] == [
        {"role": "model", "parts": [{"text": "Looking."}, signed, numbered]},
        {"role": "user", "parts": [{"functionResponse": RESULT}, {"functionResponse": RESULT | {"id": "g2"}}]},
        {"role": "model", "parts": [{"text": "Found."}, empty]},
    ]
    run(TOOL, "--session", "s", model="gemini-2.5-flash")
    assert not any(mark in json.dumps(provider.last.body) for mark in ("thoughtSignature", "g2"))


def test_a_call_that_another_model_made_gets_the_stand_in_signature(run, project, provider):
    provider.will(calls(("look", {"q": 1}), ("missing", {})), says("Found."))
    project.run(project.agent(TOOL), "Go", "--session", "s")
    run(TOOL, "--session", "s")
    asked, results = (turn["parts"] for turn in provider.last.body["contents"][1:3])
    assert base64.b64decode(asked[0]["thoughtSignature"]) == b"skip_thought_signature_validator"
    assert [list(part["functionResponse"]["response"]) for part in results] == [["output"], ["error"]]
    assert "call_0" not in json.dumps(provider.last.body)


@pytest.mark.parametrize(
    ("model", "level", "expected"),
    [
        ("gemini-2.0-flash", "high", None),
        ("gemini-2.5-flash", None, None),
        ("gemini-3.5-flash", None, None),
        *(("gemini-2.5-flash", *pair) for pair in {"off": 0, "low": 4096, "medium": 16384, "high": 24576}.items()),
        *(("gemini-2.5-pro", *pair) for pair in {"off": 128, "low": 4096, "high": 32768, "max": 32768}.items()),
        ("gemini-2.5-flash-lite", "max", 24576),
        *((model, "off", "MINIMAL") for model in ("gemini-3.5-flash", "gemini-3.5-flash-lite")),
        *((model, "off", "LOW") for model in ("gemini-3-pro-preview", "gemini-3.7-flash", "gemini-4-argon")),
        *(("gemini-3.5-flash", level, level.upper()) for level in ("low", "medium", "high")),
        *(("gemini-3-pro-preview", level, "HIGH") for level in ("xhigh", "max")),
    ],
)
def test_thinking_model_by_model(run, provider, model, level, expected):
    run(f"thinking: {level}" if level else "", model=model)
    config = {"thinkingLevel" if isinstance(expected, str) else "thinkingBudget": expected}
    config |= {} if level == "off" else {"includeThoughts": True}
    assert provider.last.body["generationConfig"].get("thinkingConfig") == (None if expected is None else config)


@pytest.mark.parametrize(("model", "native"), [("gemini-3.5-flash", True), ("gemini-2.5-flash", False)])
def test_a_schema_beside_tools_is_native_from_generation_3(run, provider, model, native):
    schema = {"type": "object", "properties": {"city": {"type": "string"}}, "additionalProperties": False}
    provider.will(replies('{"city": "Oslo"}'))
    assert run(f"{TOOL}\noutput: {json.dumps(schema)}", model=model).code == 0
    config = provider.last.body["generationConfig"]
    sent = config.get("responseMimeType"), config.get("responseJsonSchema")
    assert sent == (("application/json", schema) if native else (None, None))


def test_images_and_pdfs(run, project, provider):
    project.write("a.png", b"\x89PNG\r\n\x1a\n")
    project.write("b.pdf", b"%PDF-1.4")
    run("", "--attach", "a.png", "--attach", "b.pdf")
    assert provider.last.body["contents"][0]["parts"][:2] == [
        {"inlineData": {"mimeType": "image/png", "data": "iVBORw0KGgo="}},
        {"inlineData": {"mimeType": "application/pdf", "data": "JVBERi0xLjQ="}},
    ]


def test_googles_own_tools_beside_ours(run, provider):
    agent = "tools: {look: {description: Look., returns: x}, web: {builtin: webSearch}, page: {builtin: webFetch}}"
    search = {"toolCall": {"id": "t1", "toolType": "GOOGLE_SEARCH_WEB"}, "thoughtSignature": "c2ln"}
    provider.will(replies(search, "Sunny.", groundingMetadata={"webSearchQueries": ["weather"]}))
    searched, plain = (run(agent, "--session", "s").json for _ in range(2))
    assert (searched["text"], searched["toolCalls"]) == ("Sunny.", [])
    assert searched["usage"]["costUSD"] > plain["usage"]["costUSD"]
    body = provider.last.body
    assert body["tools"][1:] == [{"googleSearch": {}}, {"urlContext": {}}]
    assert body["toolConfig"] == {"includeServerSideToolInvocations": True}
    assert body["contents"][1]["parts"] == [search, {"text": "Sunny."}]


@pytest.mark.parametrize(
    ("finish", "stop"),
    [
        *((finish, "maxTokens") for finish in ("MAX_TOKENS", "CONTINUATION")),
        *((finish, "refusal") for finish in ("SAFETY", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "IMAGE_SAFETY")),
        *((finish, "refusal") for finish in ("IMAGE_PROHIBITED_CONTENT", "MODEL_ARMOR")),
        *((finish, "error") for finish in ("RECITATION", "MALFORMED_FUNCTION_CALL", "OTHER", None)),
    ],
)
def test_every_way_to_finish(run, provider, finish, stop):
    provider.will(replies("Half", finish=finish))
    result = run().json
    assert result["stopReason"] == stop
    assert result.get("stopDetails") == ({"category": finish} if stop == "refusal" else None)


def test_a_blocked_prompt_is_a_refusal(run, provider):
    provider.will(Answer([sse({"promptFeedback": {"blockReason": "OTHER", "blockReasonMessage": "No."}})]))
    outcome = run()
    assert (outcome.code, outcome.json["stopDetails"]) == (3, {"category": "OTHER", "explanation": "No."})


def test_a_failure_in_mid_stream_runs_no_tool(run, provider):
    error = sse({"error": {"code": 503, "message": "Busy.", "status": "UNAVAILABLE"}})
    provider.will(Answer([*replies("Half", CALL, finish=None).parts, error]))
    assert (run(TOOL).json["error"]["kind"], len(provider.requests)) == ("overloaded", 1)


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ({"message": "No.", "details": [{"reason": "API_KEY_INVALID"}]}, "auth"),
        ({"message": "API key not valid."}, "auth"),
        ({"message": "No.", "details": "odd"}, "invalidRequest"),
    ],
)
def test_a_bad_key_is_told_from_a_bad_request(run, provider, monkeypatch, error, kind):
    monkeypatch.setenv("GEMINI_API_KEY", "g-test")
    provider.will(fails(400, {"error": {"code": 400, **error}}))
    failure = run().json["error"]
    assert (failure["kind"], "GEMINI_API_KEY" in failure["message"]) == (kind, kind == "auth")


@pytest.mark.parametrize(("delay", "requests"), [("0.01s", 2), ("3600s", 1)])
def test_the_delay_in_an_error_decides_whether_to_wait(run, provider, delay, requests):
    provider.will(fails(429, {"error": {"code": 429, "message": "Slow.", "details": [{}, {"retryDelay": delay}]}}))
    run(attempts=2)
    assert len(provider.requests) == requests


def test_a_server_that_does_not_stream(run, provider):
    whole = [{"candidates": [{"content": {"parts": [{"text": "Whole."}]}, "finishReason": "STOP"}]}]
    provider.will(Answer([json.dumps(whole).encode()], headers={"content-type": "application/json"}))
    assert run().json["text"] == "Whole."
