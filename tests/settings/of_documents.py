"""`rag`, `verifyCitations` and `discovery`."""

from functools import partial

from tests.settings.cases import ABSENT, Change
from tests.support.documents import picture
from tests.support.embedding import MODEL, serve_embeddings
from tests.support.provider import Answer, says
from tests.support.teams import sent, team_model

RETURNS, DELIVERY = "You have 30 days to return a plant.", "Delivery takes three days."
FUNCTIONS = f"""
def returns(question): return [{RETURNS!r}]
def delivery(question): return [{DELIVERY!r}]
def all_alike(texts): return [[1, 0] for _ in texts]
"""


def rag(**more):
    return {"rag": {"documents": ["help"], "vectorStore": {"embeddingModel": "none"}, **more}}


def furnish(world):
    world.project.write("agents/help/returns.md", RETURNS)
    world.project.write("agents/help/delivery.md", DELIVERY)
    world.project.write("agents/page.txt", "<p>Open on all days.</p><script>tracker()</script>")
    world.project.write("agents/own.py", FUNCTIONS)
    world.other.otherwise = lambda request: Answer(
        [(RETURNS if "returns" in request.path else DELIVERY).encode()], headers={"content-type": "text/plain"}
    )
    serve_embeddings(world.provider, {"shipping": "delivery"})


def among(text):
    return [one for one in (RETURNS, DELIVERY, "Open on all days.", "tracker()") if one in text]


def passages(world, settings, question="How many days to return a plant?"):
    furnish(world)
    world.ask(settings, question)
    return among(world.provider.last.said[-1][1])


def passages_of_seats(world, settings):
    furnish(world)
    world.provider.otherwise = team_model()
    world.ask(
        settings | {"agents": {name: {"instructions": name} for name in "ab"}}, "How many days to return a plant?"
    )
    return [among(sent(world.provider, name)[0]) for name in "ab"]


def passages_of_site(world, settings):
    furnish(world)
    links = '<a href="/v1/returns"></a><a href="/v1/delivery"></a>'
    pages = {"/v1": links, "/v1/returns": RETURNS, "/v1/delivery": DELIVERY}
    world.other.otherwise = lambda request: Answer(
        [pages.get(request.path, "").encode()], 200 if request.path in pages else 404, {"content-type": "text/html"}
    )
    world.ask(settings, "How many days does delivery take, and to return a plant?")
    return among(world.provider.last.said[-1][1])


def copy_is_kept(world, settings):
    furnish(world)
    assert world.project.run("search", world.agent(settings), "plant", "--json").json
    return any(RETURNS.encode() in path.read_bytes() for path in world.project.root.glob(".agentrun/store*"))


def verdicts(answer):
    def watch(world, settings):
        furnish(world)
        world.provider.will(says(answer))
        world.provider.otherwise = says('{"verdicts": ["contradicted"]}')
        claims = world.ask(settings, "Can I return a plant?").get("grounding", {}).get("claims", [])
        return [claim["verdict"] for claim in claims]

    return watch


def text_of_picture(world, settings):
    world.project.write("agents/help/sign.png", picture())
    world.provider.otherwise = says("Open on all days.")
    return "Open on all days." in passages(world, settings, "On which days are you open?")


def sources_listed(world, settings):
    furnish(world)
    world.provider.will(says(RETURNS))
    return "Sources:" in world.project.run(world.agent(settings), "Can I return a plant?").err


def models_asked(world, settings):
    verdicts(RETURNS)(world, settings)
    return [request.body["model"] for request in world.provider.requests]


def tools_offered(world, settings):
    """Of 60, half of which fit."""
    about = {f"tool{n}": "Sales report." if n % 2 else "Other work." for n in range(60)}
    world.ask(
        settings | {"tools": {name: {"description": text, "returns": 1} for name, text in about.items()}}, "Sales"
    )
    return sum(tool["function"]["name"] in about for tool in world.provider.last.body["tools"])


def kinds_refused(world, settings):
    outcome = world.project.run("validate", world.agent(settings))
    return outcome.code, "tool" in outcome.err


BOTH, LOOSELY, UNRELATED = [RETURNS, DELIVERY], "You have time to swap a plant.", "Orchids bloom at dusk."
BY_MEANING = rag(vectorStore={"embeddingModel": MODEL})
ON_SHELVES = {"documents": ["help/returns.md", {"path": "help/delivery.md", "collection": "post"}]}
UNNAMED = [{"path": "help/returns.md", "collection": "post"}, {"path": "help/delivery.md"}]

