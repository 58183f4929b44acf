"""Keeping up with a site: what is fetched again, what is kept, and who waits for it."""

import json
import threading

import pytest

from runner.knowledge.web import background, documents
from tests.support.crawling import owner, site
from tests.support.provider import fails, says
from tests.support.serving import eventually
from tests.support.website import Reply, page, redirect

__all__ = ["owner", "site"]
PATHS = [f"/articles/{n}" for n in range(4)]


def furnish(site, paths=PATHS, *, sitemap=True):
    site.pages |= {path: page(f"Article {n}", f"The code word is plant{n}x.") for n, path in enumerate(paths)}
    site.pages["/"] = page("Help", "Welcome.", *paths)
    if sitemap:
        site.pages["/sitemap.xml"] = site.sitemap(paths)


@pytest.mark.slow
def test_an_agent_answers_from_300_pages_and_fetches_again_only_the_one_that_changed(owner, site, provider):
    furnish(site, paths := [f"/articles/{n}" for n in range(300)])
    site.pages["/sitemap.xml"] = site.sitemap(dates := dict.fromkeys(paths, "2020-01-01"))
    provider.otherwise = says("The code word is plant217x.")
    events = owner.project.run(owner.writes(include=["/articles/*"]).file, "What is plant217x?", "--events").lines
    assert events[-1]["sources"][0]["source"] == f"{site.origin}/articles/217"
    progress = [(one["done"], one["total"]) for one in events if one.get("unit") == "pages"]
    assert len(progress) > 10 and progress[-1] == (300, 300)
    assert len(site.asked()) == 303 and site.most_at_once <= 4
    owner.waits(0.9)
    assert site.asked() == []
    site.pages |= {
        paths[7]: page("Article 7", "Roses."),
        "/sitemap.xml": site.sitemap(dates | {paths[7]: "2020-02-02"}),
    }
    owner.waits()
    assert site.asked() == ["/", paths[7], "/robots.txt", "/sitemap.xml"] and owner.finds("roses") == [paths[7]]


@pytest.mark.parametrize("sitemap", [True, False])
def test_changes_are_taken_up_and_pages_that_are_gone_are_dropped(owner, site, sitemap):
    furnish(site, [*PATHS, "/soft", "/unlisted"], sitemap=sitemap)
    owner.pages()
    furnish(site, [*PATHS, "/soft", "/new"], sitemap=sitemap)
    site.pages |= {PATHS[0]: page("Edited", "Roses."), PATHS[1]: Reply("", 410), "/soft": page("Page not found")}
    site.pages[PATHS[2]] = Reply("", 500)
    owner.waits()
    assert PATHS[3] in site.asked(304)
    assert owner.pages() == ["/", PATHS[0], PATHS[2], PATHS[3], "/new"] and owner.finds("roses") == [PATHS[0]]
    assert (
        f"SITE{PATHS[2]} could not be fetched (the site answered 500 Internal Server Error), so its earlier"
        in owner.told
    )


OUTAGES = {
    "error": lambda path: Reply("", 503),
    "errors behind a robots.txt": lambda path: path != "/robots.txt" and Reply("", 502),
    "nothing found": lambda path: Reply("", 404),
    "firewall": lambda path: path != "/" and Reply("", 403),
    "maintenance page": lambda path: page("Sorry", "We are down for maintenance."),
    "the same page in any language": lambda path: page("Pian takaisin", head='<meta name="robots" content="noindex">'),
    "redirect to a notice": lambda path: page("Tauko") if path == "/tauko" else redirect("/tauko", 302),
    "empty pages": lambda path: Reply(" "),
}


@pytest.mark.parametrize("outage", OUTAGES)
def test_the_last_good_copy_outlives_an_outage(owner, site, outage):
    furnish(site)
    owner.pages()
    before, site.instead = owner.texts(), OUTAGES[outage]
    owner.waits()
    owner.pages()
    assert owner.texts() == before and "earlier text is used" in owner.told
    site.instead = lambda path: None
    owner.waits()
    assert owner.pages() == sorted(before) and owner.told == ""


@pytest.mark.parametrize(
    "sitemap", ["<urlset></urlset>", "<urlset><url><loc>/articles/0</loc></url><url><lo", Reply("", 404)]
)
def test_pages_outlive_a_broken_sitemap(owner, site, sitemap):
    furnish(site)
    site.pages["/"] = page("Help", "No links here.")
    before = owner.pages()
    site.pages["/sitemap.xml"] = sitemap
    del site.pages[PATHS[3]]
    owner.waits()
    assert owner.pages() == before[:-1]


def test_pages_that_robots_txt_comes_to_forbid_are_dropped(owner, site):
    furnish(site)
    owner.pages()
    site.robots("User-agent: *\nDisallow: /")
    owner.waits()
    assert owner.pages() == [] and "robots.txt forbids" in owner.told


def test_a_page_whose_text_is_the_same_is_not_indexed_again(owner, site, provider):
    site.sends_etags, visits = False, iter(range(99))
    site.pages["/"] = lambda: page("Help", "Welcome.", head=f'<meta name="csrf" content="{next(visits)}">')
    owner.pages()

    stored = "SELECT version FROM documents WHERE source LIKE 'http%'"
    before = owner.rows(stored)
    owner.waits()
    assert "/" in site.asked(200) and owner.rows(stored) == before != []


