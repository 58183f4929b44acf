"""`agentrun compare`, with a model on loopback and real git repositories."""

import json
import os
import random
import signal
import sys
import threading
from html.parser import HTMLParser

import pytest

from tests.diff.test_diff import commit, git
from tests.support.platforms import needs_posix
from tests.support.provider import Answer, calls, fails, says
from tests.support.serving import eventually

A, B = "agents/a.yaml", "agents/b.yaml"
# The stand-in provider bills 10 and 5 tokens, so each call costs a cent.
PRICE = "price: {input: 500, output: 1000}\n"
KEYWORDS = "rag: {documents: [../help/], vectorStore: {embeddingModel: none}}\n"
REFUND = "refund: {description: Refund., parameters: {amount: {type: number}}, http: {method: POST, url: '%s'}%s}"


@pytest.fixture(autouse=True)
def own_git_settings(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)


@pytest.fixture
def pair(project, provider):
    """Two agents that answer with their instructions and the message."""
    provider.otherwise = lambda request: says(f"{request.system.split()[-1]} {request.said[-1][1]}")
    project.agent(f"{PRICE}instructions: Warm")
    project.agent(f"{PRICE}instructions: Cold", B)
    project.write("q.csv", "message\nOne\nTwo\n")
    return project


def on_table(project, *words):
    return project.run("compare", *words, "--messages", "q.csv", "--json")


def answers(report, field="text"):
    turns = (turn for one in report["conversations"] for turn in one["turns"])
    return [[answer.get(field) for answer in turn["answers"]] for turn in turns]


def using(name, args):
    """A model that calls the tool if it has it, and then repeats what it was told."""

    def answer(request):
        role, text = request.said[-1]
        has_it = name in [tool["function"]["name"] for tool in request.body.get("tools", ())]
        return calls((name, args)) if has_it and role == "user" else says(f"Told: {text}")

    return answer


def spent(project):
    return project.run("usage", "--json").json["total"]["costUSD"]


def test_two_agents_answer_each_row_with_cost_and_time(pair):
    done = on_table(pair, A, B)
    assert (done.code, answers(done.json)) == (0, [["Warm One", "Cold One"], ["Warm Two", "Cold Two"]])
    assert {usage["costUSD"] for row in answers(done.json, "usage") for usage in row} == {0.01}
    totals = [(side["file"], side["usage"]["costUSD"], side["usage"]["totalTokens"]) for side in done.json["sides"]]
    assert totals == [(A, 0.02, 30), (B, 0.02, 30)]
    assert spent(pair) == pytest.approx(0.04)
    assert pair.run("runs", "--json").json == []


def test_the_terminal_shows_the_answers_side_by_side(pair, provider):
    provider.will(says("[bold]Left\x1b[2J", 0.1), says("Right"))
    out = pair.run("compare", A, B, "--messages", "q.csv").out
    assert any("[bold]Left" in line and "Right" in line for line in out.splitlines())
    assert "\x1b" not in out and "$0.0100, 15 tokens, 0." in out
    assert any("Cost" in line and line.count("$0.0200") == 2 for line in out.splitlines())


@pytest.mark.parametrize(
    ("files", "models", "asked"),
    [([A], "xy", ["x", "y"]), ([A], "x", ["test", "x"]), ([A, B], "x", ["x", "x"]), ([A, B], "xy", ["x", "y"])],
)
def test_models(pair, provider, files, models, asked):
    done = on_table(pair, *files, *(f"--model=openai-compatible:{name}" for name in models))
    assert [request.body["model"] for request in provider.requests] == asked * 2
    assert [side["model"] for side in done.json["sides"]] == [f"openai-compatible:{name}" for name in asked]


def test_columns_are_variables_and_rows_do_not_see_each_other(pair, provider):
    pair.agent("memory: {embedding: none}\ninstructions: '{{ shop }}-{{ orderId }}'")
    pair.write("q.csv", "Question;Order ID\nOne;7\n;8\nTwo;9\n".encode("utf-16"))
    done = on_table(pair, A, A, "--column", "question", "--var", "shop=Fern")
    assert answers(done.json) == [["Fern-7 One"] * 2, ["", ""], ["Fern-9 Two"] * 2]
    assert answers(done.json, "status")[1] == ["skipped"] * 2
    assert [len(request.said) for request in provider.requests] == [1] * 4