CHANGES = [
    Change("rag.documents", "help/returns.md", "help", passages, ([RETURNS], BOTH), rag()),
    Change(
        "rag.documents.0.path", "help/returns.md", "help/d*.md", passages, ([RETURNS], [DELIVERY]), rag(documents=[{}])
    ),
    Change(
        "rag.documents.0.url",
        "OTHER_URL/returns",
        "OTHER_URL/delivery",
        passages,
        ([RETURNS], [DELIVERY]),
        rag(documents=[{}]),
    ),
    *(
        Change(f"rag.documents.0.{key}", before, after, passages_of_site, (BOTH, fewer), rag(documents=[entry]))
        for key, before, after, fewer, entry in [
            ("site", "OTHER_URL", "OTHER_URL/delivery", [DELIVERY], {}),
            ("include", ABSENT, ["/del*"], [DELIVERY], {"site": "OTHER_URL"}),
            ("maxPages", ABSENT, 1, [RETURNS], {"site": "OTHER_URL"}),
        ]
    ),
    Change(
        "rag.documents.0.loader",
        ABSENT,
        "html",
        passages,
        (["Open on all days.", "tracker()"], ["Open on all days."]),
        rag(documents=[{"path": "page.txt"}]),
    ),
    Change(
        "rag.documents.1.collection",
        ABSENT,
        "post",
        passages_of_seats,
        ([[RETURNS], []], [BOTH, []]),
        rag(documents=UNNAMED, agentAccess={"a": {"collections": ["post"]}}),
    ),
    Change("rag.readImages", ABSENT, True, text_of_picture, (False, True), rag()),
    Change("rag.showSources", ABSENT, False, sources_listed, (True, False), rag()),
    Change("rag.topK", ABSENT, 1, passages, (BOTH, [RETURNS]), rag()),
    Change("rag.minScore", 0.05, 0.5, passages, (BOTH, [RETURNS]), BY_MEANING),
    Change("rag.agentAccess", ABSENT, {"b": {}}, passages_of_seats, ([BOTH, BOTH], [[], BOTH]), rag()),
    Change("rag.agentAccess.a.topK", ABSENT, 1, passages_of_seats, ([BOTH, []], [[RETURNS], []]), rag(agentAccess={})),
    Change(
        "rag.agentAccess.a.collections",
        ABSENT,
        ["post"],
        passages_of_seats,
        ([BOTH, []], [[DELIVERY], []]),
        rag(**ON_SHELVES),
    ),
    Change("rag.vectorStore.provider", ABSENT, "in-memory", copy_is_kept, (True, False), rag()),
    Change(
        "rag.vectorStore.embeddingModel",
        "none",
        MODEL,
        partial(passages, question="Shipping?"),
        ([], [DELIVERY]),
        rag(),
    ),
    Change("verifyCitations", False, True, verdicts(RETURNS), ([], ["supported"]), rag()),
    *(
        Change(f"verifyCitations.{key}", before, after, verdicts(answer), ([first], [second]), rag())
        for key, before, after, answer, first, second in [
            ("supportThreshold", ABSENT, 0.31, LOOSELY, "weak", "supported"),
            ("unverifiableThreshold", ABSENT, 0.59, LOOSELY, "weak", "unverifiable"),
            ("judge", ABSENT, True, RETURNS, "supported", "contradicted"),
            ("embedFn", ABSENT, "own.py:all_alike", UNRELATED, "unverifiable", "supported"),
        ]
    ),
    Change(
        "verifyCitations.retrieve",
        "own.py:returns",
        "own.py:delivery",
        verdicts(RETURNS),
        (["supported"], ["weak"]),
    ),
    Change(
        "verifyCitations.model",
        ABSENT,
        "strict",
        models_asked,
        (["test", "test"], ["test", "strict"]),
        rag() | {"verifyCitations": {"judge": True}},
    ),
    Change("discovery", ABSENT, True, tools_offered, (60, 30)),
    Change("discovery.enabled", True, False, tools_offered, (30, 60)),
    Change("discovery.profile", ABSENT, "precision", tools_offered, (30, 10)),
    # It has one value, so all that it can do is refuse the others.
    Change("discovery.kinds", ["tool"], ["skill"], kinds_refused, ((0, False), (2, True))),
]
