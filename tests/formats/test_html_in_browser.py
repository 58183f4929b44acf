"""Seeded pages, with Chromium saying what a person sees."""

import itertools
import random
import re

import pytest

from runner.formats.documents.html import html_sections
from tests.support.browser import chromium

__all__ = ["chromium"]
pytestmark = pytest.mark.slow

# For each value, the headings that it stands under on the screen.
_HEADINGS_ABOVE = """() => [...document.querySelectorAll("td")].filter(cell => cell.innerText.trim()).map(cell => {
    const box = cell.getBoundingClientRect(), middle = one => one.left + one.width / 2;
    const above = [...document.querySelectorAll("th")].filter(heading => {
        const x = middle(heading.getBoundingClientRect());
        return box.left < x && x < box.right;
    });
    return above.map(heading => `${heading.innerText}: ${cell.innerText.trim()}`);
}).flat()"""
_VISIBLE_WORDS = """() => {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), words = [];
    while (walker.nextNode())
        if (walker.currentNode.parentElement.checkVisibility()) words.push(walker.currentNode.data);
    return words.join(" ").match(/w\\d+/g) || [];
}"""


@pytest.fixture(scope="module")
def tab(chromium):
    return chromium.new_page()


def text_of(html):
    return "\n".join(f"{location}\n{text}" for location, text in html_sections(html)[0])


def test_values_stand_under_the_same_headings(tab):
    for seed in range(40):
        chance, values = random.Random(seed), itertools.count()
        html = "<!doctype html><table><tr>" + "".join(f"<th>h{n}" for n in range(40))
        for _ in range(6):
            html += chance.choice(["<tr>", "<tr>", "</tr><tr>", "<tbody><tr>", "</tr>"])
            for _ in range(chance.randint(1, 4)):
                # Cells that span both ways can overlap, and then the screen has no one answer.
                span = chance.choice(
                    ["", "", " hidden", *([" rowspan=2", " rowspan=0"] if seed % 2 else [" colspan=2"])]
                )
                inside = chance.choice(["", "v{}", "v{}", "<b>v{}", "<div><p>v{}", "v{}</div>"]).format(next(values))
                html += f"<td{span}>{inside}{chance.choice(['', '</td>'])}"
        tab.set_content(html)
        text = text_of(html)
        read = set(re.findall(r"h\d+: v\d+", text))
        assert read == set(tab.evaluate(_HEADINGS_ABOVE)), html


def test_the_same_words_are_shown_however_the_tags_are_left_open(tab):
    tags = ["p", "div", "ul", "li", "span", "section", "dl", "dt", "blockquote"]
    for seed in range(60):
        chance = random.Random(seed)
        forms = ["<{}>", "<{}>", "</{}>", "</{}>", "<{} hidden>"]
        html = "<!doctype html>" + "".join(
            f"{chance.choice(forms).format(chance.choice(tags))} w{n} " for n in range(25)
        )
        tab.set_content(html)
        assert re.findall(r"w\d+", text_of(html)) == tab.evaluate(_VISIBLE_WORDS), html
