"""The tools of MCP servers."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import runner
from tests.support.platforms import needs_posix
from tests.support.provider import calls, says
from tests.support.serving import eventually
from tests.tools.support import complaint, ends, offered, told

SERVER = [sys.executable, str(Path(__file__).with_name("mcp_server.py"))]


def agent(project, timeout=30_000, **mcp):
    return project.agent(f"tools:\n  shop:\n    readOnly: true\n    timeoutMs: {timeout}\n    mcp: {json.dumps(mcp)}")


def ask(project, loaded, name):
    project.provider.will(calls((name, {})), says("Done."))
    assert loaded.generate("Go").text == "Done."
    return project.provider.last.said[-1][1]


def pid_of(project, loaded):
    return json.loads(ask(project, loaded, "about"))["pid"]


def test_every_page_of_tools_is_offered_under_acceptable_names(project):
    assert told(project, agent(project, command=SERVER), "shop_stock", item="tea") == "shop.stock {'item': 'tea'}"
    assert set(offered(project)) == {"echo", "shop_stock", "fail", "about", "die"}


def test_allow_and_errors(project):
    project.provider.will(calls(("fail", {})), says("Done."))
    result = project.run(agent(project, command=SERVER, allow=["fail", "shop.stock"]), "Go", "--json").json
    assert result["toolCalls"][0].get("isError") or result["toolCalls"][0].get("error")
    assert set(offered(project)) == {"fail", "shop_stock"}
    assert "Did you mean 'echo'?" in project.run(agent(project, command=SERVER, allow=["ecko"]), "Go").err


def test_it_gets_only_its_variables_and_a_key_and_ends_with_us(project, provider, monkeypatch):
    monkeypatch.setenv("PRIVATE", "mine")
    provider.will(calls(("about", {})), says("Done."))
    with project.start(agent(project, command=SERVER, env={"SHOP": "north"}), "Go") as process:
        out, err = process.communicate()
    about = json.loads(provider.last.said[-1][1])
    assert out == b"Done.\n" and b"starting up" not in err and b"Traceback" not in err
    assert about["env"]["SHOP"] == "north" and "PRIVATE" not in about["env"]
    assert len(about["meta"]["agentrun/idempotencyKey"]) == 32
    assert ends(about["pid"])


def test_over_http(project):
    with subprocess.Popen([*SERVER, "http"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            url = f"http://127.0.0.1:{int(server.stdout.readline())}/mcp"
            assert json.loads(told(project, agent(project, url=url, headers={"X-Key": "k"}), "about"))["key"] == "k"
            assert "'shop' answered with HTTP 401" in project.run(agent(project, url=url), "Go").err
        finally:
            server.kill()
    assert "'shop' could not be reached. Nothing answers" in project.run(agent(project, url=url), "Go").err


@pytest.mark.parametrize(
    ("then", "timeout", "message"),
    [("exit 1", 30_000, "stopped before it answered"), ("exec sleep 600", 500, "did not answer in 0.5 seconds")],
)
@needs_posix
def test_a_server_that_does_not_start_is_explained(project, then, timeout, message):
    project.write("agents/server.sh", f"echo $$ > pid; echo no database >&2; {then}")
    with project.start(agent(project, timeout, command=["sh", "server.sh"]), "Go") as process:
        err = process.communicate()[1].decode()
    assert process.returncode == 1
    assert f"'shop' {message}" in err and "no database" in err and "Traceback" not in err
    assert ends(int((project.root / "agents/pid").read_text()))


@pytest.mark.slow
def test_what_a_server_printed_goes_to_the_log_and_not_to_a_strangers_model(project, provider, serve):
    agent(project, command=SERVER)
    server = serve()
    provider.will(calls(("die", {})), says("Done."))
    server.say("Go", server.invite("sam"))
    assert "stopped during the call" in provider.last.said[-1][1] and "out of memory" not in str(provider.last.body)
    eventually(lambda: "out of memory" in server.said)


def test_a_server_that_died_is_started_again(project):
    loaded = runner.load(agent(project, command=SERVER))
    assert "out of memory" in ask(project, loaded, "die")
    second = pid_of(project, loaded)
    os.kill(second, getattr(signal, "SIGKILL", signal.SIGTERM))
    assert ends(second)
    assert pid_of(project, loaded) != second


def test_reloads_keep_the_server_until_its_settings_change(project):
    async def load_inside_a_loop():
        return runner.load(agent(project, command=SERVER))

    loaded = asyncio.run(load_inside_a_loop())
    first = pid_of(project, loaded)
    agent(project, command=SERVER, allow=["about"])
    assert pid_of(project, loaded) == first and set(offered(project)) == {"about"}
    agent(project, command=["no-such-server"])
    assert pid_of(project, loaded) == first
    agent(project, command=SERVER, env={"SHOP": "south"})
    assert pid_of(project, loaded) != first
    assert ends(first)


@pytest.mark.parametrize(
    ("mcp", "message"),
    [
        ({"allow": ["echo"]}, "neither a command nor a url"),
        ({"command": ["sh"], "url": "http://127.0.0.1/"}, "both a command and a url"),
        ({"url": "tools.example"}, "not a web address"),
        ({"command": ["sh"], "headers": {"a": "b"}}, "'headers' has no effect"),
        ({"command": ["sh", "{{ user }}"]}, "cannot hold a placeholder"),
    ],
)
def test_mistakes_are_found_on_loading(project, mcp, message):
    assert message in complaint(project, agent(project, **mcp))


@pytest.mark.slow
@pytest.mark.downloads
@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_the_reference_server(project, tmp_path):
    package = "@modelcontextprotocol/server-everything"
    subprocess.run(["npm", "install", "--ignore-scripts", "--no-audit", "--prefix", tmp_path, package], check=True)
    path = agent(project, command=[str(tmp_path / "node_modules/.bin/mcp-server-everything")])
    assert told(project, path, "echo", message="hello") == "Echo: hello"
    assert len(offered(project)) > 5
