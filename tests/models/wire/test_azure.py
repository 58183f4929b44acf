"""Azure OpenAI."""

import pytest

from runner.models.connect import plan
from runner.models.settings import MissingCredentials, SettingError, Settings
from tests.support.provider import Answer, fails, says, sse

DEPLOYED = "/openai/deployments/shop/chat/completions?api-version=2024-10-21"
PLAIN = "/openai/v1/chat/completions"


@pytest.fixture
def run(project, provider):
    def run(*options, path="", variables="AZURE_OPENAI_API_KEY=made-up"):
        project.write(".env", f"AZURE_OPENAI_ENDPOINT={provider.origin}{path}\n{variables}")
        return project.run(project.write("agents/a.yaml", "model: azure:shop"), "Hi", *options)

    return run


@pytest.mark.parametrize(
    ("path", "version", "expected"),
    [
        ("/", "", PLAIN),
        ("", "2024-10-21", DEPLOYED),
        ("/openai/v1/", "2024-10-21", PLAIN),
        (DEPLOYED, "", DEPLOYED),
        ("/gateway", "", f"/gateway{PLAIN}"),
    ],
)
def test_the_address_however_it_was_pasted(run, provider, path, version, expected):
    assert run(path=path, variables=f"OPENAI_API_VERSION={version}").out == "Hello.\n"
    assert (provider.last.path, provider.last.body["model"]) == (expected, "shop")
    assert "max_completion_tokens" in provider.last.body


@pytest.mark.parametrize(
    ("variable", "expected"), [("AZURE_OPENAI_API_KEY", ("k", None)), ("AZURE_OPENAI_AD_TOKEN", (None, "Bearer k"))]
)
def test_a_key_or_a_token(run, provider, variable, expected):
    run(variables=f"{variable}=k")
    assert (provider.last.headers.get("api-key"), provider.last.headers.get("authorization")) == expected


def test_the_filters_own_chunks_are_passed_over(run, provider):
    notes = [sse({"prompt_filter_results": []}), sse({"choices": [{"index": 0, "content_filter_results": {}}]})]
    provider.will(Answer(notes + says("Hello.").parts))
    assert run().out == "Hello.\n"


def test_a_filtered_prompt_is_a_refusal(run, provider):
    results = {"hate": {"filtered": False}, "violence": {"filtered": True}}
    error = {"code": "content_filter", "message": "Filtered.", "innererror": {"content_filter_result": results}}
    provider.will(fails(400, {"error": error}), fails(400))
    assert run("--json").json["stopDetails"] == {"category": "violence", "explanation": "Filtered."}
    assert run("--json").json["error"]["kind"] == "invalidRequest"


def test_a_rejected_option_is_left_out_on_a_second_try(run, provider):
    provider.will(fails(400, {"error": {"message": "Unrecognized request argument: stream_options"}}))
    assert run().out == "Hello.\n"
    assert ["stream_options" in got.body for got in provider.requests] == [True, False]


@pytest.mark.parametrize(
    ("env", "name"),
    [
        ({}, "AZURE_OPENAI_ENDPOINT"),
        ({"AZURE_OPENAI_ENDPOINT": "https://shop.example.com"}, "AZURE_OPENAI_API_KEY"),
        ({"AZURE_OPENAI_ENDPOINT": "https://shop.example.com", "OPENAI_API_VERSION": "1&b=2"}, "OPENAI_API_VERSION"),
    ],
)
def test_a_missing_or_odd_variable(env, name):
    with pytest.raises(MissingCredentials, match=rf"{name}.*\.env"):
        plan(Settings("azure:shop"), env).route()


def test_the_key_stays_with_its_own_resource():
    env = {"AZURE_OPENAI_ENDPOINT": "https://shop.example.com", "AZURE_OPENAI_API_KEY": "key"}
    with pytest.raises(SettingError, match="apiKey"):
        plan(Settings("azure:shop", base_url="https://other.example.com"), env).route()
