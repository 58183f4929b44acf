"""HTML and Markdown, read as a browser shows them."""

import base64
import random

import pytest

from runner.formats.documents.content import Picture, RawDocument
from runner.formats.documents.html import read
from runner.formats.documents.reader import read_bytes


def parts(html, source="a.html", loader="html"):
    return [(passage.location, passage.text) for passage in read_bytes(html.encode(), source, loader).passages]


def text(html, source="a.html", loader="html"):
    return "\n".join(text for _, text in parts(html, source, loader)).replace("\n\n", "\n")


TABLES = {
    "merged down": (
        "<tr><th>Zone<th>Size<th>Fee<tr><td rowspan=2>North<td>S<td>4<tr><td>L<td>9",
        ["Zone: North; Size: S; Fee: 4", "Zone: North; Size: L; Fee: 9"],
    ),
    "merged across": ("<tr><th>Zone<th>S<th>L<tr><td>North<td colspan=2>free", ["Zone: North; S: free; L: free"]),
    "missing and empty": (
        "<tr><th>Zone<th>S<th>L<tr><td>North<td>&nbsp;<td>9<tr><td>South<td>3",
        ["Zone: North; L: 9", "Zone: South; S: 3"],
    ),
    "two header rows": (
        "<thead><tr><td rowspan=2>Zone<td colspan=2>Fee<tr><td>S<td>L<tbody><tr><th>North<td>4<td>9",
        ["Zone: North; Fee / S: 4; Fee / L: 9"],
    ),
    "a span ends with its group": (
        "<tr><th>Zone<th>Fee<tbody><tr><td rowspan=0>North<td>4<tr><td>5<tbody><tr><td rowspan=9>South<td>6",
        ["Zone: North; Fee: 4", "Zone: North; Fee: 5", "Zone: South; Fee: 6"],
    ),
    "unclosed tags in cells": ("<tr><th><b>Zone<th>Fee<tr><td><div><p>North<td><font>4", ["Zone: North; Fee: 4"]),
    "foot written first": (
        "<thead><tr><th>Zone<th>Fee<tfoot><tr><td>All<td>4<tbody><tr><td>North<td>4",
        ["Zone: North; Fee: 4", "Zone: All; Fee: 4"],
    ),
    "hidden column": (
        "<tr><th>Zone<th hidden>Cost<th>Fee<tr><td>North<td style='display:none'>1<td>4",
        ["Zone: North; Fee: 4"],
    ),
    "invisible cell": ("<tr><th>Zone<th>S<th>L<tr><td>North<td style=visibility:hidden>1<td>4", ["Zone: North; L: 4"]),
    "bold header": ("<tr><td><b>Zone</b><td><p><strong>Fee</strong><tr><td>North<td>4", ["Zone: North; Fee: 4"]),
    "table in a cell": (
        "<tr><th>Zone<th>Fee<tr><td>North<td><table><tr><td>S<td>4<tr><td>L<td>9</table>",
        ["Zone: North; Fee: (S | 4 / L | 9)"],
    ),
    "icons": (
        "<tr><th>Plan<th>Chat<th>Phone<th>Fax<tr><td>Pro<td><i class='fa fa-check'></i><td><img alt=No>"
        "<td><svg><title>Soon</title></svg>",
        ["Plan: Pro; Chat: ✓; Phone: No; Fax: Soon"],
    ),
}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("loader", ["html", "markdown"])
def test_each_value_of_a_table_stays_under_its_heading(name, loader):
    rows, shown = TABLES[name]
    assert text(f"<table>{rows}</table>", loader=loader).split("\n")[1:] == shown


def test_a_table_that_lays_out_a_page_is_read_as_the_page():
    inner = "<table><caption>Fees</caption><tr><th>Zone<th>Fee<tr><td>North<td>4</table>"
    page = f"<table><tr><td>Shop<tr><td>Side<td><h1>Delivery</h1><p>Two days.{inner}</table>"
    assert parts(page) == [("", "Shop\nSide"), ("Delivery", "Two days.\nFees\n\nZone | Fee\n\nZone: North; Fee: 4")]


