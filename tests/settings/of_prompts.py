"""Who the agent is: its file, its soul, and a file exported from AgentOS."""

import json
from contextlib import closing

from tests.server.test_avatars import BLUE, RED, png
from tests.settings.cases import ABSENT, Change
from tests.settings.requests import LOOK, at, prompt, with_files
from tests.support.provider import says
from tests.support.serving import Server
from tests.support.teams import team_model, who

# Each spelling of a trait, and how its directions open at 0.25 and at 0.75.
TRAITS = {
    "honesty honestyHumility honesty_humility": ("Be diplomatic", "Be straightforward"),
    "emotionality": ("Stay composed", "Pay attention"),
    "extraversion": ("Be measured", "Be upbeat"),
    "agreeableness": ("Be direct", "Be warm"),
    "conscientiousness": ("Keep it", "Be orderly"),
    "openness opennessToExperience": ("Be practical", "Be curious"),
}
CHARACTER = (
    "personality traits tone style communication_style language values principles goals expertise knowledge_domains "
    "constraints boundaries rules limits instructions"
)
TEXTS = ("Be kind.", "Be brisk.")
SOULS = {"souls/kind.md": TEXTS[0], "souls/brisk.md": TEXTS[1]}
SKILLS = {f"skills/{how}/SKILL.md": f"---\nname: {how}\ndescription: Be {how}.\n---\nGo." for how in ("kind", "brisk")}
BASES = {"agents/_kind.yaml": {"instructions": TEXTS[0]}, "agents/_brisk.yaml": {"instructions": TEXTS[1]}}
FACES = {"red.png": png(RED), "blue.png": png(BLUE)}
NAMED = ("Your name is Ann.", "Your name is Bo.")


def status(world, settings):
    return world.project.run(world.agent(settings), "Hi", "--json").json["status"]


def manner(world, settings):
    return " ".join(prompt(world, settings).partition("## Your manner\n\n- ")[2].replace(",", "").split()[:2])


def last_line(world, settings):
    return prompt(world, settings).splitlines()[-1]


def as_a_manager_sees(world, path):
    world.ask({"tools": {"other": {"agent": path.removeprefix("agents/")}}})
    return at(world.provider.last.body, "tools.0.function.description")


def description(world, settings):
    return as_a_manager_sees(world, world.agent(settings, "agents/other.yaml"))


def in_soul(key, before, after, watch, sees, agent=None, body=""):
    def watch_soul(world, settings):
        world.project.write("souls/s.md", f"---\n{world.as_yaml(settings)}\n---\n{body}")
        return watch(world, {"soul": "s"} | (agent or {}))

    return Change(key, before, after, watch_soul, sees, schema="soul")


def shares_memories_with_support(world, settings):
    world.project.write("souls/t.md", "---\nagentId: support\n---\nBe plain.")
    world.project.run(world.agent({"soul": "t", "memory": True}, "agents/b.yaml"), "My cat is called Biscuit.")
    world.ask(settings, "What is my cat called?")
    return "Biscuit" in json.dumps(world.provider.last.body)


def mood_after_a_complaint(world, settings):
    world.provider.otherwise = says('{"mood": "empathetic"}')
    for _ in range(2):
        events = world.project.run(world.agent(settings), "This is terrible, I hate it!", "--events", "--session", "s")
    return [event["mood"] for event in events.lines if event["type"] == "mood"][-1]


def portrait(world, settings):
    for name, picture in FACES.items():
        world.project.write(f"souls/{name}", picture)
    world.agent(settings)
    with closing(Server(world.project)) as server:
        return server.request("GET", server.get("/api/agents")[0]["avatar"]["portrait"]).content


def in_export(key, before, after, watch, sees, config=None, **beside):
    def watch_export(world, settings):
        world.project.write("agents/export.json", world.as_yaml(settings))
        return watch(world, "agents/export.json")

    config = {"model": "openai-compatible:test", "baseUrl": "MODEL_URL"} | (config or {})
    whole = {"version": "1.0.0", "exportedAt": "2026-03-14T09:30:00Z", "type": "agent", "config": config} | beside
    return Change(key, before, after, watch_export, sees, whole, "export")


def opens(world, path):
    return world.project.run(path, "Hi", "--json").json["status"]


def speakers(world, path):
    chooser = says('{"reason": "", "strategy": "debate"}')
    team = team_model()
    world.provider.otherwise = lambda request: chooser if "Ways:" in (request.system or "") else team(request)
    world.project.run(path, "Hi")
    return " ".join(who(one) for one in world.provider.requests if "Ways:" not in (one.system or ""))


