"""A help desk whose model hands over when it is asked for a person."""

from tests.support.provider import calls, says

DESK = """
name: Fern
rag: {documents: [help/], vectorStore: {embeddingModel: none}}
handover: {when: The customer asks for a person.}
price: {input: 1000, output: 1000}
"""
REVIEWED = "conversations: {review: true}\n"
WRONG = "You have **30 days**."


def desk(project, more=REVIEWED, name="agents/a.yaml"):
    def answer(request):
        asked = str(request.body["messages"][-1]["content"])
        if asked.endswith("a person"):
            return calls(("hand_over", {"reason": "Wants help."}))
        return says("You have 60 days." if "60 days" in asked else WRONG)

    project.provider.otherwise = answer
    project.write("agents/help/returns.md", "# Returns\n\nYou can return a plant within 30 days.")
    return project.agent(DESK + more, name)


def listed(server, token=None, **query):
    response = server.request("GET", "/api/conversations", token, params=query)
    assert response.status_code == 200, response.text
    return response.json()["conversations"]


def titles(server, token=None, **query):
    return [one["title"] for one in listed(server, token, **query)]
