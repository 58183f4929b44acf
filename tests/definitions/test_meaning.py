"""Files as people really write them load with the meaning written."""

import json
import re

import pytest

from tests.support.project import shared_folders


def sent(project, provider, text, warnings=0):
    outcome = project.run(project.agent(text), "Hi")
    assert outcome.code == 0 and (outcome.err.count(": warning: ") == warnings if warnings else outcome.err == "")
    return provider.last


@pytest.mark.parametrize("name", ["no", "2024", "1.10", "007", "true", "12:30", "2026-01-01"])
def test_the_schema_says_that_a_name_is_text(project, provider, name):
    assert sent(project, provider, f"name: {name}").system == f"Your name is {name}."


@pytest.mark.parametrize(
    ("word", "kept"), [("yes", True), ("On", True), ("Off", False), ("NO", False), ("'false'", False)]
)
def test_the_schema_says_that_history_is_a_switch(project, provider, word, kept):
    for _ in range(2):
        project.run(project.agent(f"history: {word}"), "Hi", "--session", "s")
    assert len(provider.last.said) == (3 if kept else 1)


def test_keys_and_free_values_keep_their_meaning(project, provider):
    params = sent(project, provider, "temperature: '.5'\ncustomModelParams: {on: no, n: 010, x: 1.50}").body
    assert (params["temperature"], params["on"], params["n"], params["x"]) == (0.5, "no", "010", 1.5)


@pytest.mark.parametrize(
    ("text", "system"),
    [
        ("instructions: “Kind” words, ‘please’", "“Kind” words, ‘please’"),
        ('instructions: |\n  Reply as {"ok": true}\n  # Heading\n  ---', 'Reply as {"ok": true}\n# Heading\n---'),
        ("instructions: Be kind # a comment", "Be kind"),
        ("instructions: C# and F#  #comment", "C# and F#"),
        ("---\ninstructions: Hi", "Hi"),
        ("description: &text Hi\ninstructions: *text", "Hi"),
        ("<<: {instructions: Hi}", "Hi"),
        ("vars: {price: 5}\ninstructions: It is ${{ price }}", "It is $5"),
        ("instructions: Use {% raw %}{{ this }}{% endraw %}", "Use {{ this }}"),
    ],
)
def test_text_is_sent_unchanged_and_without_complaint(project, provider, text, system):
    assert sent(project, provider, text).system == system


@pytest.mark.parametrize(
    "save",
    [lambda t: "\ufeff" + t, lambda t: t.replace("\n", "\r\n"), lambda t: t.replace("\n", "\r"), str.rstrip],
    ids=["byte-order mark", "CRLF", "CR", "no final newline"],
)
def test_how_a_file_was_saved_makes_no_difference(project, save):
    def prompt(save):
        project.write("souls/a.md", save("---\nname: Zoë\nhexaco:\n  honesty: 0.9\n---\nOne\nTwo\n").encode())
        project.write("agents/a.yaml", save("soul: a\ninstructions: |\n  Three\n  Four\n").encode())
        return project.run("prompt", "agents/a.yaml")

    assert prompt(save) == prompt(str)
    assert "Zoë" in prompt(str).out


@pytest.mark.parametrize(
    ("soul", "prompt"),
    [
        ("<!-- a\nlicence -->\n\n\n---\nname: A\n---\nOne\n\n---\n\nTwo", "One\n\n---\n\nTwo\n\nYour name is A."),
        ("---\nJust a rule above.\n---\nOne", "---\nJust a rule above.\n---\nOne"),
        ("---\n# Title\n---\nOne", "---\n# Title\n---\nOne"),
        ("---\n---\nOne", "One"),
        ("---\n{name: A}\n---\nOne", "One\n\nYour name is A."),
        ('---\n{\n  "name": "A"\n}\n---\nOne', "One\n\nYour name is A."),
        ("<!-- note -->\nOne", "<!-- note -->\nOne"),
        ("---\nname:\nhexaco:\nrole: Hidden\nversion: 3\nx-any: [1]\n---\nOne", "One"),
        ("---\ntemplate: true\n---\nAt {{ shop }}", "At A"),
        ("👩‍👩‍👧 " + "word " * 7000 + "end", "👩‍👩‍👧 " + "word " * 7000 + "end"),
    ],
    ids=range(10),
)
def test_front_matter_is_found_and_the_body_is_whole(project, provider, soul, prompt):
    project.write("souls/a.md", soul)
    assert sent(project, provider, "soul: a\nvars: {shop: A}", warnings=int(len(soul) > 20_000)).system == prompt


def test_a_character_described_in_front_matter_reaches_the_prompt(project, provider):
    front = "personality: Dry\ntone: Warm\nvalues: [Truth, Speed]\ncommunication_style: {length: short}"
    project.write("souls/a.md", f"---\n{front}\n---\nOne")
    assert sent(project, provider, "soul: a").system == (
        "One\n\n## Your character\n\n- Personality: Dry\n- Tone: Warm\n- Values:\n  - Truth\n  - Speed\n"
        "- Communication style:\n  - Length: short"
    )


@pytest.mark.parametrize("folder", shared_folders("souls-corpus"))
def test_real_souls_have_no_problems_but_their_blanks_and_length(project, folder):
    report = project.run("validate", "--json", project.agent(f"soul: {folder}")).json
    text = (folder / "SOUL.md").read_text(encoding="utf-8")
    expected = {"is not filled in"} if "{{" in text else {"with every message"} if len(text) > 20_000 else set()
    found = {re.sub(".*(is not filled in|with every message).*", r"\1", one["message"]) for one in report["problems"]}
    assert (report["status"], found) == ("valid", expected)