@pytest.mark.parametrize(
    ("source", "head", "address"),
    [
        ("a.html", "", "forms/a%20b?x=1&y=2"),
        ("https://shop.example/help/faq", "", "https://shop.example/help/forms/a%20b?x=1&y=2"),
        ("https://shop.example/help/faq", "<base href=/v2/>", "https://shop.example/v2/forms/a%20b?x=1&y=2"),
        ("a.html", "<!-- saved from url=(0021)https://shop.example/ -->", "https://shop.example/forms/a%20b?x=1&y=2"),
    ],
)
def test_a_link_keeps_its_address(source, head, address):
    page = f'{head}Fill in <a href="forms/a b?x=1&amp;y=2">this <b>form</b></a>, <a href="#top">now</a>.'
    assert text(page, source) == f"Fill in [this form]({address}), now."


@pytest.mark.parametrize(
    ("html", "shown"),
    [
        ("<ol start=4><li>a<li value=9><p>b</p><li hidden>x<li>c</ol>", "4. a\n9. b\n10. c"),
        ("<ol reversed type=I><li>a<li>b<ol type=a start=27><li>c</ol></ol>", "II. a\nI. b\n  aa. c"),
        (
            "<style>.r{list-style:lower-roman}</style><ol class=r><li><span>a<li>b<ul><li>c</ul></ol>",
            "i. a\nii. b\n  - c",
        ),
        (
            "10<sup>-3</sup> m<sup>2</sup>, H<sub>2</sub>O, 101<sub>2</sub>, 1<sup>st</sup>",
            "10^-3 m^2, H2O, 101_2, 1st",
        ),
        ("<math><mfrac><mn>1</mn><mn>2</mn></mfrac><mo>+</mo><msup><mi>x</mi><mn>2</mn></msup></math>", "1/2+x^2"),
        (
            "<span class=katex-mathml><math><mi>x</mi><annotation>x</annotation></math></span>"
            "<span class=katex-html>x</span>",
            "x",
        ),
        ("<s><p>old</p></s><span style='text-decoration: line-through'>9</span> 5", "~~old~~\n~~9~~ 5"),
        ("<style>li{list-style:none}</style><ol><li><span style=display:block;float:left>4.</span>a</ol>", "4. a"),
        ("<s><p>9</s> 5", "~~9~~ 5"),
        ("Press <img alt='the gear'> <img alt=a.png><img src=b.png>now", "Press the gear now"),
        ("Name <input value=Ann><input type=hidden value=x> <textarea>Hi</textarea>", "Name Ann Hi"),
        ("<label><input type=checkbox checked>Gift</label><label><input type=radio>Fast</label>", "☒ Gift ☐ Fast"),
        ("<select><option>S<option selected>M</select><select><option>Red<option>Blue</select>", "M Red / Blue"),
        ("Run:<pre>if a:\n    b()</pre>", "Run:\nif a:\n    b()"),
        ("<p>a</p></body></html><p>b<![if x]>c<![endif]>", "a\nbc"),
        ("<font>" * 5000 + "<ol><li>a<li>b</ol>", "1. a\n2. b"),
        ("<div><table><tr><td>" * 500 + "a", "a"),
    ],
    ids=lambda value: value[:30],
)
def test_what_a_browser_draws(html, shown):
    assert text(html) == shown


@pytest.mark.parametrize(
    "html",
    [
        "<p hidden>Secret</p>",
        "<div style='color:red; DISPLAY : none !important'><p>Secret</p></div>",
        "<span style=visibility:hidden>Secret</span>",
        "<style>/* x */ .old, #gone { display: none }</style><p class='a old'>Secret<p id=gone>Secret",
        "<dialog>Secret</dialog><template><p>Secret</template><!-- Secret -->",
        "<div class=faq><p></p></div><input hidden value=Secret><img hidden alt=Secret>",
        "<form><button></button><div hidden>Secret</div></form>",
    ],
)
def test_what_a_person_cannot_see_is_left_out(html):
    assert text(f"<p>Shown</p>{html}") == "Shown"


