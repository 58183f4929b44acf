"""`agentrun diff`, in real git repositories."""

import json
import os
import random
import re
import subprocess
from pathlib import Path

import pytest

from runner.definitions.shape import Shape, schema_file

AGENT = "agents/a.yaml"
REFUND = "tools: {refund: {description: Refund., parameters: {amount: {type: number}}, %s}}\n"
POST = "http: {method: POST, url: 'https://shop.example/r', json: {a: '{{ amount }}'}}"
WRITES, ASKS = REFUND % POST, REFUND % (POST + ", askWhen: %s")
GET = "tools: {look: {description: Look., http: {url: '%s', headers: {Authorization: 'Bearer ${SHOP_TOKEN}'}}}}\n"
MCP = "tools: {files: {mcp: {url: 'https://mcp.example'}, askWhen: false}}\n"
SOUL = "---\nname: Aria\nhexaco: {honesty: 0.7, openness: 0.7}\nhardLimits: [Never lie.]\n---\nBe kind. Be brief.\n"


def git(*words):
    who = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
    return subprocess.run(["git", *who, *words], check=True, capture_output=True, text=True).stdout


def commit(project, files):
    write(project, files)
    git("add", "-A", ":/")
    git("commit", "-qm", "Save", "--allow-empty")


def write(project, files):
    for name, text in files.items():
        (project.root / name).unlink() if text is None else project.write(name, text)


@pytest.fixture(autouse=True)
def own_git_settings(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)


@pytest.fixture
def repo(project):
    git("init", "-q")
    return project


def diff(project, *words):
    done = project.run("diff", *words, "--debug")
    assert (done.code, done.err) == (0, "")
    return done


def edit(project, old, new, **others):
    """The changes of one agent, by kind."""
    commit(project, {AGENT: f"description: A\n{old}", **others})
    project.write(AGENT, f"description: A\n{new}")
    return found(project)


def found(project, file=AGENT):
    kinds = {}
    for agent in diff(project, "--json").json["agents"]:
        for change in agent["changes"] if agent["file"] == file else ():
            kinds.setdefault(change["kind"], []).append(change)
    return kinds


def texts(changes):
    return "\n".join(change["text"] for change in changes)


