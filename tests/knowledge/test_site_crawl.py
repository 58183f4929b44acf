"""Which pages of a site are read, and what its owner is told."""

import gzip
import re
import ssl
from contextlib import closing
from itertools import pairwise

import pytest
import trustme

from runner.knowledge.web.scope import Scope, split_address
from tests.support.crawling import other_site, owner, site
from tests.support.website import Reply, Website, page, redirect

__all__ = ["other_site", "owner", "site"]


def articles(site, number, folder="/articles"):
    paths = [f"{folder}/{n}" for n in range(number)]
    site.pages |= {path: page(f"Article {n}", f"The code word is plant{n}x.") for n, path in enumerate(paths)}
    return paths


def test_the_sitemaps_that_robots_txt_names_are_followed_and_links_are_not(owner, site):
    first, second, third = articles(site, 3)
    site.robots(f"User-agent: *\nSitemap: {site.origin}/maps/all.xml")
    site.pages |= {
        "/": page("Help", "Welcome.", third, "/prices.csv"),
        "/prices.csv": Reply("Plant,Price\nFern,4\n", media_type="text/csv"),
        "/maps/all.xml": site.sitemap(["/maps/1.xml.gz", "/maps/2.txt", "/maps/all.xml"], "sitemapindex"),
        "/maps/1.xml.gz": Reply(gzip.compress(site.sitemap([first]).body.encode()), media_type="application/gzip"),
        "/maps/2.txt": Reply(f"{site.origin}{second}\n", media_type="text/plain"),
    }
    assert owner.pages() == ["/", first, second, "/prices.csv"] and owner.told == ""
    assert owner.finds("plant1x") == [second]
    assert len(asked := site.asked()) == len(set(asked)) == 8


@pytest.mark.parametrize("sitemap", [None, page("Not a sitemap"), Reply("", 500), Reply("<urlset></urlset>")])
def test_without_a_sitemap_links_are_followed_through_pages_that_are_left_out(owner, site, sitemap):
    first, second = articles(site, 2)
    site.pages |= {
        "/": page("Help", "", "/topics", "/logo.png", "/a.pdf"),
        "/topics": page("Topics", "", first, "articles/1"),
    }
    site.pages |= {"/sitemap.xml": sitemap} if sitemap else {}
    assert owner.writes(include=["/articles/*"]).pages() == [first, second] and owner.told == ""
    assert site.asked() == ["/", first, second, "/robots.txt", "/sitemap.xml", "/topics"]


def test_a_site_is_never_left(owner, site, other_site):
    away = other_site.origin
    site.robots(f"Sitemap: {away}/sitemap.xml")
    site.pages |= {
        "/sitemap.xml": site.sitemap([f"{away}/a.xml"], "sitemapindex"),
        "/help": redirect("/help/"),
        "/help/": page(
            "Help", "", f"{away}/a", "/helpers", "/shop", "out", "up", "meta", "%2e%2e/shop", "in", "mailto:a@b"
        ),
        "/help/out": redirect(f"{away}/b", 302),
        "/help/up": redirect("/shop"),
        "/help/meta": page("Moved", head=f'<meta http-equiv="refresh" content="0; url={away}/c">'),
        "/help/in": redirect("/help/new"),
        "/help/new": page("New", "Here.", head=f'<link rel="canonical" href="{away}/d">'),
    }
    assert owner.writes("/help").pages() == ["/help/", "/help/new"]
    assert other_site.asked() == [] and not [path for path in site.asked() if "shop" in path or "helpers" in path]


def test_a_first_address_that_leads_elsewhere_is_named(owner, site, other_site):
    site.instead = lambda path: redirect(f"{other_site.origin}{path}")
    assert owner.pages() == [] and other_site.asked() == []
    assert f"it leads to {other_site.origin}/. If that is the site you mean" in owner.told


@pytest.mark.parametrize(
    ("target", "origin"),
    [
        ("https://shop.example/help", "https://shop.example"),
        ("https://www.shop.example/", "https://www.shop.example"),
        ("http://www.shop.example/", "http://www.shop.example"),
        ("https://help.shop.example/", None),
        ("http://shop.example:8080/", None),
        ("https://shop.example.net/", None),
    ],
)
def test_the_first_address_may_move_to_https_or_www_only(target, origin):
    moved = Scope(split_address("http://shop.example/help"), ()).moved_to(target)
    assert (moved and moved.origin) == origin


