import pytest

from tests.support.documents import picture, zipped
from tests.support.provider import fails, says

RAG = "rag: {documents: [../help/], readImages: true, vectorStore: {embeddingModel: none}}\n"
# A call to the stand-in takes 15 tokens, and so costs $1.50.
PRICE = "price: {input: 100000, output: 100000}\nmaxTokens: 5\n"


def pictures_sent(provider):
    return sum("image_url" in str(request.body["messages"]) for request in provider.requests)


@pytest.mark.usefixtures("either_store")
def test_a_picture_is_read_by_the_model_once_and_is_paid_for(project, provider):
    path = project.write("help/sign.tiff", picture(kind="TIFF"))
    agent = project.agent(RAG + PRICE)
    provider.will(says("The greenhouse opens at 9."))
    result = project.run(agent, "When does the greenhouse open?", "--json").json
    assert [(one["source"], one["text"]) for one in result["sources"]] == [
        ("help/sign.tiff", "The greenhouse opens at 9.")
    ]
    assert "data:image/png;base64," in str(provider.requests[0].body) and result["usage"]["costUSD"] == 3
    assert "to read a picture" in project.run("runs", "show", result["runId"]).out
    path.rename(path.with_name("moved.tiff"))
    assert project.run("search", agent, "greenhouse", "--json").json[0]["source"] == "help/moved.tiff"
    assert pictures_sent(provider) == 1 and "$3.00" in project.run("usage").out


@pytest.mark.parametrize("limit", ["maxDailyCostUSD", "maxCostUSD"])
def test_reading_stops_at_a_limit_on_spend_and_goes_on_when_there_is_room(project, provider, limit):
    project.write("help/scans.zip", zipped({f"{shade}.png": picture(shade) for shade in range(200, 212)}))
    provider.otherwise = says("Ferns like shade.")
    outcome = project.run(project.agent(f"{RAG}{PRICE}controls: {{{limit}: 12}}"), "Do ferns like shade?")
    assert 0 < pictures_sent(provider) <= 8 and "will be tried again later" in outcome.err
    (listed,) = project.run("documents", project.agent(RAG + PRICE), "--json").json
    assert (listed["status"], listed["passages"], pictures_sent(provider)) == ("read", 12, 12)


def test_a_failure_is_not_tried_again_for_every_message(project, provider):
    import runner

    project.write("help/a.png", picture())
    project.write("help/b.png", picture(1))
    agent = runner.load(project.agent(RAG))
    provider.will(fails(401))
    assert [agent.generate("Ferns?").status for _ in range(2)] == ["completed"] * 2 and pictures_sent(provider) == 1
    provider.will(says("Ferns."), says("NO TEXT"))
    listed = project.run("documents", "agents/a.yaml", "--json").json
    assert [one["status"] for one in listed] == ["read", "unread"] and "No text" in listed[1]["problems"][0]


def test_a_rejected_picture_does_not_keep_the_others_from_being_read(project, provider):
    for number in range(9):
        project.write(f"help/{number}.png", picture(number))
    provider.will(fails(400), says("Ferns."))
    provider.otherwise = fails(400)
    listed = project.run("documents", project.agent(RAG), "--json").json
    assert [one["status"] for one in listed] == ["unread", "read", *["unread"] * 7]
    assert pictures_sent(provider) == 7


def test_half_a_page_is_not_taken_for_the_whole(project, provider):
    project.write("help/a.png", picture())
    provider.will(says("Take 5", finish="length"))
    (listed,) = project.run("documents", project.agent(RAG), "--json").json
    assert listed["status"] == "unread" and "Raise maxTokens" in listed["problems"][0]


def test_a_model_that_cannot_see_is_a_problem_in_the_file(project):
    project.write("help/a.png", picture())
    outcome = project.run("validate", project.agent(RAG + "capabilities: {vision: false}"))
    assert outcome.code == 2 and "a.yaml:1:" in outcome.err and "cannot look at pictures" in outcome.err
