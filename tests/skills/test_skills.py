"""`skills`, from the command line."""

import json
import random
import subprocess
import sys

import pytest

import runner
from tests.diff.test_diff import commit, git, own_git_settings  # noqa: F401
from tests.support.provider import calls, says

SKILLS = "skills: [skills/]"


def skill(project, name="refunds", description="For refunds.", body="Refund within 30 days.", folder="skills", more=""):
    text = f"---\nname: {name}\ndescription: {description}\n{more}---\n\n{body}\n"
    return project.write(f"{folder}/{name}/SKILL.md", text)


def opens(path=None, name="refunds"):
    return calls(("read_skill", {"name": name} | ({} if path is None else {"path": path})))


def opened(project, path=None, name="refunds", agent=SKILLS):
    project.provider.will(opens(path, name))
    done = project.run(project.agent(agent), "Hi")
    assert done.code == 0, done.err
    return project.provider.last.said[-1][1]


def listed(project, agent=SKILLS):
    done = project.run("prompt", project.agent(agent))
    assert done.code == 0, done.err
    return [line[2:] for line in done.out.partition("## Your skills")[2].splitlines() if line.startswith("- ")]


def offered(request):
    return [tool["function"]["name"] for tool in request.body.get("tools", ())]


def findings(project, agent=SKILLS):
    report = project.run("validate", project.agent(agent), "--json").json
    found = [*report["problems"], *report.get("notes", ())]
    return [f"{one['path']}:{one['line']} {one['severity']}: {one['message']} {one.get('hint', '')}" for one in found]


def test_the_prompt_lists_a_skill_and_the_tool_opens_it(project, provider):
    skill(project, body="Give {{ amount }} to ${WHO}.")
    project.write("skills/refunds/references/rates.md", b"Ten\r\npercent")
    project.write("skills/refunds/assets/letter.html", "<p>Dear</p>")
    text = opened(project)
    assert text.startswith("Give {{ amount }} to ${WHO}.")
    assert text.endswith("- assets/letter.html\n- references/rates.md")
    assert provider.last.system.endswith("- refunds: For refunds.") and "Give" not in provider.last.system
    assert project.run("prompt", "agents/a.yaml").out.strip() == provider.last.system
    for path in ("references/rates.md", "./references\\rates.md", "{baseDir}/references/rates.md"):
        assert opened(project, path) == "Ten\npercent"
    assert opened(project, "SKILL.md", "Refunds") == opened(project, "") == text
    assert opened(project, "assets/letter.html") == "<p>Dear</p>"
    assert opened(project, "assets/").endswith(":\n- assets/letter.html")
    assert "Did you mean references/rates.md?" in opened(project, "rates.md")
    assert "Did you mean refunds?" in opened(project, name="returns")
    assert findings(project) == []


@pytest.mark.parametrize("entry", ["skills/", "[../skills]", "[refunds]", "[skills/refunds/SKILL.md, skills]"])
def test_ways_to_name_a_skill(project, entry):
    skill(project)
    assert listed(project, f"skills: {entry}") == ["refunds: For refunds."]


def test_skills_beside_the_file_come_first_and_their_yaml_is_no_agent(project):
    skill(project)
    skill(project, "near", folder="agents/skills/sorted")
    project.write("agents/skills/sorted/near/agents/vendor.yaml", "interface: {}")
    assert listed(project) == ["near: For refunds."]
    assert project.run("validate", "--strict").out == "Checked 1 file: no problems.\n"


def test_a_base_names_skills_from_its_own_folder(project):
    skill(project, folder="common/kit")
    project.write("common/_base.yaml", "skills: [kit]")
    assert listed(project, "extends: ../common/_base.yaml") == ["refunds: For refunds."]
    assert listed(project, "extends: ../common/_base.yaml\nskills: []") == []


