"""What a page shows by other means than its own text: icons, CSS and frames."""

import json

import pytest

from runner.formats.documents.content import UnreadableDocument
from tests.support.open_xml import paragraphs, read


def comparison(css, cells):
    return f"<style>{css}</style><table class=plans><tr><th>Plan<th>Chat<th>Phone<tr><td>Pro{cells}</table>".encode()


def svg(*drawings):
    return "".join(f"<td><svg aria-hidden=true>{one}</svg>" for one in drawings)


MARKS = '.a::before{content:"✓"}.b:after{content:"\\2717"}'
NAMED = {
    "CSS": (MARKS, "<td class=a><td class=b>"),
    "CSS for screens": (f"@media screen{{{MARKS}}}", "<td><span class=a></span><td class=b>"),
    "CSS by attribute": (
        '.plans [data-on="1"]:before{content:"✓"}.plans td[data-on="0"]:before{content:"✗"}',
        "<td data-on=1><td data-on=0>",
    ),
    "CSS in an icon font": ('.a:before{content:"\\f00c"}.b:before{content:"\\f00d"}', "<td class=a><td class=b>"),
    "classes": ("", "<td><i class='fa-solid fa-circle-check fa-2x'></i><td><i class='bi bi-x-lg'></i>"),
    "glyphs": ("", "<td><i class=fa>&#xf00c;</i><td><i class=fa>&#xf00d;</i>"),
    "ligatures": ("", "<td><span class=material-icons>check_circle</span><td><span class=material-icons>close</span>"),
    "file names": ("", "<td><img src=/i/tick.png><td><img src=/i/cross.svg alt=''>"),
    "sprites": ("", svg("<use href='#icon-check'/>", "<use xlink:href='all.svg#close'/>")),
    "paths": ("", svg("<path d='M4 12l5 5L20 6'/>", "<path d='M5 19L19 5M5 5l14 14'/>")),
    "lines": (
        "",
        svg("<polyline points='21,5 9,18 3,12'/>", "<circle r=9 /><line x1=8 x2=0 y2=8 /><path d='m0 0 8 8'/>"),
    ),
}
UNNAMED = {
    "an unknown font": ('.a:before{content:"\\e901"}', "<span class=a></span>"),
    "an unknown glyph": ("", "<i class=a>&#xe901;</i>"),
    "a variable": (".a:before{content:var(--mark)}", "<span class=a></span>"),
    "a background": (".a{background:url(1.png)}", "<span class=a></span>"),
    "another file's style": ("", "<span class=not-included></span>"),
    "a greyed tick": ("", "<i class='fa fa-check disabled'></i>"),
    "a size": ("", "<i class='fa fa-star fa-2x x1'></i>"),
    "a like name": ("", "<i class='fa fa-x-ray'></i>"),
    "curves": ("", "<svg><path d='M2 2a9 9 0 1 0 4 4z'/></svg>"),
    "an arrowhead": ("", "<svg><path d='M5 8l7 7 7-7'/></svg>"),
    "a plus": ("", "<svg><path d='M12 4v16M4 12h16'/></svg>"),
}


@pytest.mark.parametrize("name", NAMED)
def test_drawn_ticks_and_crosses_are_read(name):
    page = comparison(*NAMED[name])
    assert (paragraphs("a.html", page)[-1], read("a.html", page).warning) == ("Plan: Pro; Chat: ✓; Phone: ✗", "")


@pytest.mark.parametrize("name", UNNAMED)
def test_an_icon_that_cannot_be_named_is_marked_and_the_owner_is_told(name):
    css, icon = UNNAMED[name]
    page = comparison(css, f"<td>{icon}<td>")
    assert paragraphs("a.html", page)[-1] == "Plan: Pro; Chat: [Picture]"
    assert "a.html has table cells that hold only an icon" in read("a.html", page).warning


@pytest.mark.parametrize(
    "css",
    [
        'td::after{content:""}',
        'td:hover::after{content:"Edit"}',
        "@media (max-width:40em){td::before{content:attr(title)}}",
        "td::before{content:attr(title)}@media (min-width:40em){td::before{content:none}}",
        '.other td::before{content:"✓"}',
    ],
)
def test_css_that_shows_nothing_on_a_wide_screen_adds_nothing(css):
    page = comparison(css, "<td title=Chat>4<td title=Phone><span class=c3></span>")
    assert (paragraphs("a.html", page)[-1], read("a.html", page).warning) == ("Plan: Pro; Chat: 4", "")


def test_a_drawn_dash_and_the_marks_of_a_list_are_read():
    page = comparison('.a:after{content:"—"}', "<td><b class=a></b>" + svg("<path d='M4 12h16'/>"))
    assert paragraphs("a.html", page)[-1] == "Plan: Pro; Chat: —; Phone: –"
    page = f"<style>{MARKS}</style><ul><li class=a>Chat<li class=b>Phone</ul>".encode()
    assert paragraphs("a.html", page) == ["- ✓ Chat\n- Phone ✗"]


@pytest.mark.parametrize("name", ["a.html", "a.md", "a.json", "a.eml"])
def test_the_owner_is_told_of_a_frame(name):
    html = "<p>Fees</p>\n\n<iframe src='https://shop.example/fees'>Old browser</iframe>"
    forms = {"a.json": json.dumps([html]), "a.eml": f"Content-Type: text/html\n\n{html}"}
    document = read(name, forms.get(name, html).encode())
    assert document.text == "Fees" and f"{name} has a frame (iframe)" in document.warning


@pytest.mark.parametrize("html", ["<frameset><frame src=b.html>", "<iframe srcdoc=Hi></iframe>", "<embed src=b.pdf>"])
def test_a_page_that_is_only_a_frame_says_so(html):
    with pytest.raises(UnreadableDocument, match="has a frame"):
        read("a.html", html.encode())


@pytest.mark.parametrize(
    "attributes", ["src=https://www.youtube.com/embed/a", "src=t.html width=1 height=1", "src=t.html hidden", ""]
)
def test_a_video_or_a_tracker_is_not_worth_a_warning(attributes):
    assert read("a.html", f"<p>Fees</p><iframe {attributes}></iframe>".encode()).warning == ""