LOOSER = [
    ("", WRITES, 'A new tool, "refund", can send "POST" to "https://shop.example/r", which may change something'),
    ("", "tools: {t: {description: T., command: [ls, -l]}}", 'run the program "ls -l"'),
    ("", MCP, 'any tool of the MCP server "https://mcp.example"'),
    (MCP, MCP.replace("askWhen", "optional: true, askWhen"), "It can now run without this server"),
    (MCP, MCP.replace("'}", "', optional: true}"), "It can now run without this server"),
    (MCP, MCP.replace("'}", "', signIn: true}"), "now signs in where its server says"),
    ("", "tools: {t: {builtin: fetchPage}}", "open web pages"),
    ("", "agencies: {launch: true}", "a team of its own"),
    ("model: openai:gpt-4o", "model: openai:gpt-4o\nbaseUrl: https://b.example/v1\napiKey: ${K}", '"K" now goes to "https://b.example"'),
    ("model: local", "model: local\nfallbackProviders: [gemini:gemini-2.5-flash]", 'go to "gemini"'),
    ("model: local", "model: local\nguardrails: [{rule: Be nice., model: openai:gpt-4o}]", 'go to "openai"'),
    ("model: local", "", "whichever provider has a key"),
    ("", "rag: {documents: ['https://docs.example/a']}", 'contact "https://docs.example"'),
    ("", "hitl: {handler: {webhook: 'https://hook.example/a'}}", 'contact "https://hook.example"'),
    (GET % "https://a.example/x", GET % "https://b.example/x", 'secret "SHOP_TOKEN" now goes to "https://b.example"'),
    (GET % "https://a.example/x", GET % "https://a.example@b.example/x", 'contact "https://b.example"'),
    (GET % "${A_URL}/x", GET % "${B_URL}/x", 'the address in "B_URL"'),
    (WRITES, WRITES + "security: {tier: permissive}", '"refund" now never asks'),
    (WRITES, REFUND % f"{POST}, readOnly: true", '"refund" now never asks'),
    (WRITES + "security: {tier: strict}", WRITES, '"refund" was ruled out'),
    (WRITES + "permissions: {network: false}", WRITES, "A ban is lifted"),
    (ASKS % "amount > 50", ASKS % "amount > 500", 'only when "amount > 500"'),
    (ASKS % "amount >= 50", ASKS % "amount > 50", 'only when "amount > 50"'),
    (ASKS % "amount > 50", ASKS % "amount < 50", 'only when "amount < 50"'),
    (ASKS % "amount > 50", ASKS % "'amount > ${MOST:-50}'", "depends on a variable"),
    (MCP + "hitl: {approvals: {beforeTool: [delete]}}", MCP, '"delete" of "files" now never asks'),
    ("hitl: {approvals: {beforeReturn: true}}", "", "Approval is loosened"),
    ("", "hitl: {handler: approve}", "Who approves has changed"),
    ("hitl: {approvers: ana}", "hitl: {approvers: [ana, raj]}", "More people may approve"),
    ("hitl: {approvers: [ana]}", "", "More people may approve"),
    ("hitl: {selfApproval: false}", "", "their own requests"),
    ("", "hitl: {guardrailOverride: false}", "Approval is loosened"),
    ("hitl: {timeoutMs: 5}", "hitl: {timeoutMs: 5, onTimeout: approve}", "Silence"),
    ("guardrails: [pii-redaction]", "", '"pii-redaction" on the answer is removed'),
    ("guardrails: [{words: [a, b]}]", "guardrails: [{words: [a]}]", 'against "b"'),
    ("guardrails: [code-safety]", "guardrails: [{id: code-safety, action: warn}]", "now only warns"),
    ("controls: {maxTotalTokens: 500}", "", '"controls.maxTotalTokens" was "500", and is now not set'),
    ("controls: {maxTotalTokens: 500}", "controls: {maxTotalTokens: '${MOST}'}", 'is now "${MOST}"'),
    ("", "controls: {onLimitReached: warn}", "only warn"),
    ("", "maxSteps: 50", 'was "5", and is now "50"'),
    ("tools: {t: {builtin: fetchPage, allowedDomains: [a.example]}}", "tools: {t: {builtin: fetchPage}}", "loosened"),
    ("", "extends: ${BASE}", "depends on a variable"),
    ("", "on: {error: [{webhook: 'https://h.example/a', headers: {A: '${H_TOKEN}'}}]}", 'goes to "https://h.example"'),
    ("", "on: {agentEnd: {webhook: '${HOOK}'}}", 'contact the address in "HOOK"'),
    ("", "on: {error: {command: [ls], env: {A: '${A_TOKEN}'}}}", '"A_TOKEN" now goes to the program "ls"'),
    ("on: {error: {command: [ls]}}", "on: {error: {command: [ls, -l]}}", 'now runs "ls -l"'),
    ("", "observability: {otel: true}", "Traces now go"),
    ("observability: {otel: true}", "observability: {otel: {includeContent: true}}", "copied out"),
    ("provenance: true", "", "audit trail is turned off"),
    ("provenance: true", "provenance: {record: {toolResult: false}}", "Less is recorded"),
    ("", "memory: true", "Memory is turned on"),
    ("", "cognition: full", "Memory is turned on"),
]  # fmt: skip


@pytest.mark.parametrize(("old", "new", "said"), LOOSER, ids=[said for *_, said in LOOSER])
def test_a_new_power_is_named(repo, old, new, said):
    changes = edit(repo, old, new)

    assert "problem" not in changes
    assert said in texts(changes["power"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (WRITES, ""),
        (ASKS % "amount > 500", ASKS % "amount > 50"),
        (ASKS % "amount > 50", WRITES),
        (ASKS % "true", ASKS % "false" + "permissions: {requireApproval: [refund]}"),
        ("security: {tier: strict}", "guardrails: {tier: strict}"),
        ("security: {tier: strict}", WRITES + "security: {tier: strict}"),
        ("guardrails: [{words: [a, b]}]", "guardrails: {output: [{words: [b]}, {words: [a, c]}]}"),
        ("", "controls: {maxTotalTokens: 500}\nmaxSteps: 2\nhitl: {approvals: {beforeReturn: true}}"),
        ("hitl: {handler: approve}", ""),
        ("memory: {keepDays: 3}", ""),
        ("", "tools: {t: {builtin: clock}}"),
        ("", "instructions: See https://shop.example"),
        (GET % "https://a.example/x", GET % "https://a.example/y"),
    ],
)
def test_a_change_that_gives_nothing_is_listed_but_is_no_power(repo, old, new):
    changes = edit(repo, old, new)

    assert changes
    assert not changes.keys() & {"power", "problem"}


