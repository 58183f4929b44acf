"""An agent that answers from a site on loopback, with a clock that can be put forward."""

import json
import sqlite3
import time
from contextlib import closing

import pytest

from runner.knowledge.web import background
from tests.support.website import Website


@pytest.fixture
def site():
    website = Website()
    yield website
    background.finish(0)
    website.close()


@pytest.fixture
def other_site():
    website = Website()
    yield website
    website.close()


class Owner:
    def __init__(self, project, site, monkeypatch):
        self.project, self.site, self._monkeypatch = project, site, monkeypatch
        self.writes()

    def writes(self, path="", *, key="site", more="", model="none", **settings):
        entry = json.dumps({key: self.site.origin + path} | settings)
        self.file = self.project.agent(
            f"rag: {{documents: [{entry}], vectorStore: {{embeddingModel: {model}}}}}\n{more}"
        )
        return self

    def search(self, query):
        """The passages that a command finds. What it began in the background has ended when this returns."""
        outcome = self.project.run("search", self.file, query, "--json")
        background.finish(60)
        self.told = " ".join(outcome.err.replace(self.site.origin, "SITE").split())
        return [(hit["source"].removeprefix(self.site.origin), hit["text"]) for hit in outcome.json]

    def finds(self, query):
        return sorted({source for source, _ in self.search(query)})

    def pages(self):
        """The path of each page that has passages, after one more search."""
        self.search("anything")
        return sorted(self.texts())

    def texts(self):
        texts = {}
        for source, text in self.rows("SELECT source, text FROM passages ORDER BY id"):
            path = source.removeprefix(self.site.origin)
            texts[path] = f"{texts.get(path, '')}\n{text}".strip()
        return texts

    def rows(self, sql):
        with closing(sqlite3.connect(self.project.root / ".agentrun/store.sqlite")) as store:
            return store.execute(sql).fetchall()

    def waits(self, hours=1.1):
        """Lets the time pass, and has a message set off the refresh."""
        self.skips(hours)
        self.site.asked()
        self.search("anything")

    def skips(self, hours):
        now = time.time
        self._monkeypatch.setattr(time, "time", lambda: now() + hours * 3600)


@pytest.fixture
def owner(project, site, monkeypatch):
    return Owner(project, site, monkeypatch)
