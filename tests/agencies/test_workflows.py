"""`when`, `forEach` and `onError`, as a run sees them."""

import asyncio
import json
import random
import threading

import pytest

import runner
from runner.core.events import ignore
from runner.core.messages import Message
from runner.core.principal import LOCAL_OWNER, VISITOR
from runner.plugin.overrides import Overrides
from runner.runtime.host import AgentHost
from runner.runtime.live_agent import LiveAgent
from runner.server.serializers import event_for
from tests.support.provider import fails, says
from tests.support.shop import paid, refund_tool
from tests.support.teams import seats, sent, team_model

SORT = """
agents:
  sort:
    instructions: sort
    output: {kind: {enum: [refund, other]}, orders: {type: array, items: {type: string}}}
"""
DESK = (
    "tools:\n  find: {description: Find., parameters: {id: {type: string}}, returns: {total: 80}}"
    + SORT
    + """
  look_up: {dependsOn: [sort], when: sort.kind == "refund", forEach: sort.orders, tool: find, args: {id: "{{ item }}"}}
  reply: {dependsOn: [look_up], instructions: reply}
  pass_on: {dependsOn: [sort], when: sort.kind != "refund", text: "Passed on: {{ message }}"}
"""
)


def sorting(kind="refund", orders=("A1", "B2"), **scripts):
    return team_model(sort=says(json.dumps({"kind": kind, "orders": list(orders)})), **scripts)


def ask(project, text, *more, message="Hi"):
    return project.run(project.agent(text), message, "--json", *more).json


def path(result):
    return {one["agent"]: one["status"] for one in result["path"]}


def streamed(project, text):
    events = project.run(project.agent(text), "Hi", "--events").lines
    return [event["text"] for event in events if event["type"] == "text"]


def refunding(shop, amounts, tool="askWhen: false", seat=""):
    loop = f"{{forEach: {list(amounts)}, tool: refund, args: {{amount: '{{{{ item }}}}'}}, {seat}}}"
    return refund_tool(shop, tool) + f"agents:\n  pay: {loop}\n"


def test_each_branch_gives_its_own_answer(project, provider):
    provider.otherwise = sorting(reply=says("Do", "ne."))
    assert streamed(project, DESK) == ["Do", "ne."]
    (task,) = sent(provider, "reply")
    assert task.index("Item 1 (A1)") < task.index("Item 2 (B2)") and task.count('"total": 80') == 2
    provider.requests.clear()
    provider.otherwise = sorting("other")
    result = ask(project, DESK, message="{{ 1 + 1 }}")
    assert (result["text"], len(provider.requests)) == ("Passed on: {{ 1 + 1 }}", 1)
    assert path(result) == {"sort": "completed", "look_up": "skipped", "reply": "skipped", "pass_on": "completed"}
    assert [call["agent"] for call in result["agentCalls"]] == ["sort", "pass_on"]


def test_runs_show_says_which_seats_were_skipped_and_why(project, provider):
    provider.otherwise = sorting("other")
    shown = project.run("runs", "show", ask(project, DESK)["runId"]).out
    assert [line for line in shown.splitlines() if " was skipped. " in line] == [
        'look_up was skipped. Its condition does not hold: sort.kind == "refund"',
        "reply was skipped. Every seat that it depends on was skipped.",
    ]


def test_a_seat_after_two_branches_hears_only_of_the_one_that_ran(project, provider):
    provider.otherwise = team_model()
    text = seats("a", "b", "c", a="when: false", c="dependsOn: [a, b]")
    assert ask(project, text)["text"] == "<c 1>"
    assert sent(provider, "c") == ["Hi\n\n# Work so far\n\n## b\n\n<b 1>"]


def test_one_last_seat_is_not_combined_and_gives_its_output(project, provider):
    provider.otherwise = sorting("other")
    ends = (
        "  a: {dependsOn: [sort], when: sort.kind == 'refund', text: A}\n  b: {dependsOn: [sort], when: false, text: B}"
    )
    result = ask(project, f"instructions: Merge.{SORT}{ends}")
    assert (result["parsed"]["kind"], len(provider.requests)) == ("other", 1)


def test_when_nothing_ran(project):
    result = ask(project, seats("a", a="when: message == 'refund'"))
    assert (result["status"], result["text"]) == ("completed", "There was nothing to do: every step was skipped.")