def test_a_layout_places_the_list_or_is_followed_by_it(project):
    skill(project)
    soul = 'soul: {content: "---\\nhardLimits: [No.]\\n---\\nHi"}'
    after = project.run("prompt", project.agent(f"{SKILLS}\n{soul}\npromptTemplate: '<{{{{ soul }}}}>'"))
    assert after.err == "" and after.out.index("<Hi>") < after.out.index("- refunds") < after.out.index("- No.")
    placed = project.run("prompt", project.agent(f"{SKILLS}\npromptTemplate: '<{{{{ skills }}}}>'")).out
    assert placed.count("- refunds") == 1 and placed.endswith("For refunds.>\n")
    variable = project.agent("vars: {skills: juggling}\npromptTemplate: '<{{ skills }}>'")
    assert project.run("prompt", variable).out == "<juggling>\n"


def test_an_agent_without_skills_loads_none_of_this(project, provider):
    skill(project)
    program = (
        "import runner, sys; runner.load(sys.argv[1]).generate('Hi'); print([m for m in sys.modules if 'skill' in m])"
    )
    assert subprocess.check_output([sys.executable, "-c", program, project.agent()], text=True).strip() == "[]"
    assert (provider.last.system, offered(provider.last)) == (None, [])


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Use when: they ask", "Use when: they ask"),
        ("Use when: they\n  ask twice", "Use when: they ask twice"),
        ("\n  Use when: they ask", "Use when: they ask"),
        ("Use when they\nask twice", "Use when they ask twice"),
        ('"Say "sorry" first"', 'Say "sorry" first'),
        ("'It's for refunds'", "It's for refunds"),
        ("[Beta] Refunds", "[Beta] Refunds"),
        ("**Refunds** and `credit`", "**Refunds** and `credit`"),
        (">-\n  One\n\n  ## Two\nargument-hint: [order] [sum]", "One ## Two"),
        ("no", "no"),
        ("Refunds\0", "Refunds"),
    ],
)
def test_descriptions_as_people_write_them(project, written, meant):
    path = skill(project, description=written)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert listed(project) == [f"refunds: {meant}"]
    assert project.run("validate", "--strict").code == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Just text.", "1 error: This skill has no name and description"),
        ("", "1 error: This skill has no name and description"),
        ("---\n---\nGo.", "1 error: This skill has no description"),
        ("---\nname: x\n---\nGo.", "1 error: This skill has no description"),
        ("---\nname: x\ndescription: [a, b]\n---\nGo.", "3 error: 'description' must be text"),
        ('---\nname: x\ndescription: "Open\n---\nGo.', '3 error: The " here is never closed'),
        ("---\nname: x\ndescription: A\nGo.", "1 error: These dashes open the settings"),
        ("---\nname: x\ndescription: a: b\nname: y\n---\nGo.", "4 error: 'name' is set twice"),
        (f"---\nname: {'x' * 65}\ndescription: A\n---\nGo.", "2 error: This name has 65 characters"),
        ("---\nname: x\ndescription: A\n---\n" + "a" * 100_001, "5 error: These instructions have 100,001"),
        ("---\nname: x\ndescription: A\n---\nGo.".encode("utf-16"), "1 error: This file is saved as UTF-16"),
        ("---\ndescription: A\n---\nGo.", "1 warning: This skill has no name, so it is called 'x'"),
        ("---\nname: y\ndescription: A\n---\nGo.", "2 warning: The skill is called 'y', and its folder 'x'"),
        ("---\nname: My Skill\ndescription: A\n---\nGo.", "2 warning: A skill's name should have only"),
        ("---\nname: x\ndescription: For #help posts\n---\nGo.", "3 warning: The # starts a comment"),
        (f"---\nname: x\ndescription: {'a' * 1025}\n---\nGo.", "3 warning: This description has 1,025"),
        ("---\nname: x\ndescription: A\n---\n", "1 warning: This skill has no instructions"),
        ("---\nname: x\ndescription: A\ndisable-model-invocation: true\n---\nGo.", "4 warning: This skill is left out"),
        ("---\nname: x\ndescription: A\nhooks: {}\n---\nGo.", "4 note: Not part of the Agent Skills format"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_faulty_skill_is_reported_at_its_place(project, text, expected):
    project.write("skills/x/SKILL.md", text)
    assert any(one.startswith(f"skills/x/SKILL.md:{expected}") for one in findings(project))
    assert project.run("validate", "skills").code == (2 if " error" in expected else 0)


@pytest.mark.parametrize(
    ("file", "agent", "expected"),
    [
        ("x", "skills: [skils/]", "a.yaml:1 error: There is no skill or folder 'skils/'. Did you mean 'skills'?"),
        ("x", "skills: [refnuds]", "Did you mean 'refunds'?"),
        ("x", "skills: ['']", "error: There is no skill or folder ''"),
        ("x", "skills: [https://example.com/s]", "error: A skill is a folder on this computer"),
        ("x.zip", "skills: [x.zip]", "error: x.zip is not a skill. Unpack it"),
        ("empty/x", "skills: [empty]", "warning: There is no skill in empty"),
        ("skills/b/SKILL.md.txt", SKILLS, "Rename it to SKILL.md"),
        ("skills/b.md", SKILLS, "skills/b.md:1 warning: This is not read as a skill"),
        ("skills/twin/refunds/SKILL.md", SKILLS, "error: skills/refunds/SKILL.md is also called 'refunds'"),
        ("SKILL.md", "skills: [../SKILL.md]", "warning: The agent's own file is within this skill's folder"),
        ("x", SKILLS + "\ntools: {read_skill: {description: A, returns: 1}}", "error: 'skills' gives a tool of this"),
    ],
)
def test_a_faulty_entry_is_reported(project, file, agent, expected):
    project.write(file, skill(project).read_text())
    assert any(expected in one for one in findings(project, agent))


def test_damaged_front_matter_loads_or_gets_a_message(project):
    draw, agent = random.Random(19), project.agent(SKILLS)
    whole = "name: x\ndescription: Use it when asked\nmetadata:\n  by: Ann\nallowed-tools: Read\n"
    for _ in range(60):
        characters = list(whole)
        for _ in range(3):
            characters.insert(draw.randrange(len(characters)), draw.choice(":\n\t\"'[]{}#&*!|>- \x01"))
        project.write("skills/x/SKILL.md", f"---\n{''.join(characters)}---\nGo.".encode())
        done = project.run("prompt", agent)
        assert "## Your skills" in done.out if done.code == 0 else "skills/x/SKILL.md:" in done.err


def test_nothing_outside_the_skill_or_hidden_in_it_is_opened(project):
    folder = skill(project).parent
    for name in ("skills/private.txt", "skills/refunds/.env", "skills/refunds/live.env", "skills/refunds/.git/config"):
        project.write(name, "PRIVATE")
    (folder / "link.txt").symlink_to(folder.parent / "private.txt")
    (folder / "up").symlink_to(folder.parent)
    outside = ("../private.txt", "..\\private.txt", str(folder.parent / "private.txt"), "link.txt", "up/private.txt")
    for path in (*outside, ".env", "live.env", ".git/config", "a\0b"):
        text = opened(project, path)
        assert "PRIVATE" not in text and ("must stay within" in text or "has no file" in text)
    assert opened(project) == "Refund within 30 days."
    assert sum("because it is a link" in one for one in findings(project)) == 2


def test_links_among_skills_are_not_followed(project):
    other = skill(project, "other", folder="elsewhere")
    skills = skill(project).parent.parent
    (skills / "other").symlink_to(other.parent)
    (skills / "file").mkdir()
    (skills / "file/SKILL.md").symlink_to(other)
    assert listed(project) == ["refunds: For refunds."]
    assert sum("because it is a link" in one for one in findings(project)) == 2
    assert listed(project, "skills: [skills/other]") == ["other: For refunds."]


def test_documents_and_large_files(project):
    skill(project, body="Long. " * 10_000 + "The end.")
    project.write("skills/refunds/terms.rtf", rb"{\rtf1 Thirty {\b days}.}")
    project.write("skills/refunds/long.txt", "word " * 30_000)
    project.write("skills/refunds/huge.txt", "word " * 500_000)
    project.write("skills/refunds/font.bin", bytes(range(256)))
    assert "The end." in opened(project)
    assert opened(project, "terms.rtf") == "Thirty days."
    assert opened(project, "long.txt")[100_000:].strip().startswith("[Some of this file could not be read")
    assert "too large" in opened(project, "huge.txt")
    assert "not a plain text file" in opened(project, "font.bin")
    assert any("holds only 8,000" in one for one in findings(project, f"{SKILLS}\ncontextWindow: 8000"))


def test_a_script_runs_only_as_a_declared_tool_and_still_asks(project, provider):
    skill(project, body="Run scripts/pay.py", more="allowed-tools: pay Bash(*)\n")
    project.write("skills/refunds/scripts/pay.py", "print('paid')")
    assert opened(project, "scripts/pay.py") == "print('paid')" and offered(provider.last) == ["read_skill"]
    granted, script = findings(project)
    assert "4 warning: 'allowed-tools' grants nothing" in granted and "note: No tool runs scripts/pay.py" in script
    command = json.dumps([sys.executable, "../skills/refunds/scripts/pay.py"])
    agent = f"{SKILLS}\ntools: {{pay: {{description: Pay., command: {command}}}}}"
    assert findings(project, agent) == [granted]
    provider.will(opens(), calls(("pay", {})))
    assert project.run("agents/a.yaml", "Hi").code == 4


def test_the_agent_cannot_write_itself_a_skill(project, provider):
    skill(project)
    provider.will(calls(("save", {"path": "skills/new/SKILL.md", "content": "x"})))
    project.run(project.agent(SKILLS + "\ntools: {save: {builtin: writeFile, folder: .., askWhen: false}}"), "Hi")
    assert "cannot be written" in provider.last.said[-1][1] and not (project.root / "skills/new").exists()


def test_safety_settings_apply(project, provider):
    skill(project)
    assert opened(project, agent=f"{SKILLS}\nsecurity: {{tier: paranoid}}") == "Refund within 30 days."
    done = project.run(project.agent(f"{SKILLS}\npermissions: {{tools: []}}"), "Hi")
    assert "cannot open these skills" in done.err and (provider.last.system, offered(provider.last)) == (None, [])
    provider.will(opens())
    assert project.run(project.agent(f"{SKILLS}\npermissions: {{requireApproval: [read_skill]}}"), "Hi").code == 4


def test_discovery_never_hides_the_tool(project, provider):
    skill(project)
    tools = {f"t{n}": {"description": f"Count {n} sheep.", "returns": n} for n in range(12)}
    project.write("help.md", "Ferns.")
    rag = "rag: {documents: [../help.md], vectorStore: {embeddingModel: none}}"
    project.run(project.agent(f"{SKILLS}\n{rag}\ndiscovery: true\ntools: {json.dumps(tools)}"), "Hello")
    assert "read_skill" in offered(provider.last) and len(offered(provider.last)) < 12


def test_seats_have_the_agencys_skills_and_their_own(project, provider):
    skill(project)
    skill(project, description="Mine.", body="Never refund.", folder="own")
    skill(project, "extra", folder="own")
    provider.will(opens(), says("One."), opens(), says("Two."), says("Both."))
    agency = SKILLS + "\nagents: {a: {instructions: A}, b: {skills: [own]}}"
    assert project.run(project.agent(agency), "Hi").code == 0
    first, second = provider.requests[1], provider.requests[3]
    assert first.system.endswith("\n\n- refunds: For refunds.") and first.said[-1][1] == "Refund within 30 days."
    assert second.system.endswith("- refunds: Mine.\n- extra: For refunds.") and second.said[-1][1] == "Never refund."
    assert "=== Agency" not in project.run("prompt", project.agent(f"{agency}\nstrategy: parallel")).out
    project.run(project.agent(f"{agency}\nstrategy: hierarchical"), "Hi")
    assert "- refunds" in provider.last.system and "read_skill" in offered(provider.last)


def test_skills_reload(project, provider):
    first = skill(project)
    agent = runner.load(project.agent(SKILLS))
    second = skill(project, "gifts", "For gifts.")
    agent.generate("Hi")
    assert "- gifts: For gifts." in provider.last.system
    skill(project, body="Refund within 60 days.")
    provider.will(opens())
    agent.generate("Hi")
    assert provider.last.said[-1][1] == "Refund within 60 days."
    first.unlink()
    second.unlink()
    agent.generate("Hi")
    assert (provider.last.system, offered(provider.last)) == (None, [])


def test_a_waiting_run_goes_on_with_the_skill_as_it_was(project, provider):
    path = skill(project)
    provider.will(calls(("pay", {})), opens())
    agent = project.agent(SKILLS + "\ntools: {pay: {description: Pay., returns: ok, askWhen: true}}")
    approval = project.run(agent, "Hi", "--json").json["approvals"][0]["id"]
    path.unlink()
    path.parent.rmdir()
    skill(project, "gifts")
    assert project.run("approvals", "approve", approval).code == 0
    assert provider.last.said[-1][1] == "Refund within 30 days." and "gifts" not in provider.last.system


def test_a_recording_replays_until_what_was_opened_changes(project, provider):
    skill(project)
    project.write("skills/refunds/rates.md", "Ten.")
    project.agent(SKILLS)
    project.write(
        "agents/a.test.yaml", "agent: a.yaml\ntests: [{name: t, turns: [{say: Hi, expect: {calls: [read_skill]}}]}]"
    )
    provider.will(opens(), opens("rates.md"))
    assert project.run("test", "--record").code == 0
    project.write("skills/refunds/__pycache__/x.pyc", "x")
    assert project.run("test").code == 0 and len(provider.requests) == 3
    project.write("skills/refunds/rates.md", "Twenty.")
    assert project.run("test").code == 1
    project.write("skills/refunds/rates.md", "Ten.")
    skill(project, body="Never refund.")
    assert project.run("test").code == 1


def test_diff_says_what_changed_once(project):
    git("init", "-q")
    skill(project)
    gone = skill(project, "gifts")
    project.agent(SKILLS + "\nagents: {a: {instructions: A}, b: {instructions: B}}")
    commit(project, {"skills/refunds/rates.md": "Ten."})
    gone.unlink()
    skill(project, "plants", "For plants.", body="Water ferns weekly.")
    skill(project, description="For money back.", body="Refund within 60 days.")
    project.write("skills/refunds/rates.md", "Twenty.")
    out = project.run("diff", "--debug").out
    for words in ("New skill", "For plants.", "Removed skill", "For money back.", "60 days", "Changed file of a skill"):
        assert out.count(words) == 1, out


@pytest.mark.slow
def test_the_server_and_a_batch_open_skills(project, provider, serve):
    skill(project)
    agent = project.agent(SKILLS)
    provider.otherwise = lambda request: says(request.said[-1][1]) if request.said[-1][0] == "tool" else opens()
    server = serve()
    skill(project, body="Refund within 60 days.")
    assert "60 days" in json.dumps(server.say("Hi")[-1])
    project.write("in.csv", "message\nHi\n")
    batch = project.start("batch", agent, "in.csv", "--out", "out.csv")
    said = batch.communicate(timeout=60)
    assert batch.returncode == 0, said
    assert "60 days" in (project.root / "out.csv").read_text()
