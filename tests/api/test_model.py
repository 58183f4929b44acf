"""The model client on its own."""

import asyncio
import queue
import threading

import pytest

import runner
from tests.support.provider import calls, fails, says


@pytest.fixture(autouse=True)
def no_default():
    yield
    runner.set_default_provider()


def model_at(provider, **settings):
    return runner.Model("openai-compatible:test", baseUrl=provider.url, **settings)


def test_a_conversation_with_a_tool(provider):
    model, tools = model_at(provider, temperature=0.1), [{"name": "look", "parameters": {"q": {"type": "string"}}}]
    provider.will(calls(("look", {"q": "a"})))
    first = model.complete("Hi", system="Be brief.", tools=tools)
    assert (first.stop_reason, first.tool_calls[0].args) == ("toolCalls", {"q": "a"})
    result = {"role": "tool", "tool_call_id": first.tool_calls[0].id, "content": "found"}
    assert asyncio.run(model.acomplete(["Hi", first, result], tools=tools)).text == "Hello."
    assert [role for role, _ in provider.last.said] == ["user", "assistant", "tool"]
    assert (provider.requests[0].system, provider.last.body["temperature"]) == ("Be brief.", 0.1)


@pytest.mark.parametrize(("name", "kind"), [("nobody:x", "invalidRequest"), ("groq:x", "auth")])
def test_even_an_unknown_provider_or_a_missing_key_is_data(name, kind):
    stream = runner.Model(name).stream("Hi")
    assert [event.type for event in stream] == ["model-start", "model-end"]
    assert (stream.result.stop_reason, stream.result.error.kind) == ("error", kind)


def test_a_wrong_setting_is_an_exception():
    with pytest.raises(TypeError, match="max_tokens"):
        runner.Model("local", max_tokens=5)
    with pytest.raises(ValueError, match="temperature"):
        runner.Model("local", temperature=85)


def test_the_one_start_event_names_the_model_that_answers(provider):
    moves = []
    provider.will(fails(500))
    model = model_at(
        provider, retry={"attempts": 1}, fallbackProviders=["b"], on_failover=lambda *move: moves.append(move)
    )
    assert [event.data["model"] for event in model.stream("Hi") if event.type == "model-start"] == [
        "openai-compatible:b"
    ]
    assert [(old, new, error["kind"]) for old, new, error in moves] == [
        ("openai-compatible:test", "openai-compatible:b", "overloaded")
    ]


def test_output_is_validated_and_repaired(provider):
    provider.will(says("No."), says('{"n": 2}'))
    reply = model_at(provider).complete("Hi", output={"n": {"type": "integer"}})
    assert (reply.parsed, reply.usage.total_tokens) == ({"n": 2}, 30)
    assert model_at(provider).complete("Hi", output={"n": {"type": "integer"}}).error.kind == "invalidOutput"


def test_the_verdict_comes_after_the_answer_and_only_to_a_callback(provider, second_provider):
    consensus, verdicts, answered = {"models": [{"baseUrl": second_provider.url}]}, queue.Queue(), threading.Event()
    model_at(provider, consensus=consensus).complete("Hi")
    assert second_provider.requests == []
    second_provider.will(says(answered, "Hello."))
    assert model_at(provider, consensus=consensus, on_verdict=verdicts.put).complete("Hi").text == "Hello."
    assert verdicts.empty()
    answered.set()
    assert verdicts.get(timeout=30)["agreement"] == "full"


def test_the_process_default_ranks_between_the_file_and_the_environment(
    project, provider, second_provider, monkeypatch
):
    monkeypatch.setenv("AGENTRUN_MODEL", "openrouter:from-environment")
    for vendor in ("OPENAI", "OPENROUTER"):
        monkeypatch.setenv(f"{vendor}_API_KEY", "from-environment")
        monkeypatch.setenv(f"{vendor}_BASE_URL", second_provider.url)
    runner.set_default_provider("openai", model="default", api_key="default", base_url=provider.url)

    def sent(text, to=provider):
        runner.load(project.write("agents/a.yaml", text)).generate("Hi")
        request = to.requests.pop()
        return request.body["model"], request.headers["authorization"].removeprefix("Bearer ")

    assert sent("name: A") == sent("baseUrl: ''\nprovider: openai") == ("default", "default")
    assert sent("model: mine\napiKey: mine") == ("mine", "mine")
    assert sent("model: openrouter:other", to=second_provider) == ("other", "from-environment")
    with pytest.raises(runner.DefinitionError, match="not openai's own"):
        runner.load(project.write("agents/a.yaml", "model: openai:a\nbaseUrl: https://elsewhere.invalid"))
