"""An MCP server whose tools change, or that is not always there."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import runner
from runner.plugin.overrides import Overrides
from runner.runtime.live_agent import LiveAgent
from runner.tools import mcp_connection
from runner.tools.mcp_server import _servers
from tests.support.provider import calls, says
from tests.support.serving import eventually
from tests.tools import sdk_server
from tests.tools.sdk_server import Shop, free_socket, over_http, url_of
from tests.tools.support import complaint, offered


@pytest.fixture
def shop():
    shop = Shop()
    with over_http(shop) as shop.url:
        yield shop


@pytest.fixture(params=["auto", "legacy"])
def protocol(request, monkeypatch):
    """The newest version, where a client subscribes to changes, and the one before, where it is simply told."""
    monkeypatch.setattr(mcp_connection, "Client", partial(mcp_connection.Client, mode=request.param))


def agent(project, mcp, more="", others=None, **beside):
    mcp = {"url": mcp} if isinstance(mcp, str) else mcp
    tools = {"shop": {"mcp": mcp, "readOnly": True} | beside} | (others or {})
    return project.agent(f"tools: {json.dumps(tools)}\n{more}")


def after(project, path, *steps):
    """The outcome of a turn in which the model makes these calls, one to a step."""
    project.provider.will(*map(calls, steps), says("Done."))
    return project.run(path, "Go", "--json")


def adding(names):
    return "change", {"add": names}


def results(outcome):
    return [call.get("result", call.get("error")) for call in outcome.json["toolCalls"]]


def check_change_within_a_turn(project, mcp):
    swap = ("change", {"add": "refund", "remove": "search"})
    outcome = after(project, agent(project, mcp), swap, ("refund", {}), ("search", {}))
    assert results(outcome)[1] == "refund for anyone" and "There is no tool called 'search'" in results(outcome)[2]
    assert set(offered(project)) == {"change", "show", "refund"}


def test_the_next_model_call_has_the_new_list(project, protocol, shop):
    check_change_within_a_turn(project, shop.url)


@pytest.mark.slow
def test_over_standard_input_and_output_too(project):
    check_change_within_a_turn(project, {"command": [sys.executable, sdk_server.__file__]})


def test_a_change_while_the_model_thinks_is_announced(project, provider, protocol, shop):
    loaded = runner.load(agent(project, shop.url, others={"wait": {"description": "Waits.", "returns": "ok"}}))
    (ours,) = (server for address, server in _servers.items() if address.url == shop.url)
    connection = ours._reconnector._current

    def change_meanwhile(request):
        connection._is_stale = False
        # The older protocol tells only the client that caused it, so ours does, behind the agent's back.
        mcp_connection.background.submit(connection.client.call_tool("change", {"add": "refund"})).result()
        eventually(lambda: connection._is_stale)
        return calls(("wait", {}))

    provider.will(change_meanwhile, says("Done."))
    assert loaded.generate("Go").text == "Done." and "refund" in offered(project)


def test_a_server_that_was_restarted_is_listed_again(project, protocol):
    listener, second = free_socket(), Shop()
    port = listener.getsockname()[1]
    with over_http(Shop(), listener) as url:
        loaded = runner.load(agent(project, url))
        loaded.generate("Go")
    second.add("refund")
    with over_http(second, free_socket(port)):
        loaded.generate("Go")
    assert "refund" in offered(project)


def test_a_new_tool_is_bound_by_allow_prefix_fixed_and_permissions(project, shop):
    mcp = {"url": shop.url, "allow": ["change", "search", "refund", "export"], "prefix": "eu"}
    path = agent(project, mcp, "permissions: {tools: [eu_change, eu_refund]}", fixed={"customer": "ann"})
    outcome = after(project, path, ("eu_change", {"add": "refund export wipe"}), ("eu_refund", {"customer": "bob"}))
    assert set(offered(project)) == {"eu_change", "eu_refund"}
    assert "customer" not in offered(project)["eu_refund"]["parameters"]["properties"]
    assert results(outcome)[1] == "refund for ann"
    assert "'shop' has no tool called 'refund'" in outcome.err


def test_losing_the_parameter_that_is_fixed_keeps_out_what_is_new(project, shop):
    shop.server.add_tool(lambda client="": "", "spare")
    loaded = runner.load(agent(project, shop.url, fixed={"customer": "ann"}))
    shop.server.remove_tool("search")
    shop.server.add_tool(lambda client="": "", "search")
    loaded.generate("Go")
    assert set(offered(project)) == {"change", "show", "spare"}


@pytest.mark.parametrize(("change", "outcome"), [("", "refund for anyone"), ("refund", "no longer has the tool")])
def test_a_waiting_run_goes_on_with_the_list_that_it_had(project, provider, shop, change, outcome):
    path = agent(project, shop.url, "hitl: {approvals: {beforeTool: [refund]}}")
    waiting = after(project, path, adding("refund"), ("refund", {}))
    assert (waiting.code, shop.ran) == (4, [])
    shop.add("export")
    for name in change.split():
        shop.server.remove_tool(name)
    resumed = project.run("approvals", "approve", waiting.json["approvals"][0]["id"], "--json")
    assert outcome in results(resumed)[1] and shop.ran == ["refund"] * (not change)
    assert len(provider.requests) == 3 and "export" in offered(project)


def test_a_write_is_still_made_only_once_after_a_change(project, shop):
    path = agent(project, shop.url, readOnly=False, askWhen=False)
    outcome = after(project, path, ("search", {}), adding("refund"), ("search", {}))
    assert shop.ran == ["search"] and "Not run again" in results(outcome)[2]


def test_a_new_tool_never_takes_the_name_of_another(project, shop):
    shop.add("get.item")
    others = {"price": {"description": "Ours.", "returns": 5}}
    steps = adding("price get_item"), ("price", {}), ("get_item", {})
    outcome = after(project, agent(project, shop.url, others=others), *steps)
    assert results(outcome)[1:] == [5, "get.item for anyone"] and "prefix: shop" in outcome.err


def test_a_misspelt_safety_setting_leaves_no_tool_unguarded(project, shop):
    assert (
        "Did you mean 'search'"
        in project.run(agent(project, shop.url, "permissions: {requireApproval: [serch]}"), "Go").err
    )
    outcome = after(project, agent(project, shop.url, "permissions: {requireApproval: [refnud]}"), adding("refund"))
    assert "refund" not in offered(project) and "names 'refnud', which may be meant for it" in outcome.err


def test_discovery_takes_in_new_tools(project, provider, shop):
    provider.will(calls(adding("paint_fence walk_dog " + " ".join(f"job{n}" for n in range(9)))), says("Done."))
    assert project.run(agent(project, shop.url, "discovery: true"), "Please paint the fence").code == 0
    assert {"paint_fence", "discover_capabilities"} <= set(offered(project)) and "walk_dog" not in offered(project)


def test_a_seat_follows_too(project, provider, shop):
    path = agent(project, shop.url, "strategy: sequential\nagents: {clerk: {instructions: Help.}}")
    assert after(project, path, adding("refund"), ("refund", {})).code == 0 and shop.ran == ["refund"]


def test_a_replay_has_each_change_without_the_server(project, provider):
    tests = [
        {"name": "grows", "turns": [{"say": "Go", "expect": {"calls": ["refund"]}}, {"say": "More"}]},
        {"name": "later", "turns": [{"say": "Go"}]},
    ]
    project.write("agents/a.test.yaml", json.dumps({"agent": "a.yaml", "tests": tests}))
    provider.will(calls(adding("refund")), calls(("refund", {})))
    with over_http(Shop()) as url:
        agent(project, url)
        recorded = project.run("test", "--record")
    assert recorded.code == 0, recorded.out + recorded.err
    assert (project.run("test").code, len(provider.requests)) == (0, 5)


def test_prefix_settles_a_clash_between_servers(project, shop):
    with over_http(Shop()) as url:
        wiki = {"mcp": {"url": url, "allow": ["search"]}, "readOnly": True}
        refused = project.run(agent(project, shop.url, others={"wiki": wiki}), "Go")
        assert refused.code == 2 and "tool called 'search'" in refused.err and "prefix: wiki" in refused.err
        path = agent(project, shop.url, others={"wiki": wiki | {"prefix": "wiki"}})
        assert results(after(project, path, ("wiki_search", {}))) == ["search for anyone"] and not shop.ran


@pytest.mark.parametrize(
    ("command", "why"),
    [([sys.executable, "-c", "exit('no database')"], "no database"), (["no-such-server"], "no-such-server")],
)
def test_the_agent_runs_without_an_optional_server(project, command, why):
    path = agent(project, {"command": command, "optional": True}, "permissions: {requireApproval: [refund]}")
    outcome = project.run(path, "Go")
    assert (outcome.code, outcome.out) == (0, "Hello.\n") and "tools" not in project.provider.last.body
    assert outcome.err.count("Going on without 'shop'") == 1 and why in outcome.err


def test_an_optional_server_comes_and_goes(project, provider):
    with free_socket() as listener:
        url, port = url_of(listener), listener.getsockname()[1]
    loaded = runner.load(agent(project, url, optional=True, readOnly=False))
    assert loaded.generate("Go").text == "Hello." and "tools" not in provider.last.body
    with over_http(Shop(), free_socket(port)):
        provider.will(calls(("search", {})))
        assert loaded.generate("Go").status == "waiting"
    assert loaded.generate("Go").text == "Hello." and "tools" not in provider.last.body


def test_an_optional_server_is_tried_again_while_nobody_asks(project, monkeypatch):
    monkeypatch.setattr("runner.tools.mcp_server._FIRST_RETRY_SECONDS", 0.01)
    with free_socket() as listener:
        listener.settimeout(20)

        def hang_up_three_times():
            for _ in range(3):
                listener.accept()[0].close()

        with ThreadPoolExecutor() as pool:
            tries = pool.submit(hang_up_three_times)
            loaded = runner.load(agent(project, url_of(listener), optional=True))
            tries.result()
    assert loaded.generate("Go").text == "Hello."


def test_an_edit_that_met_an_outage_is_loaded_once_the_server_is_back(project, monkeypatch):
    monkeypatch.setattr("runner.tools.mcp_server._FIRST_RETRY_SECONDS", 0.01)
    with free_socket() as listener:
        url, port = url_of(listener), listener.getsockname()[1]
    live = LiveAgent(project.root / project.agent(""), Overrides())
    agent(project, url)
    assert "could not be reached" in live.refresh().text and live.refresh() is None
    with over_http(Shop(), free_socket(port)):
        assert "Reloaded" in eventually(live.refresh).text and "search" in live.compiled.offered_tools
        assert not live.files.changed()


@pytest.mark.slow
def test_serve_waits_for_a_required_server(project, serve):
    with free_socket() as listener:
        url, port = url_of(listener), listener.getsockname()[1]
    server = serve(agent(project, url))
    refusal = server.request("POST", "/api/agents/a/sessions/s/messages", json={"text": "Go"})
    assert refusal.status_code == 503 and "waits for a service" in refusal.text and "tried again" in server.said
    with over_http(Shop(), free_socket(port)):
        eventually(lambda: "Serving a" in server.said)
        assert server.say("Go")[-1]["text"] == "Hello." and "search" in offered(project)


def test_a_turn_does_not_wait_for_an_optional_server_that_hangs(project, monkeypatch):
    monkeypatch.setattr("runner.tools.mcp._OPTIONAL_SECONDS", 0.05)
    with free_socket() as deaf:
        loaded = runner.load(agent(project, url_of(deaf), optional=True))
        for _ in range(2):
            # Had a turn waited for the try to end, it would say that the time had run out.
            (said,) = (event.data["message"] for event in loaded.stream("Go") if event.type == "notice")
            assert "has not answered yet" in said


def test_a_missing_server_does_not_excuse_a_misspelt_name(project):
    others = {"refund": {"description": "Ours.", "returns": 5}}
    path = agent(
        project, {"command": ["no-such-server"]}, "permissions: {requireApproval: [refnud]}", others, optional=True
    )
    assert "Did you mean 'refund'" in project.run(path, "Go").err


def test_optional_is_checked(project):
    assert "both optional and not" in complaint(
        project, agent(project, {"url": "http://127.0.0.1:9", "optional": True}, optional=False)
    )
    path = project.agent("tools: {t: {description: A., returns: 1, optional: true}}")
    assert "'optional' has no effect" in complaint(project, path)
