import asyncio
import json
import os

import numpy as np
import pytest

from runner.core.passages import EmbeddingsUnavailable
from runner.models import retry
from runner.models.embeddings import embedder_for, loader, local
from runner.models.embeddings.encoder import batches
from runner.models.settings import SettingError, Settings
from tests.models.local.hub import Hub
from tests.support.embedding import embeds
from tests.support.provider import fails

KEY = "sk-a-key-that-is-long-enough"


def embed(embedder, texts, events=None):
    return asyncio.run(embedder.embed(texts, ([] if events is None else events).append))


def openai(provider):
    env = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": provider.url}
    return embedder_for("openai:text-embedding-3-small", Settings(), env)


@pytest.fixture
def hub():
    server = Hub()
    yield server
    server.close()


def from_hub(hub):
    return embedder_for("local", Settings(), {**os.environ, "HF_ENDPOINT": hub.url})


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("openai", "both a provider and a model"),
        ("", "both a provider and a model"),
        ("opnai:small", "Did you mean 'openai'"),
        ("local:some/other", "only local embedding model"),
        ("anthropic:any", "cannot get embeddings from anthropic"),
        ("openai:text-embedding-3-small", "OPENAI_API_KEY is not set"),
    ],
)
def test_a_name_that_cannot_work_is_refused(name, said):
    with pytest.raises(SettingError, match=said):
        embedder_for(name, Settings(), {})


def test_a_stall_timeout_of_0_waits_for_ever(project, provider):
    provider.otherwise = embeds
    project.write("help/a.md", "A red fox.")
    rag = "rag: {documents: [../help/], vectorStore: {embeddingModel: 'openai-compatible:embed'}}"

    found = project.run("search", project.agent(f"{rag}\nretry: {{attempts: 1, stallTimeoutMs: 0}}"), "red fox")

    assert (found.code, found.err) == (0, "")
    assert "help/a.md" in found.out


def test_openai_gives_unit_vectors_with_usage_and_cost(provider):
    provider.otherwise = embeds
    matrix, usage = embed(openai(provider), ["red red fox"] * 150 + [""])
    assert [len(request.body["input"]) for request in provider.requests] == [100, 51]
    assert (provider.last.path, provider.last.headers["authorization"]) == ("/v1/embeddings", f"Bearer {KEY}")
    assert provider.last.body["input"][-1]
    assert (len(matrix), matrix.dtype, matrix[0] @ matrix[149]) == (151, np.float32, pytest.approx(1))
    assert usage.prompt_tokens == 451
    assert 0 < usage.cost_usd < 0.001


def test_vectors_are_put_in_the_order_of_the_texts(provider):
    provider.will(fails(200, {"data": [{"index": 1, "embedding": [0, 2]}, {"index": 0, "embedding": [3, 0]}]}))
    matrix, usage = embed(openai(provider), ["a", "b"])
    assert (matrix.tolist(), usage.cost_usd) == ([[1, 0], [0, 1]], None)


def test_gemini(provider):
    provider.will(fails(200, {"embeddings": [{"values": [0, 5]}]}))
    settings = Settings("gemini:gemini-2.5-flash", base_url=provider.origin, api_key=KEY)
    assert embed(embedder_for("gemini:vectors", settings, {}), ["hi"])[0].tolist() == [[0, 1]]
    assert (provider.last.path, provider.last.headers["x-goog-api-key"]) == ("/models/vectors:batchEmbedContents", KEY)
    assert provider.last.body == {"requests": [{"model": "models/vectors", "content": {"parts": [{"text": "hi"}]}}]}


def test_azure(provider):
    provider.will(embeds)
    embed(embedder_for("azure:vectors", Settings("azure:chat", base_url=provider.origin, api_key=KEY), {}), ["hi"])
    assert (provider.last.path, provider.last.headers["api-key"]) == ("/openai/v1/embeddings", KEY)


def test_the_chat_models_key_and_headers_stay_with_its_provider(provider, second_provider):
    provider.will(embeds)
    settings = Settings("anthropic:claude", base_url=second_provider.url, api_key=KEY, headers={"x-team": KEY})
    embed(embedder_for("openai:small", settings, {"OPENAI_BASE_URL": provider.url}), ["hi"])
    assert KEY not in json.dumps(provider.last.headers)
    assert not second_provider.requests


def test_a_passing_failure_is_retried_and_a_refused_key_is_not_shown(provider, monkeypatch):
    monkeypatch.setattr(retry, "FIRST_WAIT_SECONDS", 0)
    provider.will(fails(429), fails(401, {"error": {"message": f"Bad key {KEY}"}}))
    with pytest.raises(EmbeddingsUnavailable, match="did not accept the key") as caught:
        embed(openai(provider), ["hi"])
    assert KEY not in str(caught.value)
    assert len(provider.requests) == 2


@pytest.mark.parametrize(
    "body", ["<html>", [], {"data": []}, {"data": [{"embedding": "AAAA"}]}, {"data": [{"embedding": [None]}]}]
)
def test_a_reply_that_is_not_vectors(provider, body):
    provider.will(fails(200, body))
    with pytest.raises(EmbeddingsUnavailable, match="something other than embeddings"):
        embed(openai(provider), ["hi"])


def test_a_failed_download_is_left_alone_for_a_while(hub):
    for _ in range(2):
        with pytest.raises(EmbeddingsUnavailable, match="does not allow its download"):
            embed(from_hub(hub), ["hi"])
    assert len(hub.requests) == 1
    impatient = local.LocalEmbedder(from_hub(hub).env, local.ENGLISH._replace(seconds_before_retry=0))
    with pytest.raises(EmbeddingsUnavailable):
        embed(impatient, ["hi"])
    assert len(hub.requests) == 2


def test_two_callers_download_once_and_a_bad_file_is_named(hub):
    hub.repos[local.REPOSITORY] = {local.WEIGHTS: b"not a model", loader.TOKENIZER: b"{}"}
    events = []

    async def both():
        calls = (from_hub(hub).embed(["hi"], events.append) for _ in range(2))
        return await asyncio.gather(*calls, return_exceptions=True)

    errors = asyncio.run(both())
    assert [isinstance(error, EmbeddingsUnavailable) and "is damaged" in str(error) for error in errors] == [True] * 2
    assert sum(seen.method == "GET" for seen in hub.requests) == 2
    assert [event.data["done"] for event in events if event.type == "progress"][-1] == len(b"not a model")


def test_batches_hold_texts_of_like_length():
    assert list(batches([256, 5, 256, 256, 6, 256, 256])) == [[1, 4, 0, 2], [3, 5, 6]]


@pytest.mark.slow
@pytest.mark.downloads
def test_the_real_model_matches_by_meaning(tmp_path):
    embedder = embedder_for("local", Settings(), {**os.environ, "AGENTRUN_CACHE": str(tmp_path)})
    matrix, _ = embed(embedder, ["The moon is bright. " * 500, "I want my money back", "How to get a refund", "\ud800"])
    assert matrix.shape == (4, 384)
    assert matrix[1] @ matrix[2] > 0.5 > matrix[1] @ matrix[0]