def seats(*names):
    return {name: {"instructions": name} for name in names}


RUNS_OR_NOT = ("completed", "invalid")
MOODS = {"cognition": {"sentiment": True, "metaprompts": "all"}}
TEAM = {"type": "agency", "config": {"agents": seats("a", "b"), "strategy": "sequential"}}
DEBATE = {"type": "agency", "config": {"agents": seats("a"), "strategy": "debate", "maxRounds": 3}}
THINK = "Before you use a tool, think about what is being asked and which tool, if any, would help."

CHANGES = [
    Change("version", 1, 2, status, RUNS_OR_NOT),
    Change("extends", "_kind.yaml", "_brisk.yaml", with_files(BASES, prompt), TEXTS),
    Change("name", "Ann", "Bo", prompt, NAMED),
    Change("description", *TEXTS, description, TEXTS),
    Change("instructions", *TEXTS, prompt, TEXTS),
    Change("vars", {"how": "kind"}, {"how": "brisk"}, prompt, TEXTS, {"instructions": "Be {{ how }}."}),
    Change("soul", "kind", "brisk", with_files(SOULS, prompt), TEXTS),
    Change("soul.path", "kind", "../souls/brisk.md", with_files(SOULS, prompt), TEXTS),
    Change("soul.content", *TEXTS, prompt, TEXTS),
    Change("soul.optional", True, False, status, RUNS_OR_NOT, {"soul": {"path": "missing"}}),
    Change("promptTemplate", ABSENT, "<{{ instructions }}>", prompt, ("Go.", "<Go.>"), {"instructions": "Go."}),
    Change("skills", ["kind"], ["brisk"], with_files(SKILLS, last_line), ("- kind: Be kind.", "- brisk: Be brisk.")),
    Change("chainOfThought", True, False, prompt, (THINK, None), LOOK),
    Change("traitScale", "bands", "fine", manner, ("Be practical", "You are"), {"personality": {"openness": 0.3}}),
    in_soul("traitScale", "bands", "fine", manner, ("Be practical", "You are"), {"personality": {"openness": 0.3}}),
    Change("chainOfThought", *TEXTS, prompt, TEXTS, LOOK),
    *(
        make(f"{group}.{spelling}", 0.25, 0.75, manner, sees)
        for make, group in ((Change, "personality"), (in_soul, "hexaco"))
        for spellings, sees in TRAITS.items()
        for spelling in spellings.split()
    ),
    *(
        in_soul(key, *TEXTS, last_line, tuple(f"- {key.capitalize().replace('_', ' ')}: {text}" for text in TEXTS))
        for key in CHARACTER.split()
    ),
    in_soul("name", "Ann", "Bo", prompt, NAMED),
    in_soul("avatar.sourceUrl", *FACES, portrait, tuple(FACES.values())),
    in_soul("hardLimits", ["No jokes."], ["No dates."], last_line, ("- No jokes.", "- No dates.")),
    in_soul("template", False, True, prompt, ("Be {{ how }}.", "Be kind."), {"vars": {"how": "kind"}}, "Be {{ how }}."),
    in_soul("agentId", "support", "sales", shares_memories_with_support, (True, False), {"memory": True}, "Be plain."),
    in_soul(
        "defaultMood", "bored", "curious", last_line, ("- Your usual mood is bored.", "- Your usual mood is curious.")
    ),
    in_soul(
        "allowedMoods",
        ["neutral", "empathetic"],
        ["neutral", "focused"],
        mood_after_a_complaint,
        ("empathetic", "neutral"),
        MOODS,
        "Be plain.",
    ),
    # These three only say what kind of file it is.
    in_export("version", "1.0.0", "2.0.0", opens, RUNS_OR_NOT),
    in_export("exportedAt", "2026-03-14", "soon", opens, RUNS_OR_NOT),
    in_export("type", "agent", "agency", opens, RUNS_OR_NOT),
    in_export("config.instructions", *TEXTS, speakers, TEXTS),
    in_export("metadata.description", *TEXTS, as_a_manager_sees, TEXTS),
    in_export("agents", ABSENT, seats("c"), speakers, ("a b", "c"), **TEAM),
    in_export("strategy", ABSENT, "debate", speakers, ("a b", "a b a b a b lead"), **TEAM),
    in_export("adaptive", False, True, speakers, ("a b", "a b a b a b lead"), **TEAM),
    in_export("maxRounds", ABSENT, 1, speakers, ("a a a lead", "a lead"), **DEBATE),
]