@pytest.mark.parametrize(("kind", "answer"), [("refund", "R"), ("other", "O")])
def test_in_a_sequence_a_skipped_seat_does_not_skip_the_next(project, provider, kind, answer):
    provider.otherwise = sorting(kind)
    more = "  r: {when: sort.kind == 'Refund', text: R}\n  o: {when: sort.kind == 'other', text: O}"
    assert streamed(project, SORT + more) == [answer]


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        *((one, False) for one in ("a", "a.n == 1", "a.n > 0", "a.n < 9", "a is failed", "b is skipped", "b.error")),
        *((one, True) for one in ("a.n != 1", "a is skipped", "not a.n", "a.n | default(3) == 3")),
    ],
)
def test_what_a_skipped_seat_stands_for(project, condition, holds):
    a = "a: {when: false, instructions: a, output: {n: {type: integer}}}"
    text = f"agents:\n  {a}\n  b: {{text: B, onError: continue}}\n  c: {{when: '{condition}', text: 'C{{{{ a.n }}}}'}}"
    assert ask(project, text)["text"] == ("C" if holds else "B")


@pytest.mark.parametrize(
    ("seat", "message"),
    [
        ("when: a.cost > 5, text: B", "b: Its condition (a.cost > 5) cannot be worked out: there is no 'cost'."),
        ("when: a.name > 5, text: B", "cannot be worked out: a value is of the wrong kind for it."),
        ("forEach: a.name, text: B", "b: Its list (a.name) cannot be worked out: it is text, not a list."),
        ("forEach: a.rows, text: B", "b: Its list (a.rows) cannot be worked out: there is no 'rows'."),
        ("forEach: a.items, text: B", "there is no 'items'."),
    ],
)
def test_what_cannot_be_worked_out_fails_the_run_whatever_on_error_says(project, seat, message):
    tools = "tools: {find: {description: Find., returns: {name: Ann}}}\n"
    result = ask(project, tools + f"agents:\n  a: {{tool: find}}\n  b: {{{seat}, onError: continue}}")
    assert result["status"] == "failed" and message in result["error"]["message"]
    assert path(result) == {"a": "completed", "b": "failed"}


def test_a_model_gets_its_item_as_data_and_not_the_whole_list(project, provider):
    provider.otherwise = sorting(orders=["{{ 7 * 7 }}", "B2", "B2"])
    result = ask(project, SORT + '  each: {forEach: sort.orders, instructions: "For {{ item }}, {{ sort.kind }}"}')
    first = next(one for one in provider.requests if "7" in one.system)
    assert first.system == "For {{ 7 * 7 }}, refund" and first.said[0][1].endswith("# The item\n\n{{ 7 * 7 }}")
    assert "B2" not in first.said[0][1] and '"kind": "refund"' in first.said[0][1]
    assert len(result["parsed"]) == 3


def test_items_run_at_once_and_keep_their_order(project, provider):
    last_has_come = threading.Event()

    def answer(request):
        item = request.said[0][1][-1]
        if item == "c":
            last_has_come.set()
        return says(last_has_come, item) if item == "a" else says(item)

    provider.otherwise = answer
    result = ask(project, "controls: {maxConcurrentItems: 2}\n" + seats("each", each="forEach: [a, b, c]"))
    assert (result["text"], result["parsed"]) == ("a\nb\nc", ["a", "b", "c"])
    assert [(call["item"], call["output"]) for call in result["agentCalls"]] == [(1, "a"), (2, "b"), (3, "c")]


def test_a_team_and_a_file_as_the_seat_of_a_loop(project):
    project.write("agents/_inner.yaml", "agents:\n  x: {when: item.n > 1, text: '{{ item.n }} {{ message }}'}\n")
    rows = "vars: {rows: [{n: 1}, {n: 2}, {n: 3}]}\n"
    result = ask(project, rows + "agents:\n  each: {extends: _inner.yaml, forEach: rows, when: item.n != 1}")
    assert result["text"] == "2 Hi\n3 Hi"


def test_an_empty_list(project, provider):
    provider.otherwise = sorting(orders=[])
    result = ask(project, DESK)
    assert result["path"][1] == {"agent": "look_up", "status": "completed", "items": 0}
    assert "The list was empty" in sent(provider, "reply")[0]


def test_a_models_list_past_the_limit_starts_no_item(project, provider):
    provider.otherwise = sorting(orders=map(str, range(1001)))
    result = ask(project, DESK)
    assert "look_up: The list for 'forEach' has 1,001 items, and the limit is 1,000." in result["error"]["message"]
    assert [call["agent"] for call in result["agentCalls"]] == ["sort"]


def test_a_list_that_needs_no_seat_is_refused_before_any_runs(project, provider):
    text = "controls: {maxItems: 2}\n" + seats("first", "each", each="forEach: message.split()")
    result = ask(project, text, message="a b c")
    assert (result["error"]["kind"], provider.requests) == ("maxItems", [])


