"""`memory`, `cognitiveMechanisms`, `runtime` and `cognition`."""

import json
from dataclasses import replace
from functools import partial

from tests.memory.support import Remembering, is_a_question_aside, told
from tests.memory.test_consolidation import FERNS, tidier
from tests.memory.test_mechanisms import DEFAULTS, LONG
from tests.memory.test_moods import ANGRY, choosing
from tests.settings.cases import ABSENT, Change
from tests.support.embedding import MODEL, embeds, serve_embeddings
from tests.support.provider import says
from tests.support.teams import team_model

DAY = 24 * 60
PARCEL, LICENCE, TOMATOES = "The parcel came.", "Remind me to renew the licence.", "Tomatoes ripen slowly."
VIVID = "I discovered that I love my new team."


def agent_in(world, settings):
    lines = (f"{key}: {json.dumps(json.loads(world.as_yaml(value)))}" for key, value in settings.items())
    return Remembering(world.project, "\n".join(lines))


def in_mood(world, mood):
    world.project.write("souls/s.md", f"---\ndefaultMood: {mood}\n---\nBe plain.")


def recalled(*said, question, minutes=10):
    """Those of the things said that the model is told again with the question."""

    def watch(world, settings):
        serve_embeddings(world.provider, {"package": "parcel"})
        agent = agent_in(world, settings)
        agent.say(*said)
        heard = agent.say(question, minutes=minutes)
        return [text for text in said if text in heard]

    return watch


def summed_up(world, settings):
    world.provider.otherwise = tidier("They grow ferns.")
    agent = agent_in(world, settings)
    agent.say(*FERNS)
    agent.say("Hi.", minutes=2 * DAY)
    return "They grow ferns." in agent.say("Ferns?")


def seats_answer_is_recalled(world, settings):
    world.provider.otherwise = team_model(finder=[says("The supplier is Greenhouse Ltd."), says("Found.")])
    agent = agent_in(world, settings | {"agents": {name: {"instructions": name} for name in ("finder", "writer")}})
    agent.say("I need a supplier.")
    return "Greenhouse" in agent.say("Which supplier?")


def embedded_by(world, settings):
    servers = {"first": world.provider, "second": world.other}
    for server in servers.values():
        server.otherwise = lambda request: embeds(request) if "embeddings" in request.path else says("Hello.")
    urls = {name: {"protocol": "openai-compatible", "baseUrl": server.url} for name, server in servers.items()}
    agent_in(world, settings | {"providers": urls}).say(PARCEL)
    asked = ((name, request) for name, server in servers.items() for request in server.requests)
    return {(name, request.body["model"]) for name, request in asked if "embeddings" in request.path}


def memory(key, before, after, watch, sees, **beside):
    return Change(f"memory.{key}", before, after, watch, sees, {"memory": {"embedding": "none", **beside}})


ASKED_LATER = recalled(PARCEL, question="Which parcel?", minutes=40 * DAY)
BY_MEANING = recalled(PARCEL, question="Package?", minutes=2 * DAY)
IN_MIND = recalled(VIVID, TOMATOES, question="Zebras?")
TWO_PARCELS = recalled(PARCEL, "A parcel was lost.", question="Which parcel came?", minutes=2 * DAY)
STANDING = recalled(LICENCE, question="Zebras?", minutes=2 * DAY)
FIRST, WORDS = {"provider": "first", "model": "a"}, {"provider": "openai-compatible", "model": "words"}

MEMORY = [
    Change("memory", False, True, ASKED_LATER, ([], [PARCEL])),
    memory("topK", ABSENT, 1, TWO_PARCELS, ([PARCEL, "A parcel was lost."], [PARCEL])),
    memory("keepDays", ABSENT, 30, ASKED_LATER, ([PARCEL], [])),
    memory("types", ABSENT, ["episodic"], STANDING, ([LICENCE], [])),
    memory("shared", ABSENT, True, seats_answer_is_recalled, (False, True)),
    memory("embedding", "none", MODEL, BY_MEANING, ([], [PARCEL])),
    memory(
        "embedding.provider", "first", "second", embedded_by, ({("first", "a")}, {("second", "a")}), embedding=FIRST
    ),
    memory("embedding.model", "a", "b", embedded_by, ({("first", "a")}, {("first", "b")}), embedding=FIRST),
    # The stand-in keeps the meaning of these words further along its vectors.
    memory("embedding.dimension", ABSENT, 64, BY_MEANING, ([PARCEL], []), embedding=WORDS),
    memory("working", ABSENT, False, IN_MIND, ([VIVID, TOMATOES], [])),
    memory("working.enabled", True, False, IN_MIND, ([VIVID, TOMATOES], [])),
    memory("working.maxTokens", ABSENT, 18, IN_MIND, ([VIVID, TOMATOES], [TOMATOES])),
    memory("working.strategy", ABSENT, "strongest", IN_MIND, ([TOMATOES], [VIVID]), working={"maxTokens": 18}),
    memory("consolidation", ABSENT, False, summed_up, (True, False)),
    memory("consolidation.enabled", True, False, summed_up, (True, False)),
    memory("consolidation.interval", ABSENT, "1 week", summed_up, (True, False)),
]


