"""Correcting an answer, as the route does it, and what the agent and its tests then make of the files."""

import random
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from runner.core.errors import InputError
from runner.formats.documents.markdown import markdown_sections
from runner.plugin.overrides import Overrides
from runner.server.review.correction import Correction, save_correction
from runner.server.review.passage_text import printable, with_passage
from runner.testing.suite import read_suite
from tests.support.embedding import MODEL, serve_embeddings
from tests.support.provider import says

QUESTION, ANSWER = "How long do I have to return a plant?", "You have 60 days."
BY_WORDS = "vectorStore: {embeddingModel: none}"
TESTS = "# Ours.\r\nagent: a.yaml\r\ntests:\r\n- name: greets  # keep\r\n  turns: [{say: Hi}]\r\n"


def shop(project, rag=f"documents: [help/], {BY_WORDS}"):
    for n in range(6):
        text = f"# How long you have to return a plant, part {n}\n\nReturn a plant in 30 days. How long? Not long."
        project.write(f"agents/help/returns{n}.md", text)
    project.write("agents/help/shipping.md", "# Shipping\n\nParcels to Norway cost 9 euros.")
    return project.agent(f"rag: {{{rag}}}  # the documents")


def correct(project, question=QUESTION, answer=ANSWER, misled_by=()):
    return save_correction(project.root / "agents/a.yaml", Overrides(), Correction(question, answer, misled_by), ())


def files_of(project):
    return {path: path.read_bytes() for path in (project.root / "agents").rglob("*") if path.is_file()}


def given(project, question):
    return [one["text"] for one in project.run("agents/a.yaml", question, "--json").json.get("sources", [])]


def test_it_comes_first_for_like_questions_and_for_no_others(project, provider):
    shop(project)
    correct(project)
    for question in (QUESTION, "how long to return my plants", "Can I return a plant?", "How many days for returns?"):
        first, *rest = given(project, question)
        assert first == ANSWER and len(rest) == 4 and ANSWER not in rest
        assert "the corrected answer is the right one" in str(provider.last.body)
    assert given(project, "What do parcels to Norway cost?")[0].startswith("Parcels")
    assert given(project, "Hello") == []


def test_it_comes_first_for_a_question_that_means_the_same(project, provider):
    serve_embeddings(provider, {"send": "return", "fern": "plant", "much": "long"})
    shop(project, f"documents: [help/], topK: 8, vectorStore: {{embeddingModel: '{MODEL}'}}")
    correct(project)
    assert given(project, "How much do I have to send a fern?")[0] == ANSWER


@pytest.mark.skipif(not shutil.which("git"), reason="there is no git")
def test_git_shows_only_added_lines_and_the_new_test_can_be_recorded(project, provider):
    def git(*words):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *words]
        return subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=True).stdout

    shop(project)
    project.write("agents/a.test.yaml", TESTS.encode())
    for words in (["init"], ["add", "."], ["commit", "-m", "First"]):
        git(*words)
    saved = correct(project)
    assert (saved["inGit"], saved["agentFile"], saved["replaced"]) == (True, None, False)
    assert git("diff", "--numstat") == "6\t0\tagents/a.test.yaml\n5\t0\tagents/help/corrected-answers.md\n"
    assert git("rev-list", "--count", "HEAD") == "1\n"
    written = (project.root / "agents/a.test.yaml").read_bytes()
    assert written.startswith(TESTS.encode()) and written.count(b"\n") == written.count(b"\r\n")
    provider.will(says(ANSWER), says('{"reason": "", "keepsToTheRule": true}'))
    assert project.run("test", "--record", saved["testFile"], "--only", "corrected").code == 0
    assert project.run("test", "--only", "corrected").code == 0


