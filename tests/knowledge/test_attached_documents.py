"""Attachments and `readFile` go through the readers that `rag` does."""

import base64

import pytest

from tests.formats.test_documents import locked, pdf
from tests.support.documents import hide_ocr, picture, word_file, zipped
from tests.support.provider import calls

PAGE = "<html><body><script>x()</script><p>Take 50 &micro;g.</p></body></html>"
FILES = {
    "a.docx": lambda: word_file("Take 50 µg."),
    "no ending": lambda: word_file("Take 50 µg."),
    "a.html": lambda: PAGE,
    "a.eml": lambda: (
        "From: a@shop.example\nContent-Type: text/plain; charset=latin1\nContent-Transfer-Encoding:"
        " quoted-printable\n\nTake 50 =B5g."
    ),
    "a.zip": lambda: zipped({"a.md": "Take 50 µg."}),
}
READS = "tools:\n  read: {builtin: readFile, folder: ../files}\n"


def read_file(project, provider, name, settings=READS):
    provider.will(calls(("read", {"path": name})))
    outcome = project.run(project.agent(settings), "Read it.")
    return provider.last.said[-1][1], outcome.err


@pytest.mark.parametrize("name", FILES)
def test_a_document_reaches_the_model_as_a_person_sees_it(project, provider, name):
    path = project.write(f"files/{name}", FILES[name]())
    project.run(project.agent(), "How much?", "--attach", path)
    for said in (provider.last.said[-1][1], read_file(project, provider, name)[0]):
        assert said.endswith("Take 50 µg.") and "<" not in said
    assert "PDFs" in provider.last.body["tools"][0]["function"]["description"]


def test_a_model_that_cannot_see_gets_the_text_of_a_pdf(project, provider, serve, monkeypatch):
    hide_ocr(monkeypatch)
    agent = project.agent("capabilities: {vision: false}")
    project.run(agent, "Well?", "--attach", project.write("a.pdf", pdf("Ferns.")))
    assert provider.last.said[-1][1] == "Well?\n\nThe attached file a.pdf:\n\n[page 1]\nFerns."
    outcome = project.run(agent, "Well?", "--attach", project.write("a.png", picture()))
    assert outcome.code == 2 and "cannot look at images" in outcome.err and "OCR" in outcome.err
    serve().say("Well?", attachments=[{"name": "b.docx", "base64": base64.b64encode(word_file("Roses.")).decode()}])
    assert provider.last.said[-1][1].endswith("b.docx:\n\nRoses.")


def test_read_file_names_what_it_cannot_read(project, provider):
    project.write("files/a.pdf", locked("secret"))
    project.write("files/b.zip", zipped({"a.md": "Ferns.", "salaries.dwg": "x"}))
    assert "a.pdf has a password" in read_file(project, provider, "a.pdf")[0]
    said, told = read_file(project, provider, "b.zip")
    assert "Ferns." in said and "could not be read" in said and "salaries" not in said and "salaries.dwg" in told


def test_an_agent_that_may_write_a_page_back_reads_its_markup(project, provider):
    project.write("files/a.html", PAGE)
    assert read_file(project, provider, "a.html", READS + "  write: {builtin: writeFile, folder: ../files}")[0] == PAGE


@pytest.mark.parametrize(
    ("name", "make", "why"),
    [
        ("a.pdf", lambda: locked("secret"), "has a password"),
        ("a.txt", lambda: b" ", "it is empty."),
        ("a.csv", lambda: "Peña,£12".encode("cp1252"), "not text saved as UTF-8"),
        ("a.heic", lambda: b"\0\0\0ftypheic", "Save the picture as PNG"),
    ],
)
def test_a_file_that_cannot_be_attached_is_named_with_its_cause(project, provider, name, make, why):
    outcome = project.run(project.agent(), "Well?", "--attach", project.write(name, make()))
    assert outcome.code == 2 and why in outcome.err and not provider.requests


def test_text_that_notepad_saved_as_unicode_is_attached(project, provider):
    project.run(project.agent(), "Well?", "--attach", project.write("a.txt", "Peña\r\n£12".encode("utf-16")))
    assert provider.last.said[-1][1].endswith("\n\nPeña\n£12")