def test_powers_come_first_and_then_the_model_with_its_price(repo):
    edit(repo, "model: openai:gpt-4o\ninstructions: Help.", f"model: openai:gpt-4o-mini\ntemperature: 1\n{WRITES}")

    out = diff(repo).out

    assert re.findall(r"^  (\w.*)", out, re.M) == [
        "New powers",
        "Model and price",
        "What the model is told",
        "Other settings",
    ]
    assert 'The model was "openai:gpt-4o", and is now "openai:gpt-4o-mini".' in out
    assert "was $2.5 to read and $10 to write, and is now $0.15 to read" in out


def test_comments_layout_and_written_defaults_change_nothing(repo):
    new = "# Note\nmaxSteps: 5\ninstructions: |\n  {# why #}\n  Help.\ntools:\n  - {name: t, builtin: clock}"
    edit(repo, "instructions: Help.\ntools: {t: {builtin: clock}}", new)

    assert diff(repo).out.endswith(f"no change in behaviour.\n\n{AGENT}: no change in behaviour\n")


def test_a_shared_soul_is_followed_to_every_agent_seat_delegate_and_member(repo):
    soul = "souls/aria/SOUL.md"
    users = {
        "agents/team.yaml": ("agents: {one: a.yaml}", "seat"),
        "agents/boss.yaml": ("tools: {one: {agent: a.yaml}}", "delegate"),
        "agents/host.yaml": ("agencies: {launch: true, members: {one: a.yaml}}", "member"),
    }
    commit(
        repo, {AGENT: "soul: aria", soul: SOUL, "agents/other.yaml": "name: O"} | {k: v[0] for k, v in users.items()}
    )
    changed = SOUL.replace("0.7,", "0.8,").replace("0.7}", "0.9}").replace("Never lie.", "").replace("kind", "curt")
    write(repo, {soul: changed, "souls/aria/RULES.md": "Sign off."})

    own = found(repo)

    assert '"Never lie."' in texts(own["power"])
    assert "Honesty goes from 0.7 to 0.8. The model is told the same" in own["trait"][0]["text"]
    assert own["trait"][1]["added"][0].startswith("Be boldly imaginative")
    assert (own["prompt"][0]["removed"], own["prompt"][0]["added"]) == (["Be kind."], ["Be curt."])
    assert {change["from"] for kind in own.values() for change in kind} == {soul, "souls/aria/RULES.md"}
    assert not found(repo, "agents/other.yaml")
    for file, (_, role) in users.items():
        assert found(repo, file)["power"] == [own["power"][0] | {"within": [{"role": role, "name": "one"}]}]


def test_the_fine_scale_shows_what_the_model_is_now_told(repo):
    commit(repo, {AGENT: "personality: {openness: 0.6}"})
    write(repo, {AGENT: "personality: {openness: 0.6}\ntraitScale: fine"})
    (change,) = found(repo)["trait"]
    assert "worded in steps of 0.1, not in five bands" in change["text"] and "new things" in change["added"][0]
    assert list(found(repo)) == ["trait"]

    commit(repo, {AGENT: "personality: {openness: 0.6}\ntraitScale: fine"})
    write(repo, {AGENT: "personality: {openness: 0.61, honesty: 0.5}\ntraitScale: fine"})
    assert [change["text"] for change in found(repo)["trait"]] == [
        "Openness goes from 0.6 to 0.61. The model is told the same as before.",
        "Honesty is now set to 0.5. What it is told changes:",
    ]


