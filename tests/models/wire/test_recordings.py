"""Real providers' replies, whole and cut at seeded places."""

import asyncio
import json
import random

import pytest

from runner.core.events import ignore
from runner.core.messages import Message
from runner.core.model import Request
from runner.models.connect import plan
from runner.models.settings import RetryPolicy, Settings
from tests.support.project import shared_folders
from tests.support.provider import Answer

PROVIDERS = {
    "anthropic": "anthropic-compatible",
    "openai-chat": "openai-compatible",
    "openai-responses": "openai-responses",
    "gemini": "gemini",
    "bedrock-converse": "bedrock-converse",
}


def in_pieces(body, seed):
    cuts = sorted(random.Random(seed).sample(range(len(body)), min(len(body), 150))) if seed else []
    return [body[start:end] for start, end in zip([0, *cuts], [*cuts, len(body)], strict=True)]


@pytest.mark.parametrize("folder", [case for name in PROVIDERS for case in shared_folders("recordings", f"{name}/*")])
def test_a_recorded_reply_gives_its_expected_result(provider, folder):
    case = json.loads((folder / "case.json").read_bytes())
    expected = {key: value for key, value in case["expect"].items() if value is not None}
    settings = Settings(
        case["model"], PROVIDERS[case["protocol"]], "key", base_url=provider.url, retry=RetryPolicy(attempts=1)
    )
    model = plan(settings, {}).connect(look_up_prices=False)
    for seed in range(3):
        parts = in_pieces((folder / "response.body").read_bytes(), seed)
        provider.will(Answer(parts, case["status"], {"content-type": case["content_type"]}))
        reply = asyncio.run(model.call(Request((Message("user", "Hi"),)), ignore))
        got = {
            "text": reply.message.text,
            "tool_calls": [{"name": c.name, "arguments": c.args} for c in reply.message.tool_calls if not c.malformed],
            "stop_reason": reply.stop_reason,
            "input_tokens": reply.usage.prompt_tokens,
            "output_tokens": reply.usage.completion_tokens,
            "cache_read_tokens": reply.usage.cache_read_tokens,
        }
        assert {key: got[key] for key in expected} == expected
