import pytest

from runner.channels.replies import reply_for
from runner.knowledge.attribution import cited_in
from tests.support.provider import says

PASSAGES = [
    "Returns\nYou have 30 days to return a plant for a full refund.",
    "Returns of pots\nA pot can be returned unused, with its receipt. We pay the postage.",
    "Delivery\nDelivery of a plant costs $5.50 and takes three working days.",
]
QUESTION = "Can I return a plant or a pot, and what does delivery cost?"


@pytest.mark.parametrize(
    ("answer", "cited"),
    [
        ("You can return a plant within 30 days, and you get a full refund.", (0,)),
        ("30 days.", (0,)),
        ("Die Lieferung kostet 5,50 $.", (2,)),
        ("Hi! Bring the pot back unused with the receipt. Delivery is $5.50. Anything else?", (1, 2)),
        ("Plants get a full refund within 30 days and pots need a receipt and must be unused.", (0, 1)),
        ("I don't know whether you can return a plant. Please contact our support team.", ()),
        ("Roses are red, violets are blue, a plant is a friend, and so are you.", ()),
        ("Hello.", ()),
        ("", ()),
    ],
)
def test_only_what_the_answer_drew_on_is_cited(answer, cited):
    assert cited_in(answer, QUESTION, PASSAGES) == cited


def test_a_bare_yes_cites_what_answers_the_question_and_a_tool_keeps_its_credit():
    assert cited_in("Yes.", "Do you pay the postage?", PASSAGES) == (1,)
    answer, tool = "Your plant delivery takes place on Friday.", '{"item": "plant", "delivery": "Friday"}'
    assert cited_in(answer, "When is it coming?", PASSAGES, [tool]) == ()


def desk(project, provider, more="", wrap="{}"):
    for name, text in zip(("plants", "pots", "delivery"), PASSAGES, strict=True):
        project.write(f"help/{name}.txt", text)
    provider.otherwise = says("You have 30 days to return a plant.")
    return project.agent(wrap.format(f"rag: {{documents: [../help/], vectorStore: {{embeddingModel: none}}{more}}}"))


@pytest.mark.parametrize("wrap", ["{}", "agents:\n  one:\n    {}"])
def test_the_list_under_an_answer_is_shorter_than_the_sources(project, provider, wrap):
    agent = desk(project, provider, wrap=wrap)
    result = project.run(agent, QUESTION, "--json").json
    assert len(result["sources"]) == 3
    assert [result["sources"][at]["source"] for at in result["cited"]] == ["help/plants.txt"]
    assert project.run(agent, QUESTION).err.endswith("Sources:\n  help/plants.txt\n")
    assert reply_for(result).endswith("Sources: `help/plants.txt`")


@pytest.mark.parametrize("wrap", ["{}\nverifyCitations: true", "verifyCitations: true\nagents:\n  one:\n    {}"])
def test_show_sources_false_hides_them_from_whoever_asks(project, provider, serve, wrap):
    agent = desk(project, provider, ", showSources: false", wrap)
    result = project.run(agent, QUESTION, "--json").json
    assert len(result["sources"]) == 3 and "help/" not in reply_for(result) + project.run(agent, QUESTION).err
    server = serve()
    token, session = server.invite("ann"), "/api/agents/a/sessions/s"
    chat = {"model": "a", "messages": [{"role": "user", "content": QUESTION}]}
    for seen in (
        server.request("POST", f"{session}/messages", token, json={"text": QUESTION}),
        server.request("GET", session, token),
        server.request("POST", "/v1/chat/completions", token, json=chat),
    ):
        assert "30 days to return" in seen.text
        assert "help/" not in seen.text and "full refund" not in seen.text