def test_a_list_from_the_command_line(project):
    text = "agents:\n  each: {forEach: ids, text: '<{{ item }}>'}"
    assert ask(project, text, "--var", 'ids=["a", 2]')["text"] == "<a>\n<2>"


def test_no_default_stops_a_long_loop_of_the_same_write_but_the_files_limit_does(project, second_provider):
    assert ask(project, refunding(second_provider, [5] * 30))["status"] == "completed"
    assert paid(second_provider) == [5] * 30
    second_provider.requests.clear()
    limit = "controls: {maxAgentCalls: 3, maxConcurrentItems: 1}"
    result = ask(project, refunding(second_provider, range(9), seat="onError: continue") + limit)
    assert (result["status"], paid(second_provider)) == ("stopped", [0, 1, 2])


def test_each_approval_in_a_loop_stands_alone(project, second_provider):
    shop = second_provider
    text = refunding(shop, [60, 1, 70, 70, 2], "askWhen: amount > 50") + "controls: {maxConcurrentItems: 1}"
    result = ask(project, text)
    first, second, third = (request["id"] for request in result["approvals"])
    assert (result["status"], paid(shop), path(result)) == ("waiting", [1, 2], {"pay": "waiting"})
    assert (project.run("approvals", "reject", first).code, paid(shop)) == (4, [1, 2])
    assert (project.run("approvals", "approve", third).code, paid(shop)) == (4, [1, 2, 70])
    result = project.run("approvals", "approve", second, "--json").json
    assert (result["status"], paid(shop), result["path"][0]["failedItems"]) == ("completed", [1, 2, 70, 70], [1])
    assert result["parsed"][0] == {"error": "refund was not approved.", "item": 60}


def test_a_failed_item_ends_the_run_or_is_shown_to_everyone(project, provider, second_provider):
    shop, provider.otherwise = second_provider, team_model()
    stops, goes_on = (refunding(shop, [1, 2, 3], seat=seat) for seat in ("", "onError: continue"))
    shop.otherwise = lambda request: fails(404 if request.body["amount"] == 2 else 200, {"ok": True})
    assert ask(project, stops)["error"]["message"].startswith("pay, item 2 (2): refund failed")
    count = "  count: {text: \"{{ pay | select('failed') | map(attribute='item') | join }}\", dependsOn: [pay]}\n"
    outcome = project.run(project.agent(goes_on + count + "  tell: {instructions: tell, dependsOn: [pay]}"), "Hi")
    assert (outcome.code, outcome.out) == (0, "## count\n\n2\n\n## tell\n\n<tell 1>\n")
    assert "pay: 1 of 3 items failed. Item 2 (2)" in outcome.err
    assert "### Item 2 (2)\n\n(It failed: " in sent(provider, "tell")[0]


def test_a_failed_seat_is_shown_and_stays_failed_when_the_run_is_resumed(project, provider, second_provider):
    provider.otherwise = team_model(a=[fails(400), says("Late.")])
    pay = "  pay: {when: a.error, tool: refund, args: {amount: 1}}\n  b: {instructions: b, when: a is failed}"
    waiting = ask(project, refund_tool(second_provider) + seats("a", a="onError: continue") + pay)
    result = project.run("approvals", "approve", waiting["approvals"][0]["id"], "--json").json
    assert path(result) == {"a": "failed", "pay": "completed", "b": "completed"}
    assert len(sent(provider, "a")) == 1 and "It went wrong" in result["agentCalls"][0]["error"]["message"]


@pytest.mark.parametrize(
    ("seat", "team"),
    [("onError: continue", ""), ("onError: continue, forEach: [1]", ""), ("", "\nstrategy: parallel")],
)
def test_someone_who_only_chats_is_not_told_why_a_seat_failed(project, provider, seat, team):
    provider.otherwise = team_model(a=fails(400))
    events = list(runner.load(project.root / project.agent(seats("a", "b", a=seat) + team)).stream("Hi"))
    assert "It went wrong" in str([event_for(LOCAL_OWNER, one) for one in events if one.type == "notice"])
    assert "It went wrong" not in str([event_for(VISITOR, one) for one in events])


