import asyncio
import contextlib
import json

import pytest

from runner.models.local.worker import Worker

KEY = "key-of-the-test-server"


@contextlib.contextmanager
def llama_cpp_server(path):
    worker = Worker("runner.models.local.serve", {"path": str(path), "context": 1024, "threads": 1, "key": KEY})
    try:
        yield asyncio.run(asyncio.wait_for(worker.report(), 300))["address"]
    finally:
        worker.stop()


def hold_a_conversation(project, provider, address):
    agent = project.write(
        f"agents/{provider}.yaml",
        f"""
        name: Geographer
        model: {provider}:smollm2
        baseUrl: {address}/v1
        apiKey: ${{SERVER_KEY}}
        instructions: Answer in one sentence.
        temperature: 0
        maxTokens: 40
        """,
    )

    def ask(message, *options):
        outcome = project.run(agent, message, "--json", *options)
        # So small a model may talk on until it is stopped.
        assert outcome.json.get("stopReason") in ("endTurn", "maxTokens"), f"{provider}: {outcome.err}"
        return outcome.json

    follow_up = "Tell me more about that city."
    first = ask("What is the capital of France?", "--session", provider)
    second, alone = ask(follow_up, "--session", provider), ask(follow_up)
    assert "Paris" in first["text"], provider
    assert "Paris" in second["text"], provider
    assert second["text"] != alone["text"], provider
    history = second["usage"]["promptTokens"] - alone["usage"]["promptTokens"]
    assert history > first["usage"]["completionTokens"] > 0, provider


@pytest.mark.slow
@pytest.mark.downloads
def test_a_real_model_is_downloaded_converted_and_answers_in_each_protocol(project, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTRUN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("SERVER_KEY", KEY)
    project.write(
        "agents/a.yaml",
        """
        name: Geographer
        model: local:HuggingFaceTB/SmolLM2-135M-Instruct
        instructions: Answer in one sentence.
        temperature: 0
        maxTokens: 40
        """,
    )
    with project.start("agents/a.yaml", "What is the capital of France?", "--json") as process:
        out, err = process.communicate(timeout=600)
    assert process.returncode == 0, err
    assert "Paris" in json.loads(out)["text"]

    # One test for all of them, so that the model is downloaded once.
    (converted,) = (tmp_path / "cache").rglob("*.gguf")
    with llama_cpp_server(converted) as address:
        for provider in ("openai-compatible", "anthropic-compatible", "openai-responses"):
            hold_a_conversation(project, provider, address)