def test_again_replaces_and_several_at_once_lose_nothing(project):
    shop(project)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda n: correct(project, f"Question {n}?", f"Answer {n}."), range(3)))
    assert correct(project, "QUESTION 1", "Better.")["replaced"]
    sections = markdown_sections((project.root / "agents/help/corrected-answers.md").read_text())
    assert sorted(one.text.strip() for one in sections) == ["Answer 0.", "Answer 2.", "Better."]
    rules = [case.get("turns")[0]["expect"]["rule"] for case in read_suite(project.root / "agents/a.test.yaml").cases]
    assert sorted(rule.partition(": ")[2] for rule in rules) == ["Answer 0.", "Answer 2.", "Better."]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("name: A  # ours", "rag:\n  documents:\n    - a.corrected-answers.md\n"),
        ("rag:\n  documents:\n    - site: https://shop.example/  # ours", "# ours\n    - a.corrected-answers.md\n"),
        ("rag: {documents: [help/one.md]}  # ours", "[help/one.md, a.corrected-answers.md]}  # ours"),
        ("rag: {documents: [help/*.txt]}  # ours", "[help/*.txt, a.corrected-answers.md]}  # ours"),
        ("extends: ../base/b.yaml  # ours", "    - ../base/terms.md\n    - a.corrected-answers.md\n"),
        ("agents:  # ours\n  one: {instructions: Hi, rag: {documents: help/one.md}}", "a.one.corrected-answers.md"),
    ],
)
def test_an_agent_without_a_folder_of_documents_is_given_the_file(project, before, after):
    for name in ("agents/help/one.md", "agents/help/two.txt", "base/terms.md"):
        project.write(name, "Ferns like shade.")
    project.write("base/b.yaml", "rag: {documents: [terms.md]}")
    agent = project.root / project.agent(before)
    assert correct(project)["agentFile"] == "agents/a.yaml"
    assert after in agent.read_text() and "# ours" in agent.read_text()
    assert correct(project, "Another?")["agentFile"] is None


def test_it_goes_beside_the_document_that_misled(project):
    project.write("agents/terms/t.md", "Terms.")
    shop(project, "documents: [terms/, help/*.md]")
    assert correct(project, misled_by=["agents/help/returns0.md"])["passageFile"] == "agents/help/corrected-answers.md"


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.test.yaml", "tests:\n  - name: 'open\n", "a.test.yaml: This file cannot be changed"),
        ("a.test.yaml", "tests:\n  - {name: x, turns: [{sya: Hi}]}\n", "a.test.yaml has a problem at line 2"),
        ("a.test.yaml", "agent: b.yaml\ntests:\n  - {name: x, turns: [{say: Hi}]}\n", "tests another agent"),
        ("help/corrected-answers.md", "## Old\n\n```\nopen", "Close any"),
        ("help/corrected-answers.md", "## Old\n\nFine.\n\n<!-- open", "Close any"),
        ("help/corrected-answers.md", "## Größe".encode("cp1252"), "not saved as UTF-8"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(project, name, content, words):
    shop(project)
    project.agent(name="agents/b.yaml")
    project.write(f"agents/{name}", content)
    before = files_of(project)
    with pytest.raises(InputError, match=f"Nothing was saved.*{words}"):
        correct(project)
    assert files_of(project) == before


PIECES = [
    *("# h", "## h", "---", "===", "```", "~~~", "<!--", "-->", "<h2>x</h2>", "<script>", "</script>", "[a]: b"),
    *("{{ 7*7 }}", "{% if %}", "${HOME}", ": ", " #", "- ", "> ", "'", '"', "\\", "*", "&amp;", "&a", "|", "`", "_"),
    *("\n", "\n", "\n\n", "\r", "\u2028", "\t", "    ", "\0", "é日", "word", "null", "1.", "\\<h2>y\\</h2>", "&#35; x"),
]


def typed(dice):
    return printable("".join(dice.choices(PIECES, k=dice.randint(1, 8)))) or "x"


def test_no_typed_text_adds_hides_or_changes_another_passage():
    dice = random.Random(1)
    for _ in range(100):
        question, answer = f"Q {' '.join(typed(dice).split())}", typed(dice)
        text = ""
        for pair in (("First", "One."), (question, answer), ("Last", "Two."), (question, answer)):
            text, is_replaced = with_passage(text, *pair)
        first, own, last = ((one.location, one.text.strip()) for one in markdown_sections(text))
        assert (first, own[0], last, is_replaced) == (("First", "One."), question, ("Last", "Two."), True), text


def test_typed_text_stays_text_in_the_test_and_the_prompt(project, provider):
    shop(project)
    dice = random.Random(2)
    pairs = [(f"{' '.join(typed(dice).split())} {n}", typed(dice)) for n in range(5)]
    for pair in (*pairs, ("{{ 7*7 }} ${HOME} fee", "{{ 7*7 }} ${HOME}")):
        correct(project, *pair)
        (turn,) = read_suite(project.root / "agents/a.test.yaml").cases[-1].turns
        rule = turn.get("expect", "rule").plain().partition(": ")[2]
        assert (turn.get("say").plain(), rule.replace("$ {", "${")) == pair
    assert given(project, "{{ 7*7 }} ${HOME} fee")[0] == "{{ 7*7 }} ${HOME}"
