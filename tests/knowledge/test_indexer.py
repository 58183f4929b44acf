import asyncio
import gzip
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from runner.core.events import ignore
from runner.knowledge.indexer import Indexer
from runner.knowledge.sources import DocumentSource, files_in
from runner.knowledge.web import background
from runner.search.index import Index
from runner.store.sqlite import SqliteDatabase
from tests.formats.test_documents import pdf
from tests.support.provider import Answer, fails

_watchers = []
sys.addaudithook(lambda event, args: event == "open" and [seen.append(str(args[0])) for seen in _watchers])


@pytest.fixture
def opened(project):
    """Gives the names of the help files that were opened since it was last called."""
    _watchers.append(seen := [])

    def names():
        found = sorted(os.path.basename(path) for path in seen if path.startswith(str(project.root / "help")))
        seen.clear()
        return found

    yield names
    _watchers.clear()


class Desk:
    """A library and its index. A new one on the same folder is what a new process has."""

    def __init__(self, project, *shelves):
        self.index = Index(SqliteDatabase(project.root.parent / "store.db"), "help", None)
        self.library = Indexer(
            shelves or [DocumentSource(str(project.root / "help"), "help")], project.root, self.index, {}
        )

    def refresh(self):
        self.events = []
        asyncio.run(self.library.refresh(self.events.append))
        return [event.data["message"] for event in self.events if event.type == "notice"]

    def find(self, query):
        hits, _ = asyncio.run(self.index.search(query, 10, ignore))
        return sorted(hit.passage.source for hit in hits)


def page(text, **headers):
    return Answer([text.encode()], headers={"content-type": "text/html; charset=utf-8", **headers})


def later(monkeypatch, seconds):
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + seconds)


def test_folders_and_globs(project):
    clutter = [".env", "shop.env", ".git/a.md", "~$a.docx", "a.md~", "a.md.bak", "#a.md#", "Thumbs.db"]
    for name in ["a.md", "b.txt", "deep/er/C.MD", *clutter]:
        project.write(f"help [new]/{name}", "Text.")
    folder = project.root / "help [new]"

    def names(location):
        return [path.relative_to(folder).as_posix() for path in files_in(DocumentSource(str(folder / location), ""))]

    assert names("") == names("**") == ["a.md", "b.txt", "deep/er/C.MD"]
    assert names("*.md") == names("a.md") == ["a.md"]
    assert names("**/*.md") == ["a.md", "deep/er/C.MD"]
    assert names("*/er/*.md") == ["deep/er/C.MD"]
    assert names(".env") == names("missing") == names("missing/*.md") == []


def test_links_stay_inside_the_folder(project):
    project.write("help/a.md", "Ferns.")
    for name, target in {
        "out.md": project.write("private.md", "Wages."),
        "keys.txt": project.write("help/.env", "Wages."),
        "again": project.root / "help",
    }.items():
        (project.root / "help" / name).symlink_to(target)
    desk = Desk(project)
    assert desk.refresh() == [
        "Left out of the search: help/keys.txt, because it is a link to a hidden file.",
        "Left out of the search: help/out.md, because it is a link that leads out of the folder.",
    ]
    assert desk.find("ferns wages") == ["help/a.md"]


def test_only_what_changed_is_read(project, opened):
    paths = [project.write(f"help/{name}.md", "Ferns.") for name in "abc"]
    desk = Desk(project)
    assert desk.refresh() == [] and desk.events == []
    opened()
    desk.refresh()
    Desk(project).refresh()
    assert opened() == []
    paths[0].write_text("Roses now.")
    paths[1].unlink()
    opened()
    desk.refresh()
    assert opened() == ["a.md"]
    assert (desk.find("ferns"), desk.find("roses")) == (["help/c.md"], ["help/a.md"])


def test_files_without_text_are_named_once_by_each_process(project, opened):
    project.write("help/scan.pdf", pdf(""))
    project.write("help/part.pdf", pdf("Ferns.", ""))
    project.write("help/a.wpd", b"old")
    project.write("help/b.dwg", b"old")
    desk = Desk(project)
    part, scan, others = said = desk.refresh()
    assert "help/part.pdf has no text on page 2" in part and "help/scan.pdf has no text" in scan
    assert "help/a.wpd and help/b.dwg" in others
    opened()
    assert desk.refresh() == []
    assert Desk(project).refresh() == said
    assert opened() == []