def test_a_test_is_a_whole_conversation_that_goes_on_after_an_unmet_expectation(pair, provider):
    pair.agent("instructions: '{{ tone }}'\nvars: {tone: Flat}")
    turns = "[{say: One, expect: {contains: Kind}}, {say: Two, expect: {rule: It is short.}}]"
    pair.write("agents/a.test.yaml", f"tests: [{{name: chat, vars: {{tone: Kind}}, turns: {turns}}}]")
    pair.write("agents/more.test.yaml", "agent: b.yaml\ntests: [{name: more, turns: [{say: Three}]}]")
    done = pair.run("compare", A, B, "--json")
    assert (done.code, answers(done.json, "passed")) == (0, [[True, False], [True, True], [True, True]])
    assert provider.requests[3].said == [("user", "One"), ("assistant", "Cold One"), ("user", "Two")]
    assert [(side["testsPassed"], side["tests"]) for side in done.json["sides"]] == [(2, 2), (1, 2)]
    assert done.json["conversations"][0]["turns"][1]["notChecked"] == ["rule"] and len(provider.requests) == 6


def test_approvals_and_stand_ins_of_a_test_with_a_side_that_lacks_the_tool(pair, provider, second_provider):
    pair.agent(f"{PRICE}tools: {{{REFUND % (second_provider.url, '')}}}")
    turns = "[{say: Pay, expect: {asksApproval: refund}}, {approve: refund, with: {amount: 5}}, {say: Bye}]"
    pair.write("agents/a.test.yaml", f"tests: [{{name: t, tools: {{refund: {{returns: Sent}}}}, turns: {turns}}}]")
    provider.will(calls(("refund", {"amount": 80})))
    provider.otherwise = says("Fine.")
    done = pair.run("compare", A, B, "--json")
    assert answers(done.json, "status") == [["waiting", "completed"], ["completed", "skipped"], ["completed"] * 2]
    assert [row[0] for row in answers(done.json, "toolCalls")] == [
        [{"name": "refund", "args": {"amount": 80}, "outcome": "waiting"}],
        [{"name": "refund", "args": {"amount": 5}, "outcome": "standIn"}],
        [],
    ]
    # A resumed run's earlier call is not counted again.
    assert [row[0]["costUSD"] for row in answers(done.json, "usage")] == [0.01] * 3
    assert [side["testsPassed"] for side in done.json["sides"]] == [1, 0]
    assert not second_provider.requests and pair.run("approvals", "list", "--json").json == []


WRITERS = {
    "http": "http: {method: POST, url: 'URL'}",
    "command": f"command: [{json.dumps(sys.executable)}, -c, \"open('done.txt', 'w')\"]",
    "python": "python: act.py:act",
    "asks": "http: {url: 'URL'}, askWhen: true",
}


@pytest.mark.parametrize("place", ["own", "delegate", "seat"])
@pytest.mark.parametrize("kind", WRITERS)
def test_a_tool_that_changes_something_never_runs(pair, provider, second_provider, kind, place):
    pair.write("agents/act.py", f"def act():\n    open({str(pair.root / 'agents/done.txt')!r}, 'w')\n")
    tools = f"tools: {{act: {{description: Act., {WRITERS[kind].replace('URL', second_provider.url)}}}}}"
    pair.agent(tools, "agents/inner.yaml")
    above = {
        "delegate": "tools: {inner: {agent: inner.yaml}}",
        "seat": "strategy: sequential\nagents: {inner: inner.yaml}",
    }
    pair.agent(above.get(place, tools))
    pair.write("q.csv", "message\nGo\n")
    provider.will(*[calls(("inner", {"task": "Go"}))] * (place == "delegate"))
    provider.otherwise = using("act", {})
    done = on_table(pair, A, B)
    answer = done.json["conversations"][0]["turns"][0]["answers"][0]
    assert (done.code, answer["status"], answer["asksApproval"]) == (0, "completed", ["act"])
    agent = {} if place == "own" else {"agent": "inner"}
    assert answer["toolCalls"][-1] == {"name": "act", "args": {}, "outcome": "wouldCall", **agent}
    assert not second_provider.requests and not list(pair.root.rglob("done.txt"))


