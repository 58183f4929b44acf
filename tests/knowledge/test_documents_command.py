import pytest

from tests.formats.test_documents import locked, pdf
from tests.support.documents import hide_ocr, picture, word_file

RAG = "rag: {documents: [../help/], vectorStore: {embeddingModel: none}}"


@pytest.fixture
def agent(project, monkeypatch):
    hide_ocr(monkeypatch)
    project.write("help/returns.md", "# Returns\n\nYou have 30 days.")
    project.write("help/care.docx", word_file("Ferns like shade."))
    project.write("help/locked.pdf", locked("secret"))
    project.write("help/menu.csv", "Dish,Price\nCrème brûlée à la française,12\n".encode("cp1252"))
    project.write("help/sign.png", picture())
    project.write("help/talk.mp3", b"ID3")
    return project.agent(RAG)


@pytest.mark.usefixtures("either_store")
def test_each_document_is_listed_with_what_was_not_read(project, agent):
    listed = {one["source"]: one for one in project.run("documents", agent, "--json").json}
    assert listed["help/returns.md"] == {
        "source": "help/returns.md",
        "format": "markdown",
        "status": "read",
        "passages": 1,
        "characters": 17,
        "problems": [],
    }
    problems = {source[5:]: " ".join(one["problems"]) for source, one in listed.items() if one["status"] == "unread"}
    assert set(problems) == {"locked.pdf", "sign.png", "talk.mp3"}
    assert "password" in problems["locked.pdf"] and "transcript" in problems["talk.mp3"]
    assert "readImages: true" in problems["sign.png"] and "OCR" in problems["sign.png"]
    outcome = project.run("documents", agent)
    assert "help/care.docx: 1 passage, 17 characters\n" in outcome.out
    assert "help/locked.pdf: not read\n  Left out of the search: help/locked.pdf has a password" in outcome.out
    assert outcome.out.splitlines()[-1].startswith("6 documents: ") and (outcome.code, outcome.err) == (0, "")
    assert project.run("search", agent, "ferns", "--json").json[0]["source"] == "help/care.docx"


@pytest.mark.parametrize("name", ["help/returns.md", "./agents/../help/returns.md", "returns.md"])
def test_a_document_is_shown_as_the_model_gets_it(project, agent, name):
    assert project.run("documents", agent, name).out == "[Returns]\nYou have 30 days.\n"
    shown = project.run("documents", agent, name, "--json").json
    assert shown["passages"] == [{"location": "Returns", "text": "You have 30 days."}]


@pytest.mark.parametrize(
    ("name", "why"),
    [("help/retruns.md", "Did you mean help/returns.md?"), ("help/locked.pdf", "password"), ("talk.mp3", "Sound")],
)
def test_a_document_that_cannot_be_shown_says_why(project, agent, name, why):
    outcome = project.run("documents", agent, name)
    assert outcome.code != 0 and why in outcome.err and outcome.out == ""


def test_the_documents_of_seats_are_listed_too(project):
    project.write("help/a.pdf", pdf("Ferns."))
    agent = project.agent(f"agents:\n  one:\n    {RAG}\n  two:\n    instructions: Help.")
    assert [one["source"] for one in project.run("documents", agent, "--json").json] == ["help/a.pdf"]
    assert "has no documents" in project.run("documents", project.agent("", "agents/b.yaml")).err


def test_only_the_owner_is_told_what_could_not_be_read(project, agent, serve):
    server = serve()
    path, body = "/api/agents/a/sessions/s/messages", {"text": "Ferns?"}
    events = server.request("POST", path, server.invite("ann"), json=body).text
    assert "final-output" in events and "locked.pdf" not in events


@pytest.mark.parametrize(
    ("settings", "hint"),
    [
        ("rag: {documents: [../help/sign.png]}", "readImages: true"),
        ("soul: ../help/sign.png", "is a picture, and a soul is a text"),
        ("rag: {documents: [{path: ../help/menu.csv, sheet: A}]}", "every visible sheet"),
        ("rag: {documents: [../help], maxPages: 5}", "in the item of that list"),
        ("rag:\n  documents: [*.pdf, a]", 'documents: ["*.pdf", a]'),
    ],
)
def test_a_mistake_in_the_file_gets_a_hint_that_fits(project, agent, settings, hint):
    said = project.run("validate", project.agent(settings)).err
    assert hint in said and "Notepad" not in said and "--sheet" not in said
