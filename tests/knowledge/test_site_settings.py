"""`site`, `include` and `maxPages` in a file: its checks, its collections, and what `diff` says."""

import subprocess

import pytest

from tests.support.crawling import owner, site
from tests.support.teams import sent, team_model
from tests.support.website import page

__all__ = ["owner", "site"]


@pytest.mark.parametrize(
    ("entry", "told"),
    [
        ("url: 'https://a.example', include: '/a/*'", "change 'url' to 'site'"),
        ("path: help, maxPages: 5", "'maxPages' works only with 'site'"),
        ("site: help.shop.example", "Write  site: https://help.shop.example"),
        ("site: help/", "It should look like"),
        ("site: 'https://'", "This is not a web address"),
        ("site: 'https://a.example:port'", "This is not a web address"),
        ("site: 'https://a.example/articles/*'", 'Write  site: https://a.example  and  include: ["/articles/*"]'),
        ("site: 'https://a.example', url: 'https://a.example'", "either"),
        ("site: 'https://a.example', loader: pdf", "'loader' does not work with 'site'"),
        ("site: 'https://a.example', include: ['^/a/.*']", "Only * is special"),
        ("site: 'https://a.example', include: ['!/a/*']", "cannot leave pages out"),
        ("site: 'https://a.example', include: '/a/*, /b/*'", 'include: ["/a/*", "/b/*"]'),
        ("site: 'https://a.example', include: ['https://b.example/*']", "not on https://a.example"),
        ("site: 5", "site"),
    ],
)
def test_mistakes_get_a_hint(project, entry, told):
    outcome = project.run("validate", project.agent(f"rag: {{documents: [{{{entry}}}]}}"))
    assert outcome.code == 2 and told in outcome.err


@pytest.mark.parametrize(
    "entry", ["site: '${HELP}'", "site: 'https://a.example', include: ['*.pdf', '/prices.*', 'https://a.example/a']"]
)
def test_validating_a_good_entry_needs_no_site(project, entry):
    assert project.run("validate", project.agent(f"rag: {{documents: [{{{entry}}}]}}")).code == 0


def test_seats_get_the_parts_of_a_site_that_are_theirs(owner, site, provider):
    site.pages |= {"/": page("Help", "", "/billing/a", "/care/b"), "/care/": page("Care", "", "b")}
    site.pages |= {"/billing/a": page("Ferns", "Ferns cost 4."), "/care/b": page("Ferns", "Ferns like shade.")}
    provider.otherwise = team_model()
    file = owner.project.agent(f"""
        agents: {{a: {{instructions: a}}, b: {{instructions: b}}}}
        rag:
          vectorStore: {{embeddingModel: none}}
          agentAccess: {{a: {{collections: [money]}}, b: {{collections: [care]}}}}
          documents:
            - {{site: "{site.origin}", include: /billing/*, collection: money}}
            - {{site: "{site.origin}/care/"}}
    """)
    assert owner.project.run(file, "Ferns?").code == 0
    assert [("cost 4" in text, "shade" in text) for text in (sent(provider, name)[0] for name in "ab")] == [
        (True, False),
        (False, True),
    ]


def test_agents_that_read_different_parts_of_one_site_keep_their_own_pages(owner, site):
    site.pages |= {"/": page("Help", "", "/a", "/b"), "/a": page("A", "Ferns."), "/b": page("B", "More ferns.")}
    assert [owner.writes(include=path).finds("ferns") for path in ("/a", "/b")] == [["/a"], ["/b"]]
    site.asked()
    assert owner.writes(include="/a").finds("ferns") == ["/a"] and site.asked() == []


def test_diff_says_which_pages_are_read(project):
    def diff(entries):
        project.agent(f"rag: {{documents: [{entries}]}}")
        return " ".join(project.run("diff").out.split())

    project.agent("rag: {documents: [{site: 'https://a.example', include: /articles/*}]}")
    for command in (
        "init -q",
        "add .",
        "-c user.name=A -c user.email=a@a.example -c commit.gpgsign=false commit -qm One",
    ):
        subprocess.run(["git", *command.split()], cwd=project.root, check=True)
    widened = diff("{site: 'https://a.example', maxPages: 900}")
    assert "it read up to 500 pages that fit" in widened and "now reads up to 900 pages." in widened
    assert "rag.documents was" not in widened
    moved = diff("{site: 'https://ann:secret@b.example'}")
    assert (
        all(words in moved for words in ("New website", "Removed website", "can now contact"))
        and "secret@" not in moved
    )
