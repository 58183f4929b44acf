"""What `validate` and a run say about a soul."""

import json

import pytest

CHANNEL = "channels: {webhook: {secret: a-long-enough-signing-secret, allow: everyone}}"
CARD = json.dumps({"spec": "chara_card_v2", "data": {"name": "Ann"}})


def report(project, agent="soul: s"):
    return project.run("validate", project.agent(agent), "--json").json


def said(project, agent="soul: s", key="problems"):
    found = report(project, agent).get(key, ())
    return [f"{one['path']}:{one['line']}:{one['column']} {one['message']} {one.get('hint', '')}" for one in found]


@pytest.mark.parametrize(
    ("placeholder", "advice"),
    [
        ("${SHOP}", 'vars: {shop: "${SHOP}"}'),
        ("${SHOP:-Ferns}", "write {{ shop }} here"),
        ("${SHOP_API_KEY}", "never be given a secret"),
        ("{{ name }}", "template: true"),
        ("{{char}}", "template: true"),
        ("{{ shop | upper }}", "template: true"),
        ("{{#each rules}}", "template: true"),
        ("{% if open %}", "template: true"),
    ],
)
def test_a_placeholder_is_sent_as_written_with_a_warning(project, provider, monkeypatch, placeholder, advice):
    monkeypatch.setenv("SHOP", "Ferns")
    project.write("souls/s.md", f"Hello.\nAt {placeholder}, and {placeholder}.")
    done = project.run(project.agent("soul: s\nvars: {}"), "Hi")
    assert provider.last.system == f"Hello.\nAt {placeholder}, and {placeholder}."
    assert done.err.count("warning") == 1 and advice in done.err
    assert f"souls/s.md:2:4: warning: {placeholder} is not filled in" in done.err


def test_the_advice_on_a_variable_works(project, monkeypatch):
    monkeypatch.setenv("SHOP", "Ferns")
    project.write("souls/s.md", "---\ntemplate: true\n---\nAt {{ shop }}.")
    done = project.run("prompt", project.agent('soul: s\nvars: {shop: "${SHOP}"}'))
    assert (done.out, done.err) == ("At Ferns.\n", "")


@pytest.mark.parametrize(
    ("file", "text", "place"),
    [
        ("STYLE.md", "Sign as {{ name }}.", "STYLE.md:1:9"),
        ("SOUL.md", "---\ntemplate: true\n---\n{{ name }} at ${SHOP}", "SOUL.md:4:15"),
        ("SOUL.md", "---\nhardLimits:\n  - Sell for ${SHOP}\n---\nHi", "SOUL.md:3:14"),
        ("SOUL.md", "---\ntemplate: true\ntone: like {{ name }}\n---\nHi", "SOUL.md:3:12"),
        ("SOUL.md", "````\n```\n${A}\n````\n${B}", "SOUL.md:5:1"),
    ],
)
def test_placeholders_elsewhere_in_a_soul(project, file, text, place):
    project.write("souls/s/SOUL.md", "Hi")
    project.write(f"souls/s/{file}", text)
    assert [one.split()[0] for one in said(project)] == [f"souls/s/{place}"]
    assert project.run("validate").out.endswith("0 errors, 1 warning.\n")


def test_braces_that_are_meant_get_no_warning(project):
    project.write("souls/s.md", 'Use `${HOME}`, $5, {a}, \\frac{{1}}{2} or {{"a": 1}}.\n~~~sh\necho ${A} {{ b }}\n~~~')
    assert said(project) == said(project, "soul: {content: 'Type $${HOME}'}") == []


def test_a_placeholder_in_an_inline_soul_has_its_place(project):
    [problem] = said(project, "soul:\n  content: |\n    Hi.\n    I am {{ name }}.")
    assert problem.startswith("agents/a.yaml:4:10 {{ name }} is not filled in")


def test_a_long_soul_is_sent_whole_with_its_cost(project, provider):
    text = "Be so kind." * 3181 + " The end."
    project.write("souls/s.md", text)
    done = project.run(project.agent("soul: s\nprice: {input: 2, output: 9}"), "Hi")
    assert provider.last.system == text and "35,000 characters" in done.err
    assert "about 8,800 tokens each time, or $17.50 for 1,000 messages" in done.err
    assert "$" not in said(project)[0]


def test_companions_and_dense_scripts_count_toward_the_length(project):
    project.write("souls/s/SOUL.md", "a" * 15_000)
    assert said(project) == []
    project.write("souls/s/STYLE.md", "字" * 2000)
    assert "companion files have 17,000 characters" in said(project)[0]