@pytest.mark.parametrize(
    "team",
    [
        seats("a", a="onError: continue, forEach: [1]"),
        seats("a", "b", a="onError: continue, forEach: [1]"),
        seats("a", "b", a="onError: continue"),
        seats("a", a="onError: continue") + "  b: {text: '{{ a.error }}'}",
    ],
)
def test_nor_does_the_answer_or_a_later_model_tell_them(project, provider, team):
    provider.otherwise = team_model(a=fails(400), b=lambda request: says(request.said[-1][1]))
    path = project.agent(team)
    assert "It went wrong" in project.run(path, "Hi").out
    host = AgentHost()
    conversation = host.conversation(LiveAgent(project.root / path, Overrides()), VISITOR)
    result = asyncio.run(host.send(conversation, Message("user", "Hi"), ignore))
    assert "It gave no whole answer." in result.text and "It went wrong" not in f"{result.text} {result.parsed}"
    assert "It went wrong" in result.path[0]["reason"]


def test_a_placeholder_that_trims_white_space_keeps_its_type(project, second_provider):
    pay = "agents:\n  pay: {forEach: [5], tool: refund, args: {amount: '{{ item -}}'}}"
    ask(project, refund_tool(second_provider, "askWhen: false") + pay)
    assert paid(second_provider) == [5]


def test_a_last_seat_that_fails(project, provider):
    provider.otherwise = team_model(b=fails(400))
    assert ask(project, seats("a", "b", b="onError: continue"))["text"] == "<a 1>\n\n(The step b failed.)"
    assert ask(project, seats("b", b="onError: continue"))["status"] == "failed"


@pytest.mark.parametrize(
    ("seat", "status"),
    [
        ("controls: {maxTotalTokens: 1}", "stopped"),
        ("controls: {maxTotalTokens: 1, onLimitReached: error}", "failed"),
        ("controls: {maxDailyCostUSD: 0}, price: {input: 1, output: 1}", "stopped"),
        ("guardrails: [{words: [hello]}]", "blocked"),
    ],
)
@pytest.mark.parametrize("loop", ["", "forEach: [1, 2]"])
def test_on_error_never_passes_over_a_budget_or_a_guardrail(project, seat, status, loop):
    result = ask(project, seats("a", "b", a=f"onError: continue, {seat}, {loop}"))
    assert (result["status"], "b" in path(result)) == (status, False)


def test_a_recorded_test_of_a_loop_replays(project, provider):
    provider.otherwise = sorting(orders=["A1", "A1", "B2"], each=lambda request: says(request.said[0][1][-2:]))
    project.agent(SORT + "  each: {forEach: sort.orders, instructions: each}\n  never: {when: false, text: N}")
    expect = "{ran: [sort, each], skipped: never, output: [A1, A1, B2]}"
    project.write("agents/a.test.yaml", f"tests: [{{name: one, turns: [{{say: Hi, expect: {expect}}}]}}]")
    assert project.run("test", "--record").code == 0
    assert (project.run("test").code, len(provider.requests)) == (0, 4)
    project.write("agents/a.test.yaml", "tests: [{name: one, turns: [{say: Hi, expect: {skipped: nevre}}]}]")
    outcome = project.run("test")
    assert "Did you mean 'never'?" in outcome.out + outcome.err


def test_an_events_list_past_the_limit_is_refused_before_any_seat_runs(project, provider):
    trigger = "controls: {maxItems: 2}\ntriggers: {new: {webhook: {secret: a-long-enough-secret}, message: Go}}\n"
    project.agent(trigger + seats("first", "each", each="forEach: event.items"))
    turn = "{event: {items: [1, 2, 3]}, expect: {ran: first}}"
    project.write("agents/a.test.yaml", f"tests: [{{name: one, turns: [{turn}]}}]")
    outcome = project.run("test", "--live")
    assert "has 3 items, and the limit is 2" in outcome.out + outcome.err and not provider.requests


@pytest.mark.parametrize("seed", range(15))
def test_any_graph_skips_and_answers_by_the_rules(project, seed):
    draw, ran, above, lines = random.Random(seed), [], {}, ["strategy: graph", "agents:"]
    for name in "abcdefg":
        needs, holds = draw.sample(list(above), min(len(above), draw.randint(0, 2))), draw.random() < 0.7
        above[name] = {*needs, *(far for near in needs for far in above[near])}
        lines.append(f"  {name}: {{text: <{name}>, when: {holds}, dependsOn: [{', '.join(needs)}]}}")
        ran += [name] * (holds and (not needs or bool(set(needs) & set(ran))))
    events = project.run(project.write("agents/a.yaml", "\n".join(lines)), "Hi", "--events").lines
    result, last = events[-1], [name for name in ran if not any(name in above[other] for other in ran)]
    assert [name for name, status in path(result).items() if status == "completed"] == ran
    assert [name for name in above if f"<{name}>" in result["text"]] == last
    assert "".join(event["text"] for event in events if event["type"] == "text") == result["text"]