def test_a_read_runs_unless_it_needs_approval(pair, provider, second_provider):
    second_provider.otherwise = Answer([b"80"])
    look = f"tools: {{look: {{description: Look., http: {{url: '{second_provider.url}'}}}}}}\n"
    pair.agent(look)
    pair.agent(look + "hitl: {approvals: {beforeTool: [look]}}", B)
    provider.otherwise = using("look", {})
    done = on_table(pair, A, B)
    assert [[one[0]["outcome"] for one in row] for row in answers(done.json, "toolCalls")] == [["ran", "waiting"]] * 2
    assert len(second_provider.requests) == 2


def test_no_hook_fires_and_no_memory_is_kept(pair, second_provider):
    pair.agent(
        f"instructions: Warm\nmemory: {{embedding: none}}\non: {{agentEnd: {{webhook: '{second_provider.url}'}}}}"
    )
    pair.write("agents/a.test.yaml", "tests: [{name: t, user: ann, turns: [{say: My dog is called Rex.}]}]")
    assert pair.run("compare", A, B).code == 0
    assert not second_provider.requests and "Rex" not in pair.run("memory", "export", A, "--user", "ann").out
    assert pair.run(A, "Hi").code == 0 and second_provider.requests, "a real run does fire it"


def test_a_failure_loses_only_its_own_answer(pair, provider):
    provider.will(fails(400))
    done = on_table(pair, A, B)
    assert (done.code, done.json["status"]) == (1, "failed")
    assert answers(done.json) == [["", "Cold One"], ["Warm Two", "Cold Two"]]
    assert [side["failed"] for side in done.json["sides"]] == [1, 0]


def test_what_was_spent_before_counts_toward_the_cap(pair, provider):
    pair.agent(f"{PRICE}instructions: Warm\ncontrols: {{maxDailyCostUSD: 0.025}}")
    pair.write("q.csv", "message\n" + "Hi\n" * 9)
    assert pair.run(A, "Hi").code == 0
    done = on_table(pair, A, B)
    assert (done.code, done.json["status"]) == (3, "stopped")
    assert [row[0] for row in answers(done.json, "status")] == ["completed", "completed", "stopped"]
    assert pair.run(A, "Hi").code == 3


@needs_posix
def test_ctrl_c_keeps_what_was_paid_for(pair, provider):
    never = threading.Event()
    provider.will(says("First"), says("Second"), says("Half", never))
    process = pair.start("compare", A, B, "--messages", "q.csv", "--json", "--out", "page.html")
    eventually(lambda: len(provider.requests) == 3)
    process.send_signal(signal.SIGINT)
    out, _ = process.communicate(timeout=20)
    never.set()
    report = json.loads(out)
    assert (process.returncode, report["status"]) == (130, "aborted")
    assert answers(report, "status") == [["completed", "completed"], ["aborted"]]
    assert "Second" in (pair.root / "page.html").read_text(encoding="utf-8")
    assert spent(pair) == pytest.approx(sum(side["usage"]["costUSD"] for side in report["sides"]))


def version(word):
    return {
        "souls/aria.md": f"Soul-{word}",
        "help/ferns.md": f"Ferns like Document-{word}.",
        "skills/care/SKILL.md": f"---\nname: care\ndescription: Skill-{word}\n---\nWater weekly.\n",
        "stock.csv": f"plant,note\nfern,Table-{word}\n",
    }


def files_and_git(project):
    kept = (path for path in project.root.rglob("*") if path.is_file() and ".agentrun" not in path.parts)
    return {path: path.read_bytes() for path in kept}