@pytest.mark.parametrize(
    "html",
    [
        "<details><summary>Ask</summary>Answer</details>",
        "<p><button aria-controls=a>Ask</button></p><div><div id=a hidden>Answer</div></div>",
        "<div role=tabpanel hidden>Answer</div>",
        "<style>.tab-pane{display:none}</style><div class=tab-pane>Answer</div>",
        "<h3>Can I?</h3><div style=display:none>Answer</div>",
        "<div onclick='open(this)'>Ask</div><p hidden>Answer",
        "<div class=faq-item><h3>Ask</h3><div hidden>Answer</div></div>",
        "<p hidden=until-found>Answer",
        "<style>.a{display:none} .open .a{display:block}</style><p class=a>Answer",
        "<style>.a{display:none} @media (min-width:9em){.md\\:b{display:block}}</style><p class='a md:b'>Answer",
        "<style>@media print{.a{display:none}}</style><p class=a>Answer",
        "<div style=display:none><h1>Page</h1>Answer</div>",
    ],
)
def test_what_a_click_unfolds_is_read(html):
    assert "Answer" in text(html)


def test_named_menus_footers_and_banners_go_but_their_namesakes_stay():
    page = """<a href=#main>Skip to content</a><header><a href=/>Frame</a><a href=/a>Frame</a></header>
    <div class=main-menu><a href=/>Frame</a> | <a href=/a>Frame</a></div><div id=cookie-notice>Frame cookies.</div>
    <div class=menu>Soup, 4</div><div class=cookie>Oat cookie <button>Buy</button></div>
    <article><footer>By Ann</footer></article><div class=footer>Pay to account 12</div>"""
    kept = "Soup, 4\nOat cookie\nBuy\nBy Ann"
    assert (text(page, "https://shop.example/"), text(page)) == (kept, f"{kept}\nPay to account 12")


def test_an_article_about_cookie_banners_and_a_table_with_a_footer_are_whole():
    page = """<main><section id=cookie-banner><h2 id=breadcrumbs>Setup</h2>Add a cookie banner.</section></main>
    <table><tr><th class=header>Item<th>Fee<tr><td class=footer>Total<td>9</table>"""
    assert parts(page, "https://shop.example/") == [
        ("Setup", "Add a cookie banner.\n\nItem | Fee\n\nItem: Total; Fee: 9")
    ]


def test_a_page_saved_by_word():
    gap = "<span style='font:7.0pt \"Times New Roman\"'>&nbsp;&nbsp;</span>"
    page = f"""<html><head><!--[if gte mso 9]><xml><o:Author>Ann</o:Author></xml><![endif]--></head><body>
    <p class=MsoTitle>Doses</p><p class=MsoNormal>Take 50 <span style='font-family:Symbol'>m</span>g<span
    style='display:none;mso-hide:all'>or more</span><a class=msocomanchor href="#_msocom_1">[A1]</a>.<o:p></o:p></p>
    <p class=MsoListParagraph><![if !supportLists]><span><span style='mso-list:Ignore'>2.{gap}</span></span
    ><![endif]>Wait
    <p class=MsoListParagraph><span style='font-family:Symbol'>·{gap}</span>Rest
    <div style='mso-element:comment-list'><p>Is that right?</div>"""
    assert parts(page) == [("Doses", "Take 50 µg.\n2. Wait\n- Rest")]