def test_a_site_that_has_moved_to_https_is_read_there(owner, site, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    monkeypatch.setenv("SSL_CERT_FILE", str(owner.project.write("authority.pem", authority.cert_pem.bytes())))
    with closing(Website(tls)) as secure:
        site.instead = lambda path: redirect(secure.origin + path)
        secure.robots("User-agent: *\nDisallow: /b")
        secure.pages |= {"/": page("Help", "", "/a", "/b"), "/a": page("A"), "/b": page("B")}
        assert owner.pages() == [f"{secure.origin}/", f"{secure.origin}/a"]
        owner.waits()
        assert len(owner.pages()) == 2 and site.asked() == ["/", "/robots.txt"]


def test_pages_that_all_show_the_same_are_named(owner, site):
    site.pages = dict.fromkeys(paths := articles(site, 6), page("Help centre", "Welcome."))
    site.pages["/sitemap.xml"] = site.sitemap(paths)
    assert len(owner.pages()) == 1 and "6 pages of SITE/ show the same text" in owner.told


def test_robots_txt_and_the_wishes_of_pages_are_honoured(owner, site):
    site.robots(
        "User-agent: other\nDisallow: /\n\nUser-agent: *\nDisallow: /staff\nAllow: /staff/hours\nDisallow: /*.csv$"
    )
    links = ["/staff/pay", "/staff/hours", "/a.csv", "/draft", "/header", "/closed", "/sneak"]
    site.pages |= {path: page(path, "Text.") for path in [*links, "/behind-draft", "/behind-closed", "/paid"]}
    site.pages |= {
        "/": page("Help", '<a rel="nofollow" href="/paid">Paid</a>', *links),
        "/draft": page("Draft", "", "/behind-draft", head='<meta name="ROBOTS" content="noindex, follow">'),
        "/header": Reply(page("Header"), headers={"x-robots-tag": "noindex"}),
        "/closed": page(
            "Closed", "", "/behind-closed", head='<meta name="robots" content="nofollow, max-image-preview:none">'
        ),
        "/sneak": redirect("/staff/other"),
    }
    assert owner.pages() == ["/", "/behind-draft", "/closed", "/staff/hours"]
    assert not {"/staff/pay", "/staff/other", "/a.csv", "/paid", "/behind-closed"} & set(site.asked())
    assert "search: robots.txt forbids 3 pages of SITE: " in owner.told and "(noindex)" in owner.told


@pytest.mark.parametrize(
    ("robots", "told"),
    [
        (Reply("User-agent: agentrun\nDisallow: /"), "its robots.txt forbids it"),
        (Reply("", 503), "503 Service Unavailable when asked for its robots.txt"),
    ],
)
def test_a_site_that_may_not_be_read_is_named_and_tried_again_by_the_next_command(owner, site, robots, told):
    site.pages |= {"/robots.txt": robots, "/": page("Help", "Welcome.")}
    assert owner.pages() == [] and told in owner.told and site.asked() == ["/robots.txt"]
    del site.pages["/robots.txt"]
    assert owner.finds("welcome") == ["/"] and owner.told == ""


def test_requests_keep_to_the_pace_that_a_site_asks_for(owner, site):
    site.robots("User-agent: *\nCrawl-delay: 0.1")
    site.pages["/"] = page("Help", "", *articles(site, 3))
    busy = [Reply("", 429, {"retry-after": "0.4"})]
    site.instead = lambda path: path == "/articles/1" and busy and busy.pop()
    assert len(owner.pages()) == 4 and site.most_at_once == 1
    gaps = [(status, after - before) for (_, status, before), (_, _, after) in pairwise(site.requests)]
    assert (
        all(gap > (0.39 if status == 429 else 0.03) for status, gap in gaps)
        and site.requests[-1][2] - site.requests[0][2] > 0.8
    )


def test_a_site_that_asks_for_a_long_wait_is_left_alone(owner, site):
    site.pages["/"] = page("Help", "", *articles(site, 30))
    site.instead = lambda path: "articles" in path and Reply("", 429, {"retry-after": "7200"})
    assert owner.pages() == ["/"] and "asked to be visited later" in owner.told and len(site.asked()) <= 7


def test_a_page_with_many_addresses_is_read_once(owner, site):
    spellings = [
        "/a#top",
        "/a?utm_source=x&fbclid=1",
        "/a/",
        "/a/index.html",
        "/%61",
        "/a?print=1",
        "/copy",
        "/b?id=1",
        "/b?id=2",
    ]
    site.pages |= {
        "/": page("Help", "", *spellings),
        "/a": page("Ferns", "Shade."),
        "/copy": page("Ferns", "Shade."),
        "/a?print=1": page("Ferns", "Shade. Printed today.", head='<link rel="canonical" href="/a">'),
        "/b?id=1": page("Ivy", "Walls.", head='<link rel="canonical" href="/">'),
        "/b?id=2": page("Oak", "Sun.", head='<link rel="canonical" href="/missing">'),
    }
    assert owner.pages() == ["/", "/a", "/b?id=1", "/b?id=2"]
    assert [path for path in site.asked() if path.startswith(("/a", "/%"))] == ["/a", "/a?print=1"]


def test_endless_pages_neither_run_on_nor_crowd_out_the_rest(owner, site):
    def endless(path):
        if found := re.fullmatch(r"/events\?month=(\d+)", path):
            month = int(found[1])
            return page(f"Month {month}", "", *(f"/events?month={month * 9 + step}" for step in range(9)))
        return path.startswith("/loop") and page(path, "", "again/")

    site.instead = endless
    site.pages["/"] = page("Help", "", "/events?month=1", "/loop/", "/step0")
    site.pages |= {f"/step{n}": page(f"Step {n}", "", f"/step{n + 1}") for n in range(60)}
    assert "/step59" in owner.pages() and len(site.asked()) < 130 and "like a calendar" in owner.told


def test_the_search_for_included_pages_is_bounded(owner, site):
    site.instead = lambda path: path.startswith("/list") and page(path, "", f"/list{int(path[5:]) + 1}")
    site.pages["/"] = page("Help", "", "/list1")
    assert owner.writes(include="/artcles/*", maxPages=5).pages() == [] and len(site.asked()) < 210
    assert "No page of SITE/ fits '/artcles/*' under 'include'. Its pages have addresses such as /list1" in owner.told


@pytest.mark.parametrize(("limit", "is_told"), [(4, True), (9, False)])
def test_max_pages(owner, site, limit, is_told):
    site.pages["/sitemap.xml"] = site.sitemap(paths := articles(site, 9))
    assert owner.writes(maxPages=limit).pages() == paths[:limit] and len(site.asked()) == limit + 3
    assert (f"Only {limit} pages of SITE/ are read, and it has more. Raise 'maxPages'" in owner.told) == is_told


@pytest.mark.parametrize(
    ("pattern", "fits"),
    [
        ("/help/articles/*", "ab"),
        ("articles/*", "ab"),
        ("/help/articles", "ab"),
        ("https://shop.example/help/Articles/", "ab"),
        ("*.pdf", "b"),
        ("/help/café?id=*", "d"),
    ],
)
def test_patterns(pattern, fits):
    paths = {"a": "articles/1", "b": "articles/x/y.pdf", "c": "articles-old/1", "d": "caf%C3%A9?id=3"}
    scope = Scope(split_address("https://shop.example/help"), (pattern,))
    assert "".join(name for name, path in paths.items() if scope.includes(f"https://shop.example/help/{path}")) == fits


def test_pages_that_need_javascript_or_a_login_are_named(owner, site):
    site.pages |= {
        "/": page("Help", "", "/app", "/account", "/members", "/form", "/broken", "/dead"),
        "/app": '<title>Help</title><noscript>Enable JavaScript.</noscript><div id="root"></div>'
        '<script src="a.js"></script>',
        "/account": Reply("", 401),
        "/members": redirect("/login?next=/members", 302),
        "/form": '<h1>Sign in</h1><form><label>Password <input type="password"></label></form>',
        "/broken": Reply("", 500),
    }
    assert owner.pages() == ["/"]
    assert "SITE/app needs JavaScript" in owner.told and "3 pages of SITE need a login" in owner.told
    assert "SITE/broken could not be fetched (the site answered 500" in owner.told and "dead" not in owner.told


LAYOUTS = {
    "nested": '<div class="a"><div class="b">{menu}</div><div class="c">'
    "<div>Shop > {title}</div><div>{body}</div></div>{foot}</div>",
    "flat": "<div>{menu}</div>{body}<div>{foot}</div>",
    "table": '<table><tr><td colspan="2">Frame: the garden shop</td></tr><tr><td>{menu}</td><td>{body}</td></tr>'
    '<tr><td colspan="2">{foot}</td></tr></table>',
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_menus_and_footers_without_names_are_dropped_but_a_sentence_that_pages_share_is_not(owner, site, layout):
    def framed(n, text):
        menu = " ".join(f'<a href="/{at}">Frame {at}</a>' if at != n else f"<b>Frame {at}</b>" for at in range(6))
        body = f"<h1>Plant {n}</h1><p>{text} It needs water, light and patience.</p><p>Returns are free.</p>"
        foot = "<div><p>Frame: call us on 0123.</p><p>Frame: we use cookies.</p></div>"
        return LAYOUTS[layout].format(menu=menu, title=f"Plant {n}", body=body, foot=foot)

    site.pages |= {f"/{n}": framed(n, f"Number {n} is green.") for n in range(6)}
    site.pages["/sitemap.xml"] = site.sitemap(list(site.pages))
    assert len(owner.pages()) == 6
    site.pages["/2"] = framed(2, "It is red now.")
    owner.waits()
    texts = owner.texts()
    assert "red now" in texts["/2"] and all(
        "Frame" not in text and "Returns are free." in text for text in texts.values()
    )


def test_links_in_a_page_are_whole_and_a_password_is_sent_but_not_shown(owner, site):
    site.pages["/"] = page("Help", 'Fill in <a href="forms/refund">this form</a>.')
    owner.file = owner.project.agent(f"rag: {{documents: [{{site: '{site.origin.replace('//', '//ann:secret@')}'}}]}}")
    assert owner.search("form") == [("/", f"Fill in [this form]({site.origin}/forms/refund).")]
    assert site.last_headers["authorization"].startswith("Basic ") and "secret" not in owner.told


def test_the_documents_command_lists_pages_and_shows_one(owner, site):
    site.pages |= {"/": page("Help", "Welcome.", "/account"), "/account": Reply("", 401)}
    listed = owner.project.run("documents", owner.file).out
    assert f"{site.origin}/account" in listed and "needs a login" in listed
    site.pages["/"] = page("Help", "Just edited.")
    assert "Just edited." in owner.project.run("documents", owner.file, site.origin).out