def test_a_change_in_a_base_says_where_it_comes_from_and_seats_do_not_repeat_it(repo):
    team = "extends: _base.yaml\nagents: {one: {name: A}, two: {name: B}}"
    commit(repo, {AGENT: team, "agents/_base.yaml": WRITES + "vars: {a: 1}"})
    write(repo, {"agents/_base.yaml": WRITES + "security: {tier: dangerous}"})

    changes = found(repo)

    assert [change["from"] for kind in changes.values() for change in kind] == ["agents/_base.yaml"] * 4


def test_a_seat_cannot_loosen_what_its_agency_holds(repo):
    team = WRITES + "controls: {maxTotalTokens: 9}\nagents: {one: {name: A, %s}}"

    assert "power" not in edit(repo, team % "controls: {maxTotalTokens: 10}", team % "security: {tier: dangerous}")


def test_seats_that_come_go_and_move(repo):
    changes = edit(
        repo,
        "agents: {a: {name: A}, b: {name: B}, c: {name: C}}",
        "agents: {b: {name: B}, a: {name: A}, d: {memory: true}}",
    )

    assert (
        texts(changes["team"]) == 'New seat: "d"\nRemoved seat: "c"\nThe order of seats was "a, b", and is now "b, a".'
    )
    assert [change["within"] for change in changes["power"]] == [[{"role": "seat", "name": "d"}]]


def test_a_variable_shows_as_the_sentence_that_it_changes(repo):
    text = "instructions: Hello. Return it in {{ days }} days.\nvars: {days: %s}"

    assert edit(repo, text % 14, text % 30)["prompt"][0]["added"] == ["Return it in 30 days."]


def test_documents_tables_and_api_descriptions(repo):
    api = "openapi: 3.0.0\nservers: [{url: 'https://api.example'}]\npaths: {/a: {%s: {operationId: act}}}"
    agent = "rag: {documents: [../help/]}\ntools: {t: {description: T., table: t.csv}, api: {openapi: _api.yaml}}"
    old = {"help/a.md": "A", "help/b.md": "B", "help/same.md": "S\n", "agents/t.csv": "a\n1", ".gitignore": "own.md"}
    commit(repo, old | {AGENT: agent, "agents/_api.yaml": api % "get"})
    write(repo, {"help/a.md": "A2", "help/b.md": None, "help/c.md": "C", "help/own.md": "O", "help/same.md": b"S\r\n"})
    write(repo, {"agents/t.csv": "a\n2", "agents/_api.yaml": api % "delete"})

    changes = found(repo)

    assert '"act" of "api" can now send "DELETE" to "https://api.example/a"' in texts(changes["power"])
    assert texts(changes["document"]).splitlines() == [
        'New document: "help/c.md"',
        'Changed API description: "agents/_api.yaml"',
        'Changed table: "agents/t.csv"',
        'Changed document: "help/a.md"',
        'Removed document: "help/b.md"',
    ]


def test_a_renamed_file_is_neither_new_nor_removed(repo):
    skill = "---\nname: %s\ndescription: For refunds.\n---\nAsk for the receipt.\n"
    agent = "soul: aria\nskills: [../skills/]\nrag: {documents: [../help/]}"
    old = {"help/a.md": "Ferns.", "help/b.md": "Ferns.", "help/c.md": "Ivy.", "souls/aria/memory/hours.md": "9 to 5."}
    old |= {"skills/refund/SKILL.md": skill % "refund", "skills/refund/form.txt": "Name:"}
    commit(repo, {AGENT: agent, "souls/aria/SOUL.md": SOUL, **old})
    write(repo, dict.fromkeys(old))
    write(repo, {"help/care/fern.md": "Ferns.", "help/d.md": "Moss.", "souls/aria/memory/open.md": "9 to 5."})
    write(repo, {"skills/repay/SKILL.md": skill % "repay", "skills/repay/form.txt": "Name:"})

    (report,) = diff(repo, "--json").json["agents"]

    assert [change["text"] for change in report["changes"]] == [
        'Renamed wiki page: "hours" is now "open"',
        'Renamed skill: "refund" is now "repay"',
        'New document: "help/d.md"',
        'Renamed document: "help/a.md" is now "help/care/fern.md"',
        'Renamed file of a skill: "skills/refund/form.txt" is now "skills/repay/form.txt"',
        'Removed document: "help/b.md"',
        'Removed document: "help/c.md"',
    ]


