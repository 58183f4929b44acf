import random
import sys
import time

import pytest

from runner.importing.secrets import without_secrets
from tests.importing.samples import (
    CREW_AGENTS,
    CREW_TASKS,
    DOCKER_AGENT,
    KEY,
    SUBAGENT,
    as_json,
    card,
    charx,
    contents,
    imported,
    left_out,
    png,
    refusal,
    save,
)

links = pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
PICTURE = png(chara=card())


def crew(agents=CREW_AGENTS, tasks=CREW_TASKS):
    return {"agents.yaml": agents, "tasks.yaml": tasks}


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"a.json": as_json(card())[:-9]}, "cannot be read as JSON at line 1"),
        ({"a.json": b"[" * 100_000}, "cannot be read as JSON"),
        ({"a.json": b'{"name": "shop", "description": "A package."}'}, "not a character card"),
        ({"a.json": as_json(card(9))}, "up to V3"),
        ({"a.json": as_json({"spec": "chara_card_v2"})}, "'data' is missing"),
        ({"a.json": as_json(card(name=""))}, "has no name"),
        ({"a.json": as_json(card(description=["a"]))}, "'description' must be text"),
        ({"a.json": as_json(card(description="long " * 220_000))}, "the limit is 1 MB"),
        ({"a.png": png()}, "only a picture"),
        ({"a.png": PICTURE[:-20]}, "damaged or incomplete"),
        ({"a.png": png(chara="not a card")}, "damaged"),
        ({"a.png": b"RIFF1234WEBP"}, "not really a PNG"),
        ({"a.charx": charx({"other.json": "{}"})}, "no card.json"),
        ({"a.charx": charx({"card.json": "{}"})[:-9]}, "damaged"),
        ({"a.charx": charx({"card.json": " " * 11 * 2**20})}, "limit of 10 MB"),
        ({"agents.yaml": CREW_AGENTS}, "has no tasks.yaml"),
        (crew(agents="a: [b"), "agents.yaml:1:"),
        (crew(agents="a:\n\trole: b"), "tab"),
        ({"a.json": ""}, "is empty"),
        (crew(agents="- a\n- b"), "not a file of CrewAI agents"),
        (crew(tasks=CREW_TASKS.replace("botanist", "nobody")), "the agent 'nobody'"),
        (crew(tasks=CREW_TASKS + "  context: [polish]"), "no task before it"),
        ({"a.md": "# Notes\n\nBuy soil."}, "rename it to SOUL.md"),
        ({"a.md": "---\nname: a\ndescription: b\nText."}, "no second line of ---"),
        ({"a.md": SUBAGENT.replace("Read, Bash", "[Read")}, "a.md:4:"),
        ({"a.md": SUBAGENT.partition("You")[0]}, "no instructions"),
        ({"a.md": "é".encode("cp1252")}, "not saved as UTF-8"),
        ({"SKILL.md": SUBAGENT}, "a skill, not an agent"),
        ({"SOUL.md": ""}, "is empty"),
        ({"SOUL.md": "---\nhexaco: {openness: 7}\n---\nHi."}, "would not be valid"),
        ({"SOUL.md": "a" * 2**20 + "a"}, "the limit is 1 MB"),
        ({"a.yaml": DOCKER_AGENT.replace("[grower]", "[nobody]")}, "no such agent"),
        ({"a.yaml": "services: {web: {image: shop}}"}, "not an agent that can be imported"),
        ({"a.yaml": "instructions: Help."}, "agentrun's own files"),
        ({"a.pdf": b"%PDF-1.7"}, "not a kind of file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_or_damaged_source_writes_nothing(project, files, said):
    assert said in refusal(project, save(project, files))


def test_wrong_arguments(project):
    source = save(project, {"a.md": SUBAGENT})
    assert "There is no file or folder nothing.json" in refusal(project, "nothing.json")
    assert "--ref is for a git address" in refusal(project, source, "--ref", "main")
    assert "--model" in refusal(project, source, "--model", "opnai:gpt-5.1")
    assert "holds nothing that can be imported" in refusal(project, "agents")
    assert project.run("import", "nothing.json", "--json").json["status"] == "invalid"


def test_a_folder_with_several_asks_which(project):
    save(project, {".claude/agents/a.md": SUBAGENT, "cards/b.png": PICTURE, "logo.png": png(), "notes.md": "Hi."})
    assert "--path:\n  .claude/agents/a.md\n  cards/b.png\nNothing" in refusal(project, "../source")
    assert imported(project, "../source", "--path", "cards")["agent"] == "agents/moss.yaml"
    assert "has no ../project in it" in refusal(project, "../source", "--path", "../project")


def test_nothing_is_overwritten(project):
    source = save(project, {"a.png": PICTURE})
    project.write("souls/Moss.md", "Mine.")
    project.write(".gitignore", "mine\n")
    assert "souls/Moss.md is already there. Choose another name with --name." in refusal(project, source)
    assert ".gitignore does not cover .env" in imported(project, source, "--name", "Moss 2")["notes"][0]
    assert (project.root / ".gitignore").read_text() == "mine\n"
    assert "agents/moss-2.yaml is already there" in refusal(project, source, "--name", "Moss 2")


def test_a_file_that_appears_meanwhile_undoes_the_import(project):
    from runner.importing.plan import plan_import

    plan = plan_import(str(save(project, {"a.png": PICTURE})), project.root)
    project.write(".gitignore", "mine\n")
    before = contents(project)
    with pytest.raises(FileExistsError):
        plan.write()
    assert contents(project) == before


def test_an_empty_folder_becomes_a_project(project):
    (project.root / "agents").rmdir()
    outcome = project.run("import", save(project, {"a.md": SUBAGENT}))
    assert "Not carried over:" in outcome.out and "The tools Read, Bash" in outcome.out
    assert outcome.out.endswith("  agentrun agents/fern-doctor.yaml\n")
    assert ".env" in (project.root / ".gitignore").read_text() and project.run("validate", "--strict").code == 0


@pytest.mark.parametrize("name", ["../../out", "/tmp/out", "..", "CON", "a\\..\\b", "\x1b[2J\ntools: x", "a" * 999])
def test_a_name_stays_in_the_project(project, name):
    source = save(project, {"a.json": as_json(card(name=name, **{f"odd\n{name}": 1}))})
    outcome = project.run("import", source)
    assert outcome.code == 0 and "\x1b" not in outcome.out
    assert sorted(path.name for path in project.root.parent.iterdir()) == ["project", "source"]
    assert len(list(project.root.glob("souls/*/SOUL.md"))) == 1 and project.run("validate").code == 0


@links
def test_links_are_not_followed(project):
    private = project.write("../private/page.md", "hidden-value")
    folder = save(project, {"SOUL.md": "Be kind.", "memory/a.md": "A page."}).parent
    for name, target in {"MEMORY.md": private, "memory/b.md": private, "examples": private.parent}.items():
        (folder / name).symlink_to(target)
    assert left_out(imported(project, folder)) == "MEMORY.md\nexamples\nmemory/b.md"
    assert "hidden-value" not in str(contents(project))
    (folder / "SOUL.md").unlink()
    (folder / "SOUL.md").symlink_to(private)
    assert "symbolic link" in refusal(project, folder, "--name", "other")


def sources_with(text):
    quoted = as_json(text).decode()
    return [
        {"a.json": as_json(card(description=text))},
        {"b.json": as_json(card(system_prompt=text))},
        {"c.md": f"---\nname: c\ndescription: {quoted}\n---\n{text}"},
        {"d.yaml": f"agents: {{root: {{instruction: {quoted}}}}}"},
        {"e/SOUL.md": f"---\ntemplate: true\n---\n{text}"},
        {"f/agents.yaml": "a: {role: r}", "f/tasks.yaml": f"t: {{description: {quoted}}}"},
        {"g/agents.yaml": f"a: {{role: '{{x}}', goal: {quoted}}}", "g/tasks.yaml": "t: {description: d}"},
    ]


def prompts_for(project, text):
    for number, files in enumerate(sources_with(text)):
        outcome = project.run("import", save(project, files), "--name", f"n{number}")
        assert outcome.code == 0, outcome.err
        yield project.run("prompt", f"agents/n{number}.yaml").out


@pytest.mark.parametrize("seed", range(3))
def test_templates_and_variables_stay_text(project, monkeypatch, seed):
    monkeypatch.setenv("SHOP", "Fernleaf")
    pieces = [
        "{{ 7*7 }}",
        "{% if",
        "{#",
        "${SHOP}",
        "$${SHOP}",
        "${{",
        "$",
        "{ ",
        "}",
        "\n---\n",
        ": ",
        " #",
        "'",
        "\\",
    ]
    chance = random.Random(seed)
    text = "A" + "".join(chance.sample(pieces * 2, len(pieces) * 2)) + "Z"
    for prompt in prompts_for(project, text):
        assert text in prompt


def test_no_secret_is_copied(project):
    for prompt in prompts_for(project, f"Sign in with {KEY} or **Password:** tulip4ever now."):
        assert "Sign in with SECRET-REMOVED or **Password:** SECRET-REMOVED now." in prompt
    assert KEY not in str(contents(project)) and "tulip" not in str(contents(project))
    assert all("looks like a password" in path.read_text() for path in project.root.glob("agents/*.yaml"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("postgres://ann:tulips@db/shop", "postgres://ann:SECRET-REMOVED@db/shop"),
        ("SHOP_API_KEY=abc123def456", "SHOP_API_KEY=SECRET-REMOVED"),
        ("Authorization: Bearer abc123def456", "Authorization: Bearer SECRET-REMOVED"),
        ("-----BEGIN RSA PRIVATE KEY-----\nAB-C\n-----END RSA PRIVATE KEY----- ok", "SECRET-REMOVED ok"),
        ("Secret: unrequited love", None),
        ("token = read_token2()", None),
        ("API_KEY=${SHOP_KEY_2}", None),
    ],
)
def test_what_counts_as_a_secret(text, expected):
    assert without_secrets(text) == (expected or text)


def test_text_that_nearly_holds_keys_is_read_quickly():
    text, start = "sk-" * 50_000, time.process_time()
    assert without_secrets(text) == text and time.process_time() - start < 3


def test_a_value_of_the_wrong_kind_is_never_a_fault(project):
    from runner.definitions.source import Source
    from runner.importing.fields import read_yaml

    def spoiled(value):
        if isinstance(value, dict | list) and value and chance.random() < 0.85:
            copy, key = value.copy(), chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
            copy[key] = spoiled(value[key])
            return copy
        return chance.choice([None, True, -1, 0.5, "", "x", [], [[]], [None], {}, {"a": {}}, [{"a": 1}]])

    book = {"entries": [{"keys": ["a"], "content": "b", "insertion_order": 1}]}
    full = card(3, character_book=book, assets=[{"type": "icon"}], tags=["a"], extensions={"depth_prompt": {"a": 1}})
    agents, tasks, docker = (read_yaml(Source(project.root, text)) for text in (CREW_AGENTS, CREW_TASKS, DOCKER_AGENT))
    chance, codes = random.Random(19), set()
    for number in range(40):
        name, value = chance.choice(
            [("a.json", full), ("a.yaml", docker), ("agents.yaml", agents), ("tasks.yaml", tasks)]
        )
        save(project, crew())
        outcome = project.run("import", save(project, {name: as_json(spoiled(value))}), "--name", f"n{number}")
        assert outcome.code in (0, 2), (number, outcome.err)
        assert (project.root / f"agents/n{number}.yaml").exists() == (outcome.code == 0)
        codes.add(outcome.code)
    assert codes == {0, 2}
