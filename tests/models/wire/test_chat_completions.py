"""What a Chat Completions server is sent, and what is made of its replies."""

import pytest
from pydantic import ValidationError

from tests.models.test_conversations import TOOL
from tests.support.provider import Answer, calls, delta, ending, fails, says, sse
from tests.support.sdk_types import check_chat

CLOSED = "{type: object, properties: {q: {type: string}}, required: [q], additionalProperties: false}"
OPTIONAL = "{type: object, properties: {q: {type: string}}, additionalProperties: false}"


@pytest.fixture
def sent(project, provider):
    """Runs an agent, and checks each body that it sends against the SDK's types."""

    def sent(model, text="", *args):
        before = len(provider.requests)
        outcome = project.run(project.agent(text, model=model), "Go", *args)
        assert outcome.code == 0, outcome.err
        for request in provider.requests[before:]:
            check_chat(request.body)
        return provider.last.body

    return sent


@pytest.mark.parametrize(
    "broken",
    [
        {"reasoning_effort": "some"},
        {"effort": "low"},
        {"messages": [{"role": "tool", "content": "found"}]},
        {"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": "data:"}]}]},
        {"tools": [{"type": "function", "function": {"name": "look", "input_schema": {}}}]},
    ],
)
def test_the_sdk_check_rejects_a_broken_body(broken):
    body = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "Hi"}]}
    check_chat(body)
    with pytest.raises(ValidationError):
        check_chat(body | broken)


def test_the_turn_after_tool_calls(sent, provider):
    provider.will(calls(("look", {}), ("look", {}), text="Looking."))
    roles = [message["role"] for message in sent("openai:gpt-5.1", f"{TOOL}\nthinking: low")["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "tool"]


@pytest.mark.parametrize(
    ("model", "off", "highest"),
    [
        ("o3", "low", "high"),
        ("gpt-5", "low", "high"),
        ("gpt-5-mini", "low", "high"),
        ("gpt-5.1", "none", "high"),
        ("gpt-5.5", "none", "xhigh"),
        ("gpt-5.5-pro", "low", "xhigh"),
        ("gpt-5.6-sol", "none", "xhigh"),
        ("gpt-6-sol", "none", "xhigh"),
        ("gpt-6-luna", "none", "xhigh"),
        ("gpt-6.1-terra", "none", "xhigh"),
        ("gpt-6.2-sol", "low", "xhigh"),
        ("gpt-6.3-astra", "low", "xhigh"),
    ],
)
def test_effort_model_by_model(sent, model, off, highest):
    efforts = {"thinking: false": off, "thinking: xhigh": highest, "effort: max": highest, "effort: low": "low"}
    for text, effort in efforts.items():
        assert sent(f"openai:{model}", text)["reasoning_effort"] == effort
    unset = sent(f"openai:{model}", "temperature: 0.5")
    assert not unset.keys() & {"reasoning_effort", "temperature", "max_tokens"}
    assert unset["max_completion_tokens"] == 4096 + 16384


def test_a_declared_level_is_sent(sent):
    text = "effort: max\ncapabilities: {thinkingLevels: [low, max]}"
    assert sent("openai:gpt-5.6-sol", text)["reasoning_effort"] == "max"


@pytest.mark.parametrize(("model", "cap"), [("openai:gpt-4o", "max_completion_tokens"), ("groq:llama", "max_tokens")])
def test_a_model_that_cannot_think_gets_no_effort(sent, model, cap):
    body = sent(model, "thinking: high\ntemperature: 0.5")
    assert (body.get("reasoning_effort"), body["temperature"], body[cap]) == (None, 0.5, 4096)


@pytest.mark.parametrize(("schema", "strict"), [(CLOSED, True), (OPTIONAL, None)])
def test_only_a_schema_with_every_property_required_is_strict(sent, provider, schema, strict):
    provider.otherwise = says('{"q": "x"}')
    text = f"output: {schema}\ntools: {{look: {{description: Look., returns: found, parameters: {schema}}}}}"
    body = sent("openai:gpt-4o", text)
    answer = body["response_format"]["json_schema"]
    assert (answer["name"], answer.get("strict"), body["tools"][0]["function"].get("strict")) == (
        "response",
        strict,
        strict,
    )
    body = sent("openai-compatible:test", text)
    assert "response_format" not in body and "strict" not in body["tools"][0]["function"]


def test_a_schemas_title_becomes_a_name_that_openai_takes(sent, provider):
    provider.will(says('{"q": "x"}'))
    body = sent("openai:gpt-4o", f"output: {{title: Menú {'x' * 70}, {CLOSED[1:]}")
    assert body["response_format"]["json_schema"]["name"] == "Men__" + "x" * 59


def test_images_and_pdfs(sent, project):
    files = project.write("a.png", b"\x89PNG"), project.write("b.pdf", b"%PDF-")
    assert sent("openai:gpt-4o", "", "--attach", files[0], "--attach", files[1])["messages"][-1]["content"] == [
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw=="}},
        {"type": "file", "file": {"filename": "b.pdf", "file_data": "data:application/pdf;base64,JVBERi0="}},
        {"type": "text", "text": "Go"},
    ]


@pytest.mark.parametrize(
    ("model", "more", "cost"),
    [
        ("openrouter:a/b", {}, 0.25),
        ("openrouter:a/b", {"is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, 5.25),
        ("openai-compatible:b", {}, None),
    ],
)
def test_openrouter_says_what_it_charged(project, provider, model, more, cost):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "cost": 0.25, **more}
    provider.will(Answer([delta(content="Hi"), sse({"choices": [], "usage": usage}), b"data: [DONE]\n\n"]))
    assert project.run(project.agent(model=model), "Go", "--json").json["usage"].get("costUSD") == cost


@pytest.mark.parametrize(
    "rejection",
    [
        fails(400, {"error": {"message": "Unknown parameter: stream_options"}}),
        fails(422, {"detail": [{"loc": ["body", "stream_options"], "msg": "Extra inputs are not permitted"}]}),
    ],
)
def test_a_server_that_rejects_stream_options_is_sent_them_only_once(sent, provider, rejection):
    provider.will(rejection, calls(("look", {})))
    sent(f"openai-compatible:strict-{rejection.status}", TOOL)
    assert ["stream_options" in request.body for request in provider.requests] == [True, False, False]


def test_a_content_filters_chunks_are_passed_over(project, provider):
    filters = [{"prompt_filter_results": []}, {"choices": []}, {"choices": [{"index": 0, "finish_reason": None}]}]
    provider.will(Answer([*map(sse, filters), delta(content="Hi"), *map(sse, filters), *ending()]))
    assert project.run(project.agent(), "Go").out == "Hi\n"


@pytest.mark.parametrize(
    "first",
    [b"\xef\xbb\xbf" + delta(content="Hello"), sse({"choices": [{"delta": {"content": "Hello"}}], "x_groq": None})],
    ids=["byte-order mark", "null x_groq"],
)
def test_an_odd_first_event_is_read(project, provider, first):
    provider.will(Answer([first, delta(content=" there."), *ending()]))
    assert project.run(project.agent(""), "Hi").out == "Hello there.\n"
