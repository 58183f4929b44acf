import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from runner.core.messages import Message, ToolCall, ToolResult, ToolSpec
from runner.core.model import Request
from runner.models.local.engine import engine_for
from runner.models.settings import RetryPolicy
from tests.models.local.support import HELLO, ask, call, model, read_until, start, until
from tests.models.local.tiny import checkpoint

ENDLESS = 30_000


@pytest.fixture
def name(gguf_file):
    return f"local:{gguf_file}"


@pytest.fixture
def wide(hub):
    """A model with room for a reply that takes a long time."""
    hub.repos["acme/wide"] = checkpoint(max_position_embeddings=32_768)
    return "local:acme/wide"


def loaded(path):
    return engine_for(path)._loaded


async def talking(name, **settings):
    events = []
    task = asyncio.create_task(model(name, max_tokens=ENDLESS, **settings).call(HELLO, events.append))
    await until(lambda: any(event.text for event in events))
    return task


def test_a_file_answers_for_free_and_in_silence(name, capfd):
    called = ask(name)
    reply = called.reply
    assert (reply.model, reply.usage.cost_usd, reply.usage.completion_tokens) == ("local:my model.gguf", 0, 4)
    assert "".join(event.text for event in called.events) == reply.message.text != ""
    assert capfd.readouterr() == ("", "")


def test_a_rambling_model_is_stopped(name):
    reply = ask(name, max_tokens=None).reply
    assert (reply.stop_reason, reply.usage.completion_tokens) == ("maxTokens", 1024)


def test_temperature_and_custom_parameters_are_passed_on(name):
    def text(temperature, seed):
        settings = {"temperature": temperature, "custom_params": {"seed": seed, "top_k": 8, "min_p": 0, "top_p": 1}}
        return ask(name, max_tokens=20, **settings).reply.message.text

    assert text(None, 1) == text(0.2, 1) != text(5, 1) != text(5, 2)


def test_one_server_is_shared_until_its_file_changes(name, gguf_file):
    ask(name)
    first = loaded(gguf_file)
    ask(name, temperature=1)
    assert loaded(gguf_file) is first
    os.utime(gguf_file, (0, 0))
    assert ask(name).reply.error is None
    assert not first.worker.running


def test_the_server_is_on_loopback_wants_its_key_and_has_no_page(name, gguf_file):
    ask(name)
    address = loaded(gguf_file).server.address
    assert address.startswith("http://127.0.0.1:")
    assert httpx.post(f"{address}/v1/chat/completions", json={"messages": []}).status_code == 401
    assert httpx.get(address).status_code != 200


def test_cancelling_stops_the_generation_and_keeps_the_queue_moving(wide, models):
    async def scenario():
        first = await talking(wide)
        impatient, patient = asyncio.create_task(call(wide)), asyncio.create_task(call(wide))
        await asyncio.sleep(0)
        server = loaded(models / "acme/wide.gguf").server
        impatient.cancel()
        first.cancel()
        assert (await patient).reply.error is None
        # The server numbers each step of its work, so this counts the tokens that it went on to make.
        assert (await server.ask("/slots"))[0]["id_task"] < ENDLESS
        assert first.cancelled() and impatient.cancelled()

    asyncio.run(scenario())