@pytest.mark.parametrize("key", ["site", "url"])
def test_no_message_waits_for_a_refresh(owner, site, provider, key):
    site.pages["/"] = page("Help", "Ferns like shade.")
    provider.otherwise = says("Yes.")
    owner.writes("/", key=key).pages()
    answered = threading.Event()
    site.pages["/"] = lambda: answered.wait(20) and page("Help", "Ferns like sun.")
    owner.skips(2)
    owner.project.run(owner.file, "What do ferns like?")
    assert "shade" in provider.last.said[-1][1]
    answered.set()
    background.finish(20)
    assert owner.search("ferns") == [("/", "Ferns like sun.")]


@pytest.mark.slow
def test_a_server_answers_while_it_refreshes(owner, site, provider, serve):
    furnish(site)
    provider.otherwise, released = says("Yes."), threading.Event()
    owner.skips(-2)
    owner.pages()
    site.pages[PATHS[0]] = lambda: released.wait(30) and page("Edited", "The code word is plant0x, for roses.")
    server = serve(owner.file)

    def passages():
        server.say("What is plant0x?")
        return provider.last.said[-1][1]

    assert all("plant0x." in text and "roses" not in text for text in (passages(), passages()))
    released.set()
    eventually(lambda: "roses" in passages())


def test_a_single_address_outlives_a_maintenance_page_and_its_links_count_from_where_it_led(owner, site):
    site.pages |= {"/faq": redirect("/help/faq/"), "/help/faq/": page("Ferns", '<a href="form">Ferns form</a>')}
    found = [("/faq", f"[Ferns form]({site.origin}/help/faq/form)")]
    assert owner.writes("/faq", key="url").search("ferns") == found
    site.instead = OUTAGES["maintenance page"]
    owner.waits()
    assert owner.search("ferns") == found and "it showed a maintenance page" in owner.told


def test_a_refresh_that_is_cut_short_is_carried_on_by_the_next_command(owner, site):
    furnish(site, paths := [f"/articles/{n}" for n in range(12)])
    owner.pages()
    site.pages[paths[0]], site.pages[paths[11]] = page("First", "Roses."), page("Last", "Tulips.")
    reached, released = threading.Event(), threading.Event()
    site.instead = lambda path: path == paths[7] and (reached.set() or not released.wait(20))
    owner.skips(2)
    owner.project.run("search", owner.file, "anything")
    assert reached.wait(20)
    background.finish(0)
    assert "Roses." in owner.texts()[paths[0]] and "Tulips." not in owner.texts()[paths[11]]
    released.set()
    owner.waits(0)
    assert paths[0] not in site.asked() and owner.finds("tulips") == [paths[11]]


def test_a_site_that_hangs_holds_up_one_command_only(owner, site):
    furnish(site)
    owner.pages()
    reached, released = threading.Event(), threading.Event()
    site.instead = lambda path: reached.set() or not released.wait(20)
    owner.skips(2)
    owner.project.run("search", owner.file, "anything")
    assert reached.wait(20)
    background.finish(0)
    reached.clear()
    assert len(owner.pages()) == 5 and "had not answered" in owner.told and not reached.is_set()
    released.set()


def test_a_long_first_read_goes_on_behind_the_first_answer(owner, site, monkeypatch):
    furnish(site)
    monkeypatch.setattr(documents, "_FIRST_READ_SECONDS", 0.3)
    released = threading.Event()
    site.instead = lambda path: path == PATHS[3] and not released.wait(20)
    assert "is still being read" in owner.project.run("search", owner.file, "anything").err
    released.set()
    background.finish(20)
    assert owner.pages() == ["/", *PATHS] and owner.told == ""


@pytest.mark.slow
def test_a_command_that_gives_one_answer_refreshes_before_it_ends(owner, site):
    furnish(site)
    owner.skips(-2)
    owner.pages()
    answered = threading.Event()
    site.pages[PATHS[0]] = lambda: answered.wait(30) and page("Edited", "Roses.")
    with owner.project.start("search", owner.file, "roses", "--json") as process:
        assert json.loads(process.stdout.readline()) == []
        answered.set()
        assert (process.stderr.read(), process.wait(30)) == (b"", 0)
    assert owner.texts()[PATHS[0]] == "Roses."


@pytest.mark.parametrize(("cap", "is_embedded"), [(100, True), (3, False)])
def test_embeddings_that_are_made_behind_the_answers_are_counted_and_capped(owner, site, provider, cap, is_embedded):
    def answer(request):
        if "input" not in request.body:
            return says("Hello.")
        data = [{"index": at, "embedding": [1, 0]} for at in range(len(request.body["input"]))]
        # It costs a dollar.
        return fails(200, {"data": data, "usage": {"prompt_tokens": 50_000_000}})

    provider.otherwise, site.pages["/"] = answer, page("Help", "Ferns.")
    owner.project.write(".env", f"OPENAI_BASE_URL={provider.url}\nOPENAI_API_KEY=sk-test-123456\n")
    limits = f"price: {{input: 0, output: 0}}\ncontrols: {{maxMonthlyCostUSD: {cap}}}"
    owner.skips(-2)
    owner.writes(model="'openai:text-embedding-3-small'", more=limits).pages()
    owner.skips(2)
    answered = threading.Event()
    site.pages["/"] = lambda: answered.wait(20) and page("Help", "Roses.")
    owner.project.run(owner.file, "Ferns?")
    answered.set()
    background.finish(20)
    embedded = [request.body["input"] for request in provider.requests if "input" in request.body]
    assert owner.texts() == {"/": "Roses."} and ("Roses." in str(embedded)) == is_embedded
    assert owner.project.run("usage", "--json").json["total"]["costUSD"] == pytest.approx(len(embedded))
