import datetime

import pytest
from PIL import Image

from runner.definitions.source import Source
from runner.importing.fields import read_yaml
from tests.importing.samples import (
    CREW_AGENTS,
    CREW_TASKS,
    DOCKER_AGENT,
    SUBAGENT,
    as_json,
    ask,
    card,
    charx,
    contents,
    imported,
    left_out,
    png,
    save,
)
from tests.support.project import shared_folders
from tests.support.provider import calls


def settings_of(project, result):
    path = project.root / result["agent"]
    return read_yaml(Source(path, path.read_text(encoding="utf-8")))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("v1.json", as_json(card(1))),
        ("older.json", as_json({"char_name": "Moss", "char_persona": "<BOT> keeps a greenhouse."})),
        ("v2.json", b"\xef\xbb\xbf" + as_json(card(2))),
        ("v3.json", as_json(card(3)).decode().encode("utf-16")),
        ("v2.png", png(chara=card(2))),
        ("packed.png", png(zip=True, Chara=card(2))),
        ("v3.png", png(chara=card(2, description="Older."), ccv3=card(3))),
        ("download", png(ccv3=card(3))),
        ("v3.charx", charx({"card.json": as_json(card(3))})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_card_answers_in_character(project, name, content):
    result = imported(project, save(project, {name: content}))
    assert (result["agent"], result["problems"]) == ("agents/moss.yaml", [])
    assert "Moss keeps a greenhouse." in ask(project, result).system


def test_each_field_of_a_card_reaches_the_model_or_is_listed(project):
    fields = {
        "nickname": "Mo",
        "personality": "{{User}} amuses {{char}}.{{// private}} Likes {{random:tea,rum}} at {{time}}.",
        "scenario": "Rain traps <USER> inside.",
        "mes_example": "<START>\r\n{{user}}: Dry?\r\n{{char}}: Water it.",
        "system_prompt": "{{original}} Speak slowly.",
        "post_history_instructions": "End with a question.",
        "creator_notes": "Made on a Sunday.",
        "creator": "Ann",
        "alternate_greetings": ["Go away."],
        "extensions": {"depth_prompt": {"prompt": "Whisper."}, "regex_scripts": [{"find": "a"}]},
        "assets": [{"type": "background", "name": "shed", "uri": "https://pictures.example/shed.png"}],
    }
    result = imported(project, save(project, {"a.json": as_json(card(3, **fields))}))
    system = ask(project, result).system
    for text in ("The user amuses Mo. Likes tea at {{time}}.", "Rain traps the user", "The user: Dry?\nMo: Water it."):
        assert text in system
    assert "Speak slowly.\n\nEnd with a question.\n\nWhisper." in system and "Mind the pots." in system
    assert not any(text in system for text in ("Sunday", "Ann", "private", "original", "START", "Go away"))
    for text in ("alternate_greetings", "regex_scripts", "shed", "{{time}}", "{{random", "first message"):
        assert text in left_out(result)
    assert "Made on a Sunday." in str(result["notes"])


def test_a_lorebook_entry_comes_up_with_its_keyword(project):
    entries = [
        {"keys": ["boiler"], "content": "@@depth 4\n{{char}} fears its rattle.", "name": "../../index"},
        {"keys": [], "content": "It always rains.", "constant": True},
        {"keys": ["boiler"], "content": "It exploded.", "enabled": False, "comment": "Spoiler"},
    ]
    result = imported(project, save(project, {"a.json": as_json(card(character_book={"entries": entries}))}))
    unprompted, prompted = str(ask(project, result).body), str(ask(project, result, "How is the boiler?").body)
    assert "It always rains." in unprompted and "rattle" not in unprompted
    assert "Moss fears its rattle." in prompted and "exploded" not in prompted and "@@" not in prompted
    assert "Spoiler" in left_out(result) and "@@depth" in left_out(result)


def test_a_cards_picture_is_kept_without_the_card(project):
    imported(project, save(project, {"a.png": png(chara=card())}))
    with Image.open(project.root / "souls/moss/portrait.png") as picture:
        assert (picture.getpixel((0, 0)), picture.text) == ((0, 128, 0), {})
    icon = {"type": "icon", "name": "main", "uri": "embeded://assets/me.png"}
    packed = charx({"card.json": as_json(card(3, assets=[icon])), "assets/me.png": png()})
    imported(project, save(project, {"a.charx": packed}), "--name", "other")
    assert (project.root / "souls/other/portrait.png").read_bytes() == png()


CREW = {"src/labels/config/agents.yaml": CREW_AGENTS, "src/labels/config/tasks.yaml": CREW_TASKS}


@pytest.mark.parametrize("named", [*CREW, "src/labels/config", "."])
def test_a_crew_does_its_tasks_in_order(project, provider, named):
    save(project, CREW)
    result = imported(project, f"../source/{named}")
    assert (result["agent"], result["problems"]) == ("agents/labels.yaml", [])
    ask(project, result, "Ferns", "--var", "plant_name=Ivy")
    study, draft, polish = provider.requests
    assert "Your role: Ivy expert" in study.system and '{"light": "low"}' in study.system
    assert f"Study Ivy for (the user that the message gives) in {datetime.date.today().year}." in study.system
    assert "You write labels." in draft.system and "Polish the label." in polish.system
    assert "study" in polish.said[-1][1] and "draft" in polish.said[-1][1]
    for text in ("'tools' of botanist", "'output_file' of polish", "The agent idler"):
        assert text in left_out(result)


def test_a_crews_python_is_read_and_not_run(project):
    code = """
        open("ran", "w")
        @CrewBase
        class Labels:
            @agent
            def author(self):
                return Agent(config=self.agents_config["writer"], tools=[Shell()], max_iter=3)
            @task
            def first(self):
                return Task(config=self.tasks_config["polish"], agent=self.author())
            @task
            def study(self):
                return Task(config=self.tasks_config["study"], context=[self.first()])
            @crew
            def crew(self):
                return Crew(agents=self.agents, tasks=self.tasks, process=Process.hierarchical)
    """
    result = imported(project, save(project, CREW | {"src/labels/crew.py": code}))
    seats = settings_of(project, result)["agents"]
    assert list(seats) == ["first", "study"] and seats["study"]["dependsOn"] == ["first"]
    assert (seats["first"]["soul"], seats["first"]["maxSteps"]) == ("../souls/labels/team/author", 3)
    for text in ("'tools' of author", "'process' of the crew", "The task draft"):
        assert text in left_out(result)
    assert not list(project.root.parent.rglob("ran"))


def test_a_crew_whose_python_is_damaged_runs_in_the_files_order(project):
    result = imported(project, save(project, CREW | {"src/labels/crew.py": "@CrewBase\nclass {"}))
    assert list(settings_of(project, result)["agents"]) == ["study", "draft", "polish"]
    assert "Python" in left_out(result)


def test_a_tasks_context_limits_what_it_is_given(project):
    tasks = CREW_TASKS + "  context: [draft]\n"
    result = imported(project, save(project, {"agents.yaml": CREW_AGENTS, "tasks.yml": tasks}))
    assert "study" not in ask(project, result).said[-1][1]


@pytest.mark.parametrize(
    "text", [SUBAGENT, SUBAGENT.replace("ferns.\n", 'ferns. Context: user: "Help"\nuser: Now\n', 1)]
)
def test_a_subagent_answers_without_its_tools(project, text):
    result = imported(project, save(project, {"doctor.md": text}))
    request, settings = ask(project, result), settings_of(project, result)
    assert "You diagnose ferns from their fronds." in request.system and not request.body.get("tools")
    assert settings["maxSteps"] == 7 and settings["description"].startswith("Diagnoses sick ferns.")
    assert left_out(result) == "The model sonnet\nThe tools Read, Bash\n'color'"


def test_a_subagent_of_opencode_keeps_its_model_unless_another_is_chosen(project):
    text = "---\ndescription: Reviews.\nmodel: groq/some-model\ntemperature: 0.10\ntools: {bash: true}\n---\nReview."
    source = save(project, {"review.md": text})
    settings = settings_of(project, imported(project, source))
    assert (settings["model"], settings["temperature"]) == ("groq:some-model", 0.1)
    chosen = imported(project, source, "--name", "Mine", "--model", "ollama:small")
    assert settings_of(project, chosen)["model"] == "ollama:small" and "groq/some-model" in left_out(chosen)


def test_a_setting_that_cannot_take_effect_is_listed(project):
    result = imported(project, save(project, {"a.md": SUBAGENT.replace("maxTurns: 7", "temperature: 9")}))
    assert "'temperature'" in left_out(result) and "temperature" not in settings_of(project, result)


def test_a_docker_agent_manages_its_sub_agents(project, provider):
    result = imported(project, save(project, {"nursery.yaml": DOCKER_AGENT}))
    settings = settings_of(project, result)
    assert (settings["model"], settings["maxTokens"], settings["maxSteps"]) == ("gemini:gemini-3.7-flash", 900, 9)
    assert settings["agents"]["grower"]["model"] == "openai:gpt-5.6-terra"
    provider.will(calls(("delegate_to_grower", {"task": "Grow"})))
    ask(project, result)
    manager, grower, _ = provider.requests
    assert [tool["function"]["name"] for tool in manager.body["tools"]] == ["delegate_to_grower"]
    assert "You run a nursery." in manager.system and "You grow ferns." in grower.system
    assert str(datetime.date.today().year) in grower.system
    for text in ("shell of root", "mcp (npx)", "top_p", "from grower to root", "The agent idler"):
        assert text in left_out(result)
    assert "hidden-" not in str(result) + str(contents(project))


def test_a_docker_agents_own_address_gets_no_key(project):
    model = "{provider: openai, model: gpt-5.1, base_url: 'https://other.example', token_key: OPENAI_API_KEY}"
    text = f"agents: {{root: {{model: m, instruction: Help.}}}}\nmodels: {{m: {model}}}"
    result = imported(project, save(project, {"a.yaml": text}))
    assert settings_of(project, result) == {"soul": "a"} and "with its address or key" in left_out(result)


def test_sub_agents_within_sub_agents_and_a_fixed_form(project):
    text = """
        agents:
          lead:
            instruction: Lead.
            sub_agents: [1st]
            structured_output: {schema: {type: object, properties: {plant: {type: string}}}}
          1st: {instruction: Pass it on., handoffs: [助手]}
          助手: {instruction: Do it.}
    """
    settings = settings_of(project, imported(project, save(project, {"a.yaml": text})))
    assert list(settings["agents"]["seat_1st"]["agents"]) == ["seat"] and "plant" in settings["output"]["properties"]


def test_a_workspace_keeps_its_companions_and_lists_the_rest(project):
    files = {
        "SOUL.md": "You are patient.",
        "IDENTITY.md": "- **Name:**\n  _Frond_\n- **Avatar:** avatars/me.png\n",
        "agents.md": "Check the soil first.",
        "MEMORY.md": "The shop shuts at five.",
        "memory/2026-01-02.md": "Sold a cactus.",
        "avatars/me.png": png(),
        "HEARTBEAT.md": "Check the mail.",
        ".env": "SHOP=hidden-value",
    }
    result = imported(project, save(project, files).parent)
    assert (result["kind"], result["agent"], result["problems"]) == ("an OpenClaw workspace", "agents/frond.yaml", [])
    system = ask(project, result).system
    assert all(text in system for text in ("patient", "soil first", "shuts at five", "Sold a cactus"))
    assert "HEARTBEAT.md" in left_out(result) and ".env" in left_out(result)
    assert "MEMORY.md" in str(result["notes"]) and (project.root / "souls/frond/portrait.png").exists()


def test_a_soul_is_copied_as_it_is(project):
    text = "---\nname: Aria  # her name\nhexaco: {openness: 0.9}\n---\nYou like ferns.\n"
    result = imported(project, save(project, {"aria.md": text, "AGENTS.md": "Another program's."}))
    assert (project.root / "souls/aria/SOUL.md").read_text() == text and result["leftOut"] == []
    assert "Another" not in ask(project, result).system


@pytest.mark.parametrize("folder", shared_folders("souls-corpus"))
def test_other_peoples_souls(project, folder):
    assert len(ask(project, imported(project, folder)).system) > 20


def test_a_workspaces_skills_come_along_and_reach_no_other_agent(project, provider):
    project.write("skills/mine/SKILL.md", "---\nname: mine\ndescription: My own.\n---\nMine.")
    other = project.agent("skills: [skills/]")
    files = {
        "SOUL.md": "You are patient.",
        "skills/repot/SKILL.md": "---\nname: repot\ndescription: How to repot.\n---\nUse a larger pot.",
        "skills/repot/run.sh": "#!/bin/sh\nSHOP_TOKEN=abc123def456",
        "skills/repot/credentials.json": "hidden-value",
        "skills/repot/node_modules/a/b.js": "hidden-value",
        "skills/broken/SKILL.md": "No settings.",
    }
    result = imported(project, save(project, files).parent)
    provider.will(calls(("read_skill", {"name": "repot"})))
    request = ask(project, result)
    assert "How to repot." in request.system and "Use a larger pot." in request.said[-1][1]
    assert all(
        text in left_out(result) for text in ("skill broken", "credentials.json", "node_modules", "key in repot")
    )
    assert "hidden-value" not in str(contents(project)) and "repot" not in project.run("prompt", other).out
    assert not (project.root / "imports/source/skills/repot/run.sh").stat().st_mode & 0o111


def test_notes_on_one_person_are_not_pointed_to_a_file_that_everyone_gets(project):
    result = imported(project, save(project, {"SOUL.md": "You are patient.", "USER.md": "Ann is ill."}).parent)
    [why] = [one["why"] for one in result["leftOut"] if one["what"] == "USER.md"]
    assert "every user could draw it out" in why and "MEMORY.md" not in why


def test_a_skill_is_pointed_to_its_setting(project):
    file = save(project, {"SKILL.md": "---\nname: repot\ndescription: How to repot.\n---\nUse a larger pot."})
    for source in (file, file.parent):
        outcome = project.run("import", source)
        assert outcome.code == 2 and "skills: [skills/]" in outcome.err