def test_extends_merges_maps_and_replaces_the_rest(project, provider):
    project.write("shared/voice.md", "From the base.")
    project.write("shared/_root.yaml", "temperature: 0.1\nmaxTokens: 7\nname: ${NEVER_SET}")
    base = """
    extends: _root.yaml
    soul: voice.md
    vars: {shop: A, days: [1, 2]}
    personality: {honesty: 0.9, openness: 0.9}
    tools: {look: {description: Look., returns: 1}, drop: {description: Drop., returns: 2}}
    """
    project.write("shared/_base.yaml", base)
    own = """
    extends: ../shared/_base.yaml
    name: Own
    maxTokens: null
    vars: {days: [3]}
    personality: {honestyHumility: 0.5}
    instructions: "{{ shop }} {{ days }}"
    tools: {look: {description: See.}, drop: null}
    """
    request = sent(project, provider, own)
    assert "From the base." in request.system and "A 3\n" in request.system
    assert "imaginative" in request.system and "frank" not in request.system
    assert (request.body["temperature"], request.body["max_tokens"]) == (0.1, 4096)
    assert [tool["function"]["description"] for tool in request.body["tools"]] == ["See."]


def test_an_edited_base_is_followed(project, provider):
    import runner

    project.write("agents/_base.yaml", "instructions: One")
    agent = runner.load(project.agent("extends: _base.yaml"))
    project.write("agents/_base.yaml", "instructions: Second")
    agent.generate("Hi")
    assert provider.last.system == "Second"


def test_an_inherited_key_does_not_reach_another_provider(project):
    project.write("agents/_base.yaml", "model: anthropic:a\napiKey: ${A_KEY:-x}")
    project.write("agents/a.yaml", "extends: _base.yaml\nmodel: openai:b")
    outcome = project.run("validate", "agents/a.yaml")
    assert outcome.code == 2 and "meant for anthropic" in outcome.err
    project.write("agents/a.yaml", "extends: _base.yaml\nmodel: openai:b\napiKey: null")
    assert project.run("validate", "--strict", "agents/a.yaml").code == 0


def test_a_prompt_template_replaces_the_layout_and_hard_limits_still_close(project, provider):
    project.write("souls/a.md", "---\nname: A\nhardLimits: [LIMIT]\n---\nSoul {{ kept }}")
    project.write("agents/layout.j2", "{{ instructions }} | {{ soul }} | {{ name }} | {{ shop }}\n")
    common = "soul: a\nvars: {shop: S}\ninstructions: Task\n"
    system = sent(project, provider, common + "promptTemplate: layout.j2", warnings=1).system
    assert system.startswith("Task | Soul {{ kept }} | A | S\n\n## Hard limits") and system.endswith("- LIMIT")
    system = sent(
        project, provider, common + "promptTemplate: '{{ hardLimits }} {{ soul }} {{ instructions }}'", 1
    ).system
    assert system.count("LIMIT") == 1 and system.endswith("Task")
    skipped = "promptTemplate: '{{ soul }} {{ instructions }}{% if user %}{{ hardLimits }}{% endif %}'"
    assert sent(project, provider, common + skipped, 1).system.endswith("- LIMIT")


def export(**config):
    return {"version": "1.0.0", "exportedAt": "2026-03-14T09:30:00.000Z", "type": "agent", "config": config}


@pytest.mark.parametrize("form", ["yaml", "json", "json with tabs"])
def test_an_export_opens_as_it_is(project, provider, monkeypatch, form):
    monkeypatch.setenv("OPENAI_API_KEY", "from-environment")
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    config = {"model": "openai:a", "apiKey": "<<REDACTED>>", "baseUrl": "https://x.invalid/?token=<<REDACTED>>"}
    config["instructions"] = "Say {{ hi }} 😀"
    if form == "yaml":
        lines = "".join(f"  {name}: {value}\n" for name, value in config.items())
        text = "version: 1.0.0\nexportedAt: 2026-03-14T09:30:00.000Z\ntype: agent\nmetadata: {tags: [a]}\n"
        text += f"config:\n{lines}"
    else:
        text = json.dumps(export(**config), indent="\t" if "tabs" in form else None)
    path = project.write(f"agents/a.{form[:4]}", text)
    outcome = project.run(path, "Hi")
    assert (outcome.code, outcome.err) == (0, "")
    assert (provider.last.system, provider.last.headers["authorization"]) == (
        "Say {{ hi }} 😀",
        "Bearer from-environment",
    )
    assert project.run("validate").out == "Checked 1 file: no problems.\n"


def test_what_an_export_left_out_is_listed_together(project):
    data = export(
        baseUrl="https://<<REDACTED>>", customModelParams={"a/b": ["<<REDACTED>>"], "c": {"<<instance>>": "X"}}
    )
    project.write("agents/a.json", json.dumps(data | {"version": "2.0.0"}, indent=2))
    messages = [problem["message"] for problem in project.run("validate", "--json").json["problems"]]
    wanted = ["must be 1.0.0", "/config/baseUrl", "/config/customModelParams/a~1b/0", "/config/customModelParams/c"]
    assert len(messages) == 4 and all(text in message for text, message in zip(wanted, messages, strict=True))