def test_a_file_that_is_damaged_later_loses_its_text_and_a_lost_folder_is_named(project):
    path = project.write("help/a.pdf", pdf("Ferns."))
    (desk := Desk(project)).refresh()
    path.write_bytes(b"%PDF")
    assert "help/a.pdf is damaged" in desk.refresh()[0]
    assert desk.find("ferns") == []
    path.unlink()
    assert desk.refresh() == ["There are no documents at help."]


def test_collections_and_loaders(project):
    project.write("help/a.md", "Ferns.")
    notes = project.write("help/notes.dat", "Ferns.")
    desk = Desk(project, DocumentSource(str(notes.parent), "all"), DocumentSource(str(notes), "staff", "text"))
    assert desk.refresh() == []
    assert desk.library.sources_in(["staff", "unknown"]) == {"help/notes.dat"}
    assert desk.find("ferns") == sorted(desk.library.sources_in(["all"])) == ["help/a.md", "help/notes.dat"]


def test_calls_from_several_loops_share_the_work(project, opened):
    for number in range(150):
        project.write(f"help/{number}.md", f"Plant{number}.")
    desk, events = Desk(project), []
    opened()

    async def ask():
        await asyncio.gather(*(desk.library.refresh(events.append) for _ in range(5)))
        return len(await desk.index.versions())

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda _: asyncio.run(ask()), range(4))) == [150] * 4
    assert len(opened()) == 150
    assert [event.data for event in events] == [
        {"task": "Reading documents", "done": done, "total": 150, "unit": "files"} for done in (0, 64, 128, 150)
    ]


def test_a_cancelled_refresh_is_finished_by_the_next_caller(project):
    project.write("help/a.md", "Ferns.")
    desk = Desk(project)

    async def ask():
        first, second = (asyncio.create_task(desk.library.refresh(ignore)) for _ in range(2))
        await asyncio.sleep(0)
        first.cancel()
        await second

    asyncio.run(ask())
    assert desk.find("ferns") == ["help/a.md"]


def test_a_page_is_fetched_once_an_hour_and_outlives_its_site(project, provider, monkeypatch):
    shelf = DocumentSource(url := f"{provider.origin}/faq", "web")
    provider.will(fails(302, location="/new"), page("<p>Ferns.", etag='"1"'), Answer([], 304), fails(503))
    provider.will(page("<p>Roses."))

    def refresh_after(seconds):
        later(monkeypatch, seconds)
        Desk(project, shelf).refresh()
        background.finish()
        return Desk(project, shelf).refresh(), len(provider.requests)

    assert refresh_after(0) == refresh_after(3000) == ([], 2)
    assert refresh_after(700) == refresh_after(60) == ([], 3)
    assert provider.last.headers["if-none-match"] == '"1"'
    warning = f"{url} could not be fetched (the site answered 503 Service Unavailable), so its earlier text is used."
    assert refresh_after(3700) == refresh_after(60) == ([warning], 4)
    assert Desk(project, shelf).find("ferns") == [url]
    assert refresh_after(3700) == ([], 5)
    assert (Desk(project, shelf).find("ferns"), Desk(project, shelf).find("roses")) == ([], [url])


def test_a_password_in_an_address_is_sent_and_never_shown(project, provider):
    provider.will(Answer([pdf("Ferns.")], headers={"content-type": "application/octet-stream"}))
    desk = Desk(project, DocumentSource(provider.origin.replace("//", "//ann:secret@") + "/a.pdf", "web"))
    assert desk.refresh() == []
    assert provider.last.headers["authorization"].startswith("Basic ")
    assert desk.find("ferns") == [f"{provider.origin}/a.pdf"]


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda: fails(404), "the site answered 404"),
        (lambda: fails(302, location="/faq"), "redirected more than 5 times"),
        (lambda: Answer([b"<p>Half"], hang_up=True), "broke off"),
        (lambda: Answer([gzip.compress(bytes(51 * 2**20), 1)], headers={"content-encoding": "gzip"}), "limit of 50 MB"),
        (lambda: Answer([b"ID3"], headers={"content-type": "audio/mpeg"}), "not of a kind"),
    ],
)
def test_an_address_that_gives_no_text_is_named(project, provider, make, why):
    provider.otherwise = make()
    (said,) = Desk(project, DocumentSource(f"{provider.origin}/faq", "web")).refresh()
    assert said.startswith(f"Left out of the search: {provider.origin}/faq") and why in said