def test_a_page_saved_by_google_docs():
    page = """<style>@import url('https://a.example/x');ol.lst-kix_a-0{list-style-type:none}
    .lst-kix_a-0>li:before{content:"" counter(lst-ctn-kix_a-0,decimal) ". "}
    .c1{vertical-align:super}.c3{font-weight:700}
    .lst-kix_a-1>li:before{content:"" counter(lst-ctn-kix_a-0,decimal) "." counter(lst-ctn-kix_a-1,lower-latin) ") "}
    .c2{text-decoration:line-through}</style><p class="c0 title" id="h.a"><span>Rules</span></p>
    <ol class="lst-kix_a-0 start" start="3"><li><span>10</span><span class="c1">3</span>
    <sup><a href="#cmnt1">[a]</a></sup></ol>
    <ol class="lst-kix_a-1 start" start="1"><li><span class="c2">Old</span></ol><ol class="lst-kix_a-0" start="4">
    <li><a href="https://www.google.com/url?q=https://shop.example/a?b%3D1&amp;sa=D">Form</a></ol>
    <table><thead><tr><td><p><span class="c3">Zone</span><td><p><span class="c3">Fee</span><tbody></tbody>
    <tr><td>North<td>4</table>
    <div><p><a href="#cmnt_ref1" id="cmnt1">[a]</a><span>Check this.</span></p></div>"""
    assert parts(page)[0][0] == "Rules"
    assert (
        text(page) == "3. 10^3\n  3.a) ~~Old~~\n4. [Form](https://shop.example/a?b=1)\nZone | Fee\nZone: North; Fee: 4"
    )


def test_pages_saved_by_notion_and_confluence():
    notion = """<style>body{white-space:pre-wrap}</style><article><header><h1 class="page-title">Launch</h1></header>
    <ul class="to-do-list"><li><div class="checkbox checkbox-on"></div> <span>Book</span></li></ul>
    <ol type="1" class="numbered-list" start="1"><li>One</li></ol>
    <ol type="1" class="numbered-list" start="2"><li>Two</li></ol>
    <ul class="toggle"><li><details><summary>More</summary><p>Inside</p></details></li></ul></article>"""
    assert parts(notion) == [("Launch", "- ☒ Book\n1. One\n2. Two\n- More\n  Inside")]
    confluence = """<div id="main-header"><div id="breadcrumb-section"><ol><li><a href="index.html">Space</a></ol></div>
    <h1>Leave</h1></div><ul class="inline-task-list"><li class="checked">Ask<li>Go</ul>
    <div class="expand-content" style="display:none">Inside</div><div id="footer" role="contentinfo">Generated</div>"""
    assert parts(confluence) == [("Leave", "- ☒ Ask\n- ☐ Go\nInside")]


def test_a_picture_within_the_file_is_offered_to_be_read_but_an_icon_is_not():
    large, small = random.Random(1).randbytes(4000), b"icon"
    page = "".join(f'<img src="data:image/png;base64,{base64.b64encode(one).decode()}">' for one in (large, small))
    found = [
        one for one in read(RawDocument(f"<h1>Map</h1>{page}".encode(), "a.html")).sections if isinstance(one, Picture)
    ]
    assert [(one.location, one.load()) for one in found] == [("Map", large)]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (
            "| Zone | S | L |\n|--|--|--|\n| North | | 9 |\n| a\\|b | 3 |",
            "Zone | S | L\nZone: North; L: 9\nZone: a|b; S: 3",
        ),
        ("| A |\n|--|\n| 1 | 2 |", "| A |\n|--|\n| 1 | 2 |"),
        ("1. a\n   1. b\n   1. c\n1. d\n\n```\n1. e\n1. f\n```", "1. a\n   1. b\n   2. c\n2. d\n```\n1. e\n1. f\n```"),
        ("Use [it][F] or `[f]`.\n\n[f]: /form", "Use [it](https://a.example/form) or `[f]`.\n[f]: /form"),
        ("[A](b.md) <a href=c>C</a>", "[A](https://a.example/help/b.md) [C](https://a.example/help/c)"),
        ("A<span hidden>x</span> <span style='display:none'>y</span>B <i class='not hidden'>C</i>", "A B C"),
        ("<ol start=3><li>a<li>b</ol>\n\n10<sup>-3</sup> 11<sub>2</sub>", "3. a\n4. b\n10^-3 11_2"),
    ],
)
def test_markdown(written, shown):
    assert text(written, "https://a.example/help/a.md", "markdown") == shown