def test_a_server_that_dies_is_explained_and_replaced(wide, models):
    async def scenario():
        task = await talking(wide)
        loaded(models / "acme/wide.gguf").worker._process.kill()
        return await task

    assert "stopped unexpectedly" in asyncio.run(scenario()).error.message
    assert ask(wide).reply.error is None


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP")
def test_a_stuck_server_meets_the_stall_timeout_and_is_replaced(wide, models):
    async def scenario():
        task = await talking(wide, retry=RetryPolicy(stall_timeout_ms=1500))
        loaded(models / "acme/wide.gguf").worker._process.send_signal(signal.SIGSTOP)
        return await task

    assert "stalled" in asyncio.run(scenario()).error.message
    assert ask(wide).reply.error is None


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(("stop", "code"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_stopping_mid_reply_is_quiet_and_leaves_no_server(wide, stop, code):
    def alive(pid):
        try:
            return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
        except OSError:
            return False

    with start(wide, ENDLESS) as process:
        read_until(process, "type='text'")
        [server] = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        process.send_signal(getattr(signal, stop))
        assert (process.communicate(timeout=60)[1], process.returncode) == ("", code)
    asyncio.run(until(lambda: not alive(server)))


def test_the_users_own_python_files_do_not_reach_the_server(name, tmp_path, monkeypatch):
    (tmp_path / "xllamacpp.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    assert ask(name).reply.error is None


def test_connecting_loads_nothing_heavy():
    code = (
        "import sys, runner.models.connect, runner.models.local.model;"
        "print([name for name in ('httpx', 'numpy', 'xllamacpp', 'filelock') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda content: b"<html>Not found</html>", "is damaged"),
        (lambda content: content[:40], "is damaged"),
        (lambda content: content[: len(content) // 2], "is damaged"),
        (lambda content: content.replace(b"llama", b"alien"), "a kind of model ('alien')"),
    ],
)
def test_a_file_that_cannot_be_loaded_is_explained(name, gguf_file, gguf_bytes, spoil, words, capfd):
    gguf_file.write_bytes(spoil(gguf_bytes))
    assert words in ask(name).problem
    assert capfd.readouterr() == ("", "")


def test_a_missing_file_is_explained(tmp_path):
    assert f"no model file at {tmp_path / 'gone.gguf'}" in ask(f"local:{tmp_path / 'gone.gguf'}").problem


def test_a_model_without_tools_is_given_results_as_plain_text(name):
    asked = Message("assistant", tool_calls=(ToolCall("1", "clock", {}),))
    tools = (ToolSpec("clock", "Tells the time.", {"type": "object"}),)

    def answer(result):
        messages = (*HELLO.messages, asked, Message("tool", tool_results=(ToolResult("1", "clock", result),)))
        return ask(name, Request(messages, tools=tools)).reply

    short, long = answer("noon"), answer("a little after noon")
    assert (short.error, short.message.tool_calls) == (None, ())
    assert long.usage.prompt_tokens > short.usage.prompt_tokens


def test_half_of_a_character_is_not_a_crash(name):
    assert ask(name, Request((Message("user", "broken \udcff"),))).reply.model == "local:my model.gguf"


def conversation(turns):
    earlier = (Message("user", "q" * 40), Message("assistant", "a" * 40)) * turns
    return Request((*earlier, *HELLO.messages), system="Be brief.")


def test_the_oldest_whole_exchanges_make_room(name):
    called = ask(name, conversation(40))
    [notice] = called.notices
    dropped = int(notice.split()[-2])
    shorter = ask(name, conversation(40 - dropped))
    assert (called.reply.error, shorter.notices) == (None, [])
    assert 500 < called.reply.usage.prompt_tokens == shorter.reply.usage.prompt_tokens < 2048


def test_the_next_turn_does_not_read_the_whole_conversation_again(name):
    ask(name, conversation(40))
    usage = ask(name, conversation(41)).reply.usage
    assert usage.prompt_tokens - usage.cache_read_tokens < 150


@pytest.mark.parametrize("turns", [0, 3])
def test_a_prompt_that_cannot_fit_fails_with_both_figures(name, turns):
    called = ask(name, Request(conversation(turns).messages, system="s" * 3000))
    assert called.reply.error.kind == "invalidRequest"
    assert "3,034 tokens" in called.problem and "only 2,048" in called.problem


def test_a_prompt_that_barely_fits_gets_a_short_reply(name):
    reply = ask(name, Request(HELLO.messages, system="s" * 1950), max_tokens=500).reply
    assert (reply.stop_reason, reply.usage.prompt_tokens) == ("maxTokens", 1984)