def feeling_after_recall(world, settings):
    in_mood(world, "neutral")
    agent = agent_in(world, settings | {"soul": "s"})
    agent.say(PARCEL)
    in_mood(world, "empathetic")
    agent.say("Which parcel?")
    return round(agent.traces()[PARCEL]["emotion"][0], 4)


def factors(agent, field, message, minutes):
    """For each memory, what one more message multiplies this figure by."""
    before = agent.traces()
    agent.say(message, minutes=minutes)
    return {text: round(field(agent.traces()[text]) / field(trace), 2) for text, trace in before.items()}


def lifetime(trace):
    return trace["stability"]


def rivals_lifetimes(world, settings):
    agent = agent_in(world, settings)
    agent.say(*(f"The locker code at the gym on Mill Lane was {code}." for code in (1111, 2222, 3333, 4444)))
    return sorted(factor for factor in factors(agent, lifetime, "Locker code?", 10).values() if factor < 1)


def nearly_recalled(world, settings):
    agent = agent_in(world, settings)
    agent.say("We planted tulips with Okafor beside the pond.", "We planted tulips.", TOMATOES)
    return "cannot quite recall: something neutral about Okafor" in agent.say("Who planted tulips?")


def gist(world, settings):
    """Of a memory that was recalled once, 25 days ago."""
    short = says('{"gists": ["A walk."]}')
    world.provider.otherwise = lambda request: short if is_a_question_aside(request) else says("Hello.")
    agent = agent_in(world, settings)
    agent.say(LONG, "Which hedges?")
    agent.say("Zebras?", minutes=25 * DAY)
    return agent.traces()[LONG]["gist"]


def strengths(world, settings):
    """Of something new and of more of the same, against those of a user who has no subjects yet."""
    world.provider.otherwise = tidier()
    agent, texts = agent_in(world, settings), (PARCEL, "I really enjoy growing tall green ferns indoors.")
    agent.say(*texts, user="new here")
    plain = agent.traces()
    agent.say(*FERNS)
    agent.say("Hi.", minutes=2 * DAY)
    agent.say(*texts)
    return tuple(round(agent.traces()[text]["strength"] / plain[text]["strength"], 2) for text in texts)


def lifetime_of(text):
    def watch(world, settings):
        world.provider.otherwise = tidier("They grow ferns.")
        world.provider.will(says("The van left."))
        agent = agent_in(world, settings)
        agent.say(PARCEL, *FERNS)
        agent.say("Hi.", minutes=2 * DAY)
        return factors(agent, lifetime, "Zebras?", 2 * DAY)[text]

    return watch


def lifetime_of_a_task(world, settings):
    """A seat that guards its input remembers its task, not the person's words."""
    agent = agent_in(world, {"agents": {"one": settings | {"guardrails": {"input": ["pii-redaction"]}}}})
    agent.say(PARCEL)
    return factors(agent, lifetime, "Zebras?", 2 * DAY)[PARCEL]


def cooling(world, settings):
    in_mood(world, "frustrated")
    agent = agent_in(world, settings | {"soul": "s"})
    rants = ["I hate this horrible, disgusting, awful disaster. Terrible!", "Worst, nastiest, most evil hell. Tragic!"]
    agent.say(*rants)
    cooled = factors(agent, lambda trace: trace["emotion"][0], "Zebras?", 2 * DAY)
    return sorted(cooled[rant] for rant in rants)


def mechanism(name, watch, usual, off, rows, given=None, **of_memory):
    """With the others off. Each row is a key, its value, and what is seen then instead of `usual`."""
    alone = dict.fromkeys(DEFAULTS, False) | {name: given or {}}
    beside = {"memory": {"embedding": "none", **of_memory}, "cognitiveMechanisms": alone}
    switch = [] if off is ABSENT else [("enabled", False, off)]
    return [
        Change(f"cognitiveMechanisms.{name}.{key}", ABSENT, value, watch, (usual, seen), beside)
        for key, value, seen in [*switch, *rows]
    ]


UNBIDDEN = recalled(PARCEL, question="Zebras?", minutes=20 * DAY)
BY_SOURCE = partial(mechanism, "sourceConfidenceDecay")
ANSWERS_LIFETIME, KEYWORDS = lifetime_of("The van left."), {"memory": {"embedding": "none"}}