@pytest.mark.parametrize(
    ("file", "content", "named"),
    [
        ("souls/c.json", CARD, "c.json"),
        ("souls/c.JSON", "{broken", "../souls/c.JSON"),
        ("souls/c.yaml", "role: Writer", "{path: c.yaml}"),
        ("souls/c.yml", "role: Writer", "c"),
        ("souls/c.png", b"\x89PNG\r\n\x1a\n", "c.png"),
        ("souls/c/card.json", CARD, "c"),
        ("souls/c.md", CARD, "c"),
    ],
)
def test_another_programs_file_points_to_import(project, provider, file, content, named):
    project.write(file, content)
    done = project.run(project.agent(f"soul: {named}"), "Hi")
    assert done.code == 2 and "agents/a.yaml:1:" in done.err and f"agentrun import {file}" in done.err
    assert provider.requests == []


def workspace(project):
    for name in ("SOUL.md", "Memory.md", "USER.md", "memory/2026-03-14.md", "memory/ferns.md"):
        project.write(f"souls/s/{name}", f"Text of {name}.")


def exposed(project, agent):
    return sorted(one.partition(":")[0] for one in said(project, agent) if "every user can draw" in one)


def test_private_notes_get_a_warning_once_others_can_reach_the_agent(project):
    workspace(project)
    notes = ["souls/s/Memory.md", "souls/s/memory/2026-03-14.md"]
    assert exposed(project, "soul: s") == []
    assert exposed(project, f"soul: s\n{CHANNEL}") == notes
    assert exposed(project, f"agents: {{a: {{soul: s}}}}\n{CHANNEL}") == notes
    project.agent("soul: s", "agents/b.yaml")
    assert exposed(project, f"tools: {{b: {{agent: b.yaml}}}}\n{CHANNEL}") == notes
    for way in ("rag: {documents: [../souls/s/*.md]}", "tools: {read: {builtin: readFile, folder: ../souls}}"):
        assert "souls/s/USER.md" in exposed(project, f"soul: s\n{CHANNEL}\n{way}")


def test_user_md_is_not_sent_and_the_warning_says_why(project):
    workspace(project)
    done = project.run("prompt", project.agent("soul: s"))
    assert "USER.md" not in done.out and "every user could draw it out" in done.err


def test_serving_warns_of_private_notes(project, serve):
    workspace(project)
    project.agent("soul: s")
    assert "souls/s/Memory.md:1:1: warning: Others can reach this agent" in serve().said


def test_a_trait_in_the_middle_gets_a_note_that_fails_nothing(project):
    agent = project.agent("personality: {honesty: 0.6, openness: 0.35, extraversion: 0.5, agreeableness: 0.66}")
    done = project.run("validate", "--strict")
    assert (done.code, done.out) == (0, "Checked 1 file: no problems.\n")
    assert "a.yaml:1:24: note: The model is told nothing for honesty 0.6 and openness 0.35:" in done.err
    assert "traitScale: fine" in done.err and "note:" in project.run("prompt", agent).err
    assert project.run(agent, "Hi").err == ""


def test_the_note_follows_the_trait_that_counts(project):
    project.write("souls/s.md", "---\nhexaco:\n  honestyHumility: 0.6\n---\nHi")
    assert said(project, key="notes")[0].startswith("souls/s.md:3:20 ")
    for setting in ("personality: {honesty: 0.9}", "traitScale: fine"):
        assert said(project, f"soul: s\n{setting}", "notes") == []
    project.write("souls/s.md", "---\ntraitScale: fine\nhexaco: {honesty: 0.6}\n---\nHi")
    assert said(project, key="notes") == []


@pytest.mark.parametrize(
    ("written", "hint", "fix"),
    [
        ("4.2", "0.8 if your scale is 1 to 5, 0.53 if your scale is 1 to 7 or 0.42 if your scale is 0 to 10", "0.8"),
        ("1,4", "0.1 if your scale is 1 to 5", "0.1"),
        ("4/5", "Write 0.75 if your scale is 1 to 5.", "0.75"),
        ("8", "Write 0.8 if your scale is 0 to 10.", "0.8"),
    ],
)
def test_a_trait_on_another_scale_is_converted_in_the_hint_only(project, written, hint, fix):
    soul = project.write("souls/s.md", text := f"---\nhexaco:\n  honesty: {written}\n---\nHi")
    for agent in (f"personality:\n  honesty: {written}", "soul: s"):
        [problem] = report(project, agent)["problems"]
        assert hint in problem["hint"] and problem["fix"]["text"] == f"  honesty: {fix}"
    assert project.run("validate", "--fix").code == 2 and soul.read_text() == text