def test_a_model_with_a_fee_for_each_call_has_the_price_that_the_list_of_models_gives(repo, monkeypatch):
    def listed_cost(provider, model, usage):
        return 0.005 + (usage.prompt_tokens * 3 + usage.completion_tokens * 15) / 1e6

    monkeypatch.setattr("runner.models.pricing.listed_cost", listed_cost)
    repo.write(AGENT, "model: openai:gpt-6-luna")

    assert "is $3 to read and $15 to write" in diff(repo).out


def test_added_removed_and_renamed_agents(repo):
    commit(repo, {"agents/old.yaml": WRITES, "agents/gone.yaml": "name: Gone"})
    write(repo, {"agents/old.yaml": None, "agents/gone.yaml": None, "agents/moved.yaml": WRITES, AGENT: MCP})

    agents = diff(repo, "--json").json["agents"]

    assert [(one["file"], one["status"], bool(one["changes"])) for one in agents] == [
        (AGENT, "added", True),
        ("agents/gone.yaml", "removed", False),
        ("agents/moved.yaml", "renamed", False),
    ]
    assert "agents/moved.yaml: renamed from agents/old.yaml" in diff(repo).out


@pytest.mark.parametrize("mistake", ["modle: x", "temperature: [", "soul: nobody", "extends: a.yaml", "hitl: 3"])
def test_a_side_that_does_not_load_hides_no_power(repo, mistake):
    edit(repo, "", WRITES + mistake)
    out = diff(repo).out
    assert "does not load now" in out
    assert "shop.example" in out.partition("Problems")[0]

    changes = edit(repo, mistake, WRITES)
    assert "earlier version did not load" in texts(changes["problem"])
    assert "agentrun-diff-" not in texts(changes["problem"])
    assert "shop.example" in texts(changes["power"])


@pytest.mark.parametrize("content", [b"", b"- a", b"\xff\xfea\0", b"name: \xe9"])
def test_a_file_that_cannot_be_read_at_all(repo, content):
    commit(repo, {AGENT: "name: A"})
    write(repo, {AGENT: content})

    assert found(repo).keys() == {"power", "problem"}


@pytest.mark.parametrize("broken", ["", "\nmodle: x"])
@pytest.mark.parametrize("form", [(), ("--markdown",), ("--json",)])
def test_no_secret_is_printed_and_this_machine_decides_nothing(repo, monkeypatch, form, broken):
    new = """
apiKey: hunter1
model: openai:gpt-4o
baseUrl: https://ann:hunter2@a.example/v1?key=hunter3
headers: {X-Auth: hunter4, X-Other: "${SHOP_TOKEN:-hunter5}"}
hitl:
  handler:
    webhook: https://hook.example/hunter6
    headers:
      X-Auth: hunterA
instructions: Say sk-hunter7AAAAAAAAAAAAAAAA, hunter8-pasted and ${SHOP}.
tools: {t: {description: T., command: [ls, --token, hunter9], env: {DB_PASSWORD: hunter0}}}"""
    edit(repo, "", new + broken)
    write(repo, {".env": "SHOP_TOKEN=hunter8-pasted"})
    first = diff(repo, *form).out
    monkeypatch.setenv("SHOP", "hunter-shop")
    monkeypatch.setenv("AGENTRUN_MODEL", "local")

    assert "hunter" not in first
    assert diff(repo, *form).out == first


def test_a_changed_secret_is_reported_without_its_value(repo):
    changes = edit(repo, "model: openai:gpt-4o\napiKey: one", "model: openai:gpt-4o\napiKey: two")

    assert texts(changes["setting"]).startswith('"apiKey" has changed, in a part that is not shown')