MECHANISMS = [
    Change("cognitiveMechanisms", False, True, ANSWERS_LIFETIME, (1, 0.8), KEYWORDS),
    *mechanism(
        "reconsolidation",
        feeling_after_recall,
        0.0275,
        0,
        [("driftRate", 0.2, 0.11), ("maxDriftPerTrace", 0.01, 0.0063), ("immuneAboveImportance", 2, 0)],
    ),
    *mechanism(
        "retrievalInducedForgetting",
        rivals_lifetimes,
        [0.88, 0.88],
        [],
        [
            ("similarityThreshold", 0.99, []),
            ("suppressionFactor", 0.5, [0.5, 0.5]),
            ("maxSuppressionsPerQuery", 1, [0.88]),
        ],
        topK=2,
        types=["episodic"],
    ),
    *mechanism(
        "involuntaryRecall",
        UNBIDDEN,
        [PARCEL],
        [],
        [("probability", 0, []), ("minAgeDays", 30, []), ("minStrength", 0.5, [])],
        {"probability": 1},
        types=["episodic"],
    ),
    *mechanism(
        "metacognitiveFOK",
        nearly_recalled,
        True,
        False,
        [("partialActivationThreshold", 0.95, False), ("surfaceTipOfTongue", False, False)],
        topK=1,
        working=False,
    ),
    *mechanism(
        "temporalGist",
        gist,
        "A walk. (mentions Mrs Okafor) (felt neutral)",
        None,
        [
            ("ageThresholdDays", 30, None),
            ("minRetrievalCount", 1, None),
            ("preserveEntities", False, "A walk. (felt neutral)"),
            ("preserveEmotionalContext", False, "A walk. (mentions Mrs Okafor)"),
        ],
        {"ageThresholdDays": 20},
    ),
    *mechanism(
        "schemaEncoding",
        strengths,
        (1.3, 0.85),
        (1, 1),
        [
            ("clusterSimilarityThreshold", 1, (1.3, 1.3)),
            ("congruencyDiscount", 0.5, (1.3, 0.5)),
            ("noveltyBoost", 2, (2, 0.85)),
        ],
    ),
    *BY_SOURCE(ANSWERS_LIFETIME, 0.8, 1, [("decayMultipliers.agent_inference", 0.5, 0.5)]),
    *BY_SOURCE(lifetime_of(PARCEL), 1, ABSENT, [("decayMultipliers.user_statement", 0.5, 0.5)]),
    *BY_SOURCE(lifetime_of("They grow ferns."), 0.75, ABSENT, [("decayMultipliers.reflection", 0.5, 0.5)]),
    *BY_SOURCE(lifetime_of_a_task, 0.9, ABSENT, [("decayMultipliers.external", 0.5, 0.5)]),
    *mechanism(
        "emotionRegulation",
        cooling,
        [0.85, 0.85],
        [1, 1],
        [
            ("suppressionThreshold", 0.99, [1, 1]),
            ("reappraisalRate", 0.5, [0.5, 0.5]),
            ("maxRegulationPerCycle", 1, [0.85, 1]),
        ],
        types=["episodic"],
    ),
]


def under_cognition(change):
    """The same change, in its other spelling."""
    names, beside = {"memory": "memory", "cognitiveMechanisms": "mechanisms"}, change.beside or {}
    top, dot, rest = change.key.partition(".")
    # `cognition` turns the mechanisms on unless it is told otherwise.
    moved = {"mechanisms": False} | {names[key]: value for key, value in beside.items()}
    return replace(change, key=f"cognition.{names[top]}{dot}{rest}", beside={"cognition": moved})


def moods_told(world, settings):
    world.provider.otherwise = choosing("empathetic")
    world.ask(settings, ANGRY)
    return [words for words in (UNHAPPY, NEW_MOOD) if words in told(world.provider.last)]


UNHAPPY, NEW_MOOD = "seems unhappy", "Your mood is now empathetic"

CHANGES = [
    *MEMORY,
    *MECHANISMS,
    *map(under_cognition, MEMORY + MECHANISMS),
    Change("runtime", "legacy", "gmi", ANSWERS_LIFETIME, (1, 0.8), KEYWORDS),
    Change("cognition", ABSENT, "light", ANSWERS_LIFETIME, (1, 0.8), KEYWORDS),
    Change("cognition", "light", "full", ASKED_LATER, ([], [PARCEL])),
    Change("cognition.sentiment", False, True, moods_told, ([], [UNHAPPY])),
    Change(
        "cognition.metaprompts",
        ["error_recovery"],
        ["frustration_recovery"],
        moods_told,
        ([UNHAPPY], [NEW_MOOD]),
        {"cognition": {"sentiment": True}},
    ),
]