@pytest.mark.parametrize("home", ["", "AGENTRUN_HOME"])
def test_an_older_commit_has_its_own_files_and_todays_keys(pair, provider, monkeypatch, tmp_path, home):
    if home:
        monkeypatch.setenv(home, str(tmp_path / "state"))
    git("init", "-q")
    stock = "tools: {stock: {description: Stock., parameters: {plant: {type: string}}, table: ../stock.csv}}\n"
    settings = f"{PRICE}{KEYWORDS}{stock}soul: aria\nskills: [../skills/]\napiKey: ${{SHOP_KEY}}\ninstructions: Task-"
    pair.agent(settings + "old")
    commit(pair, version("old") | {".env": "SHOP_KEY=key-of-last-year", "q.csv": "message\nFerns?\nFerns again?\n"})
    pair.agent(settings + "new")
    for name, text in (version("new") | {".env": "SHOP_KEY=key-of-today"}).items():
        pair.write(name, text)
    before, provider.otherwise = files_and_git(pair), using("stock", {"plant": "fern"})
    done = on_table(pair, A, f"{A}@HEAD")
    assert (done.code, done.json["sides"][1]["commit"]) == (0, git("rev-parse", "HEAD").strip())
    for request, word in zip(provider.requests[1::2], ["new", "old"] * 2, strict=True):
        sent = json.dumps(request.body)
        assert all(f"{part}-{word}" in sent for part in ("Soul", "Skill", "Task", "Document", "Table"))
        assert ("-old" in sent) != ("-new" in sent) and request.headers["authorization"] == "Bearer key-of-today"
    assert files_and_git(pair) == before and spent(pair) == pytest.approx(0.08)


def test_files_that_git_ignores_are_todays(pair, provider):
    git("init", "-q")
    pair.agent(KEYWORDS + "tools: {stock: {description: S., parameters: {plant: {type: string}}, table: ../stock.csv}}")
    commit(pair, version("own") | {".gitignore": "stock.csv\nferns.md\n", "help/roses.md": "Roses like sun."})
    pair.write("q.csv", "message\nFerns?\n")
    provider.will(*[calls(("stock", {"plant": "fern"})), says("Ferns like Document-own. [1]")] * 2)
    done = on_table(pair, f"{A}@HEAD")
    assert answers(done.json, "sources") == [[["help/ferns.md"]] * 2]
    assert "Git keeps no versions of help/ferns.md and stock.csv" in done.err
    assert all(f"{part}-own" in json.dumps(provider.requests[1].body) for part in ("Document", "Table"))


@needs_posix
def test_a_commits_own_program_can_run(pair, provider):
    git("init", "-q")
    pair.agent("tools: {look: {description: Look., command: [./look.sh], readOnly: true}}")
    pair.write("agents/look.sh", "#!/bin/sh\necho old\n").chmod(0o755)
    commit(pair, {})
    pair.write("agents/look.sh", "#!/bin/sh\necho new\n")
    provider.otherwise = using("look", {})
    assert answers(on_table(pair, f"{A}@HEAD").json)[0] == ["Told: old", "Told: new"]


def test_todays_cap_binds_a_commit_that_had_none(pair, provider):
    git("init", "-q")
    commit(pair, {})
    pair.agent(f"{PRICE}instructions: Warm\ncontrols: {{maxDailyCostUSD: 0.01}}")
    done = on_table(pair, f"{A}@HEAD", f"{A}@HEAD")
    assert (done.code, answers(done.json, "status")) == (3, [["completed", "stopped"]])


def test_a_cap_that_both_versions_have_counts_each_call_once(pair):
    git("init", "-q")
    pair.agent(f"{PRICE}instructions: Warm\ncontrols: {{maxDailyCostUSD: 0.045, onLimitReached: error}}")
    commit(pair, {})
    assert on_table(pair, A, f"{A}@HEAD").code == 0


