import json

import pytest

from tests.memory.support import told
from tests.support.provider import calls, says
from tests.support.store import store_bytes

pytestmark = pytest.mark.usefixtures("either_store")

LINES = [
    {"text": "My address is 12 Elm Street.", "at": "2025-01-10T09:00:00Z"},
    {"text": "My cat is called Biscuit.", "at": "2025-02-01T09:00:00Z"},
    {"text": "My new address is 9 Oak Road.", "at": "2025-06-01T09:00:00Z"},
]


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def memory(project):
    path = project.agent("memory: true")
    return lambda verb, *args, user="ann", input=None: project.run(
        "memory", verb, path, "--user", user, *args, input=input
    )


@pytest.mark.parametrize("order", [1, -1])
def test_an_import_is_searched_by_when_things_were_said(project, provider, memory, order):
    assert "Imported 3 of 3" in memory("import", input=as_lines(LINES[::order])).err
    found = memory("search", "-", "--json", "--top", "1", input="my address\nthe cat\n\nzebra\n").lines
    assert [[(hit["text"], hit["at"]) for hit in hits] for hits in found] == [
        [("My new address is 9 Oak Road.", "2025-06-01T09:00:00+00:00")],
        [("My cat is called Biscuit.", "2025-02-01T09:00:00+00:00")],
        [],
        [],
    ]
    assert set(found[0][0]) == {"text", "at", "score"} and memory("search", "cat", "--json", user="bob").json == []
    project.run("agents/a.yaml", "--user", "ann", "What is my cat called?")
    assert "2025-02-01, they said: My cat is called Biscuit." in told(provider.last)


def test_searching_and_importing_again_change_nothing(memory):
    memory("import", input=as_lines(LINES))
    before = memory("list", "--json", "--all").json
    memory("search", "cat")
    assert "Imported 0 of 3" in memory("import", input=as_lines(LINES)).err
    assert memory("list", "--json", "--all").json == before and len(before) == 3
    assert "Elm" not in memory("list").out and "Biscuit" in memory("list").out


def test_looking_creates_no_store(project, memory):
    assert [memory(*words).code for words in (["list"], ["search", "cat"], ["export"], ["forget"])] == [0] * 4
    assert not (project.root / ".agentrun").exists()