def test_it_runs_nothing_and_touches_nothing(repo):
    code = "open('ran', 'w')\ndef act():\n    'Act.'\n"
    agent = "tools: {p: {python: 't.py:act'}, m: {mcp: {command: [touch, ran]}}}"
    commit(repo, {AGENT: agent, "agents/t.py": code, ".gitattributes": "* filter=own"})
    for setting in ("filter.own.smudge", "filter.own.clean", "core.fsmonitor"):
        git("config", setting, "touch ran")
    write(repo, {"agents/t.py": code + "    return 1\n"})

    def state():
        return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in repo.root.rglob("*")}

    before = state()
    assert 'Code that it runs has changed: "agents/t.py"' in texts(found(repo)["power"])
    assert state() == before


def test_markdown_keeps_text_from_files_as_text(repo):
    from markdown_it import MarkdownIt

    text = "@ann `` <img src=x> [a](https://evil.example) #1 **b** \x1b[2J \u202e \x03 @bob `"
    commit(repo, {})
    write(repo, {"agents/@ann`[a](b).yaml": json.dumps({"instructions": text, "vars": {text: text}, "model": text})})

    out = diff(repo, "--markdown").out

    inline = [inner for token in MarkdownIt().parse(out) for inner in token.children or ()]
    assert {token.type for token in inline} <= {"text", "code_inline", "strong_open", "strong_close"}
    assert not re.search("@|evil|#1", "".join(token.content for token in inline if token.type == "text"))
    assert "evil.example" in out
    assert not re.search("[\x1b\u202e\x02\x03]", out + diff(repo).out)


def test_outside_git_and_before_the_first_commit(project, monkeypatch):
    project.write(AGENT, WRITES)
    done = project.run("diff")
    assert (done.code, "git init" in done.err) == (2, True)

    git("init", "-q")
    assert diff(project).out.startswith("Nothing is committed yet: 1 agent changed")

    monkeypatch.setenv("PATH", "")
    assert "not installed" in project.run("diff").err


@pytest.mark.parametrize("rev", ["nowhere", "--output=x", "-h", "HEAD:agents", "HEAD..HEAD", "^HEAD", ""])
def test_an_unknown_revision(repo, rev):
    commit(repo, {AGENT: "name: A"})

    done = repo.run("diff", "--json", "--", rev)

    assert (done.code, done.json["status"]) == (2, "invalid")
    assert "git knows no version called" in done.err


def test_a_file_or_a_range_in_place_of_a_revision_is_explained(repo):
    commit(repo, {AGENT: "name: A"})

    assert "That is a file or folder" in repo.run("diff", AGENT).err
    assert "only the earlier version" in repo.run("diff", "HEAD..HEAD").err


def test_a_project_in_a_subfolder_that_uses_files_beside_it_and_outside_the_repository(repo):
    agent = "extends: ../../common/base.yaml\npromptTemplate: ../linked/t.md\n"
    agent += "rag: {documents: [../../help, ../../../outside]}"
    write(repo, {"shop/agents/a.yaml": agent, "common/base.yaml": "extends: ../../outside/b.yaml", "help/a.md": "A"})
    write(repo, {"common/texts/t.md": "Hi.", "../outside/b.yaml": "name: B", "../outside/c.md": "C"})
    Path("shop/linked").symlink_to("../common/texts")
    commit(repo, {})
    git("tag", "first")
    commit(repo, {"common/base.yaml": "extends: ../../outside/b.yaml\nmemory: true"})
    os.chdir("shop/agents")

    assert diff(repo, "--json").json["agents"] == []
    changes = diff(repo, "first", "--json").json["agents"][0]["changes"]
    assert [(one["kind"], one["from"]) for one in changes] == [(k, "../common/base.yaml") for k in ("power", "setting")]


def test_keys_that_the_schema_gains_are_reported_and_judged(repo, monkeypatch):
    later = {name: {"type": "object"} for name in ("onLater", "chatLater")}
    schema = schema_file("agent.schema.json")
    grown = Shape(schema | {"properties": schema["properties"] | later}, "agent.schema.json")
    of_file = Shape.of_file
    monkeypatch.setattr(Shape, "of_file", lambda name: grown if name == "agent.schema.json" else of_file(name))
    new = "onLater: {a: {webhook: 'https://h.example'}, b: {command: [ls]}, c: {python: 'h.py:f'}}\n"

    changes = edit(repo, "chatLater: {allowedUsers: [a], hue: 1}", new + "chatLater: {allowedUsers: [a, b], hue: 2}")

    assert all(part in texts(changes["power"]) for part in ("h.example", 'runs "ls"', "h.py:f", "More people"))
    assert "chatLater.hue" in texts(changes["setting"])