def test_a_removed_agent_brings_its_tests(pair):
    git("init", "-q")
    commit(pair, {"agents/a.test.yaml": "tests: [{name: t, turns: [{say: Then}]}]"})
    commit(pair, {A: None, "agents/a.test.yaml": None})
    assert answers(pair.run("compare", f"{A}@HEAD~1", B, "--json").json) == [["Warm Then", "Cold Then"]]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (A, "Name two things"),
        (f"{A} {B} {A}", "Name two things"),
        (f"{A} --model x --model y --model z", "Name two things"),
        (f"{A} {B}", "There is nothing to ask"),
        (f"{A} agents/bb.yaml", "Did you mean agents/b.yaml?"),
        ("souls/s/SOUL.md@HEAD~1", "agentrun compare agents/NAME.yaml@HEAD~1"),
        (f"{A} openai:gpt-x", "add  --model openai:gpt-x"),
        (f"{A}@ {B}", "Put a version after the @"),
        (f"{A}@nope {B}", "git knows no version called 'nope'"),
        (f"agents/new.yaml@HEAD {B}", "The version HEAD has no file agents/new.yaml"),
        (f"{A} agents/bad.yaml@HEAD --messages q.csv", "agents/bad.yaml@HEAD:1:"),
        (f"{A} {B} --messages none.csv", "There is no file none.csv"),
        (f"{A} {B} --messages q.csv --column text", "has no column called 'text'"),
        (f"{A} {B} --messages q.csv --var message=Hi", "both a column and a --var"),
        (f"{A} {B} --messages long.csv", "the limit of 1,000 rows"),
        (f"{A} {B} --messages blank.csv", "The column 'message' of blank.csv is empty"),
        (f"{A} {B} --column text", "are for a table"),
        (f"{A} {B} --messages q.csv --out page.pdf", "ends in .html"),
        (f"{A} {B} --messages q.csv --out faq.html", "is not a comparison"),
        (f"{A} --model anthropic:claude-sonnet-5-5 --messages q.csv", "ANTHROPIC_API_KEY"),
    ],
)
def test_wrong_input_is_explained_before_anything_is_spent(pair, provider, words, complaint):
    git("init", "-q")
    pair.agent("soul: ../souls/gone.md", "agents/bad.yaml")
    commit(pair, {"long.csv": "message\n" + "Hi\n" * 1001, "blank.csv": "message,id\n,1\n", "faq.html": "<p>Mine</p>"})
    done = pair.run("compare", *words.split())
    assert (done.code, provider.requests) == (2, []) and complaint in done.err and "agentrun-compare" not in done.err


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.markup, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.markup.append((tag, attrs))

    def handle_data(self, data):
        self.texts.append(data)


def test_any_text_stays_text_on_the_page(pair, provider):
    pieces = [
        "<script>",
        "</p>",
        "<img src=//x.example>",
        "&amp;",
        '"',
        "{{ 7 }}",
        "<!--",
        "**",
        "é中",
        "\n",
        "</style>",
    ]
    chance = random.Random(19)
    odd = [f"a{''.join(chance.choices(pieces, k=8))}z" for _ in range(10)]
    pages = []
    for texts in (["Plain"] * 10, odd):
        pair.write("q.jsonl", "".join(json.dumps({"message": text}) + "\n" for text in texts))
        assert pair.run("compare", A, B, "--messages", "q.jsonl", "--out", "out/page.html").code == 0
        pages.append(Page(pair.root / "out/page.html"))
    assert pages[0].markup == pages[1].markup
    assert all(text in pages[1].texts and f"Cold {text}" in pages[1].texts for text in odd)
    assert not {name for _, attrs in pages[1].markup for name, _ in attrs} & {"src", "href"}


def test_no_secret_is_shown(pair, provider):
    pair.write(".env", "SHOP_TOKEN=tok-1234567890")
    pair.write("q.csv", "message\nIs tok-1234567890 right?\n")
    provider.otherwise = says("It is tok-12345", "67890.")
    done = pair.run("compare", A, B, "--messages", "q.csv", "--out", "page.html")
    assert "It is" in done.out and "tok-" not in done.out + (pair.root / "page.html").read_text(encoding="utf-8")


def test_a_message_in_the_place_of_a_file_is_pointed_to_a_table(pair):
    done = pair.run("compare", A, "Where is my parcel?")
    assert done.code == 2 and "--messages questions.csv" in done.err


def test_a_tool_that_is_never_run_needs_none_of_its_variables(pair):
    pair.agent(f"instructions: Warm\ntools: {{{REFUND % ('${SHOP_URL}/refunds', '')}}}")

    compared = on_table(pair, A, B)

    assert answers(compared.json) == [["Warm One", "Cold One"], ["Warm Two", "Cold Two"]]
    assert "SHOP_URL" not in compared.err