@pytest.mark.parametrize(
    "written",
    [
        '\ufeff{"text": "Ferns.", "at": "2025-02-01"}\r\n\r\n',
        '{"Text": "Ferns.", "AT": "1 February 2025"}',
        '{"text": "Ferns.", "at": "Feb 1, 2025"}',
        '{"text": "Ferns.", "at": "2025/02/01 00:00"}',
        '{"text": "Ferns.", "at": "01.02.2025"}',
    ],
)
def test_lines_as_people_save_them(memory, written):
    memory("import", input=written.encode())
    assert memory("list").out.split()[1:] == ["2025-02-01", "active", "user", "Ferns."]


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ("Ferns.", "not one JSON object"),
        ('{"at": "2025-02-01"}', "no 'text'"),
        ('{"text": "Ferns.", "at": "01/02/2025"}', "only one way"),
        ('{"text": "Ferns.", "date": "2025-02-01"}', "write 'at'"),
        ('{"text": "Ferns.", "created_at": "2025-02-01"}', "write 'at'"),
        ('{"text": "Ferns.", "at": "2925-02-01"}', "in the future"),
        ('{"text": "Ferns.", "user": "bob"}', "one person at a time"),
        ('{"text": "Ferns.", "Customer ID": 7}', "one person at a time"),
        (json.dumps({"text": "x" * 20_001}), "20,000"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_imported(memory, bad, words):
    outcome = memory("import", input=as_lines(LINES) + bad)
    assert outcome.code == 2 and "Line 4" in outcome.err and words in outcome.err
    assert memory("list", "--json").json == []


def test_an_export_is_markdown_in_which_text_stays_text(memory):
    memory("import", input=as_lines([*LINES, {"text": "See ![x](http://x.example/a)\n# <b>", "at": "2025-07-01"}]))
    page = memory("export").out
    assert "- Address: 9 Oak Road" in page and "(no longer true): My address is 12 Elm" in page
    assert "See !\\[x](http://x.example/a) # \\<b>" in page


def test_an_export_as_json_can_be_imported(memory):
    memory("import", input=as_lines(LINES))
    memory("import", user="bob", input=memory("export", "--json").out)
    assert memory("list", user="bob").out == memory("list").out


def test_what_was_retired_stays_so_through_an_export(memory):
    rows = [
        {"text": "I drive a Fiat and grow ferns.", "outdated": ["I drive a Fiat"], "user": "ann"},
        {"text": "A fine Fiat.", "source": "agent_inference", "status": "retired"},
    ]
    memory("import", input=as_lines(rows))
    memory("import", user="bob", input=memory("export", "--json").out)
    listed = memory("list", user="bob").out
    assert "ferns" in listed and "Fiat" not in listed


def test_a_backup_that_is_read_back_adds_nothing(project, provider, memory):
    project.run("agents/a.yaml", "--user", "ann", "My cat is called Biscuit.")
    assert (
        "Imported 0 of 2 lines. The rest was there already."
        in memory("import", input=memory("export", "--json").out).err
    )


def test_an_empty_import_says_how_to_give_the_file(memory):
    assert "< notes.jsonl" in memory("import", input="").err


def test_forgetting_leaves_no_copy_in_the_files_and_spares_other_users(project, provider, memory):
    tool = "tools: {pay: {description: Pay., parameters: {to: {type: string}}, returns: ok, askWhen: true}}"
    other = project.agent(f"memory: true\n{tool}", "agents/other.yaml")
    for user, word in (("ann", "Quixotry"), ("bob", "Zugzwang")):
        provider.will(says(f"{word} noted."), calls(("pay", {"to": word})))
        project.run("agents/a.yaml", "--user", user, "--session", "s", f"My cat is called {word}.")
        assert project.run(other, "--user", user, f"Pay {word}.").code == 4
    assert b"Quixotry" in store_bytes(project)
    assert "2 memories, 1 session and 2 runs" in memory("forget").err
    assert b"quixotry" not in store_bytes(project).lower() and b"Zugzwang" in store_bytes(project)
    assert len(project.run("approvals", "list", "--json").json) == 1
    assert "Zugzwang" in memory("list", user="bob").out


def test_forgetting_needs_to_be_told_who(project, memory):
    assert project.run("memory", "forget", "agents/a.yaml").code == 2


def test_one_memory_is_deleted_with_the_answer_that_repeats_it(project, provider, memory):
    provider.will(says("Biscuit is a fine name."))
    for message in ("My cat is called Biscuit.", "The parcel came."):
        project.run("agents/a.yaml", "--user", "ann", message)
    assert memory("forget", "--only", "9").code == 2 and memory("forget", "--only", "1").code == 0
    assert [one["text"] for one in memory("list", "--json").json] == ["The parcel came.", "Hello."]


def test_an_agent_without_memory_says_so(project):
    outcome = project.run("memory", "list", project.agent("name: Plain"))
    assert outcome.code == 2 and "memory: true" in outcome.err


def test_a_question_leads_to_its_answer_and_a_name_to_its_speaker(memory):
    chatter = [f"{name}: Weather remark {number}." for number in range(12) for name in ("Mia", "Tom")]
    said = [
        *chatter,
        "Tom: I adopted a tortoise.",
        "Mia: I adopted a parrot.",
        "Tom: Which locker is yours?",
        "Mia: 4411.",
    ]
    minutes = [*range(0, 10 * (len(said) - 1), 10), 10 * (len(said) - 2) + 1]
    memory(
        "import", input=as_lines({"text": text, "at": 1.7e9 + 60 * at} for text, at in zip(said, minutes, strict=True))
    )
    found = memory(
        "search", "-", "--json", "--top", "2", input="What did Tom adopt?\nWhat did Mia adopt?\nlocker\n"
    ).lines
    assert [hits[0]["text"] for hits in found[:2]] == said[-4:-2]
    assert [hit["text"] for hit in found[2]] == said[-2:]