def settings_of(shape, wrap=lambda value: value, path=()):
    """For each setting: its path, its shape, and how to make a file's content around a value of it."""
    if shape.get("x-opaque") or len(path) > 5:
        return
    for name, inner in shape.properties.items():
        around = lambda value, name=name: wrap({name: value})  # noqa: E731
        yield (*path, name), inner, around
        yield from settings_of(inner, around, (*path, name))
    if isinstance(shape.get("additionalProperties"), dict):
        yield from settings_of(shape.others, lambda value: wrap({"one": value}), (*path, "one"))
    elif "items" in shape.schema:
        yield from settings_of(shape.items, lambda value: wrap([value]), path)


def values_of(shape, dice):
    values = [*shape.get("examples", ()), *shape.get("enum", ())]
    values += [False] * ("boolean" in shape.types)
    values += ["${FIRST}", "${SECOND}"] * bool({"string", "number", "integer"} & set(shape.types))
    for number in [value for value in values if type(value) in (int, float)]:
        values.append(number + dice.randint(1, 9) if type(number) is int else number * dice.uniform(0.9, 0.99))
    values += [True] * (shape.types == ("boolean",))
    # A default that is written out is no change, and neither is true for a group that has only defaults.
    unique = {json.dumps(value): value for value in values}
    return [value for value in unique.values() if value is not True or not shape.properties]


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.slow
def test_a_change_to_any_setting_of_the_schema_is_reported(repo, seed):
    dice, old, new = random.Random(seed), {}, {}
    for number, (path, shape, around) in enumerate(settings_of(Shape.of_file("agent.schema.json"))):
        values = values_of(shape, dice)
        assert values, f"{path} has no example"
        pair = [around(value) for value in dice.sample(values, 2)] if len(values) > 1 else [{}, around(values[0])]
        name = f"agents/{number}-{'.'.join(path)}.yaml"
        old[name], new[name] = (json.dumps({"description": "A"} | one, ensure_ascii=False) for one in pair)
    commit(repo, old)
    write(repo, new)

    reported = {agent["file"] for agent in diff(repo, "--json").json["agents"] if agent["changes"]}

    assert len(old) > 250
    assert {name: (old[name], new[name]) for name in old.keys() - reported} == {}


def test_opening_conversations_to_staff_is_a_new_power(repo):
    assert "can now read colleagues' own conversations" in str(edit(repo, "", "conversations: {review: true}\n"))


def test_opening_seats_notes_is_a_new_power(repo):
    assert "can now read the seats' notes" in str(edit(repo, "", "conversations: {showSeatNotes: true}\n"))


def test_a_new_tool_is_told_setting_by_setting(repo):
    tool = REFUND.replace("type: number", "type: number, maximum: 50, description: In euros.") % (
        POST.replace("method: POST", "method: POST, headers: {X-Key: abcdef123456}") + ", askWhen: amount > 3"
    )
    (change,) = edit(repo, "", tool)["setting"]
    assert change["text"] == 'The tool "refund" is new: "Refund."'
    assert [line.partition(" (")[0] for line in change["added"]] == [
        "It takes amount, a number, with maximum: 50. In euros.",
        "http.method is POST",
        "http.headers is X-Key: [hidden]",
        "http.url is https://shop.example/r",
        "http.json is a: {{ amount }}",
        "askWhen is amount > 3",
    ]


def test_a_hooks_variables_do_not_hide_the_earlier_version(project, monkeypatch):
    # In a linked work tree, git gives its hooks GIT_DIR, by which the current folder would pass for the top.
    git("init", "-q")
    commit(project, {f"bots/{AGENT}": "description: A\n"})
    monkeypatch.setenv("GIT_DIR", str(project.root / ".git"))
    monkeypatch.chdir(project.root / "bots")
    assert "no change in behaviour" in diff(project).out
