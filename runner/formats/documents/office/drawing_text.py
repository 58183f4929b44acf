"""Reads DrawingML text, as on slides and in charts and SmartArt."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from runner.formats.documents.office.blocks import Block
from runner.formats.documents.office.equations import omml_text
from runner.formats.documents.office.lists import MAX_LEVEL
from runner.formats.documents.office.numerals import numeral
from runner.formats.documents.office.package import Part
from runner.formats.documents.office.runs import LOWERED, RAISED, Format
from runner.formats.documents.office.story import PAGE_NUMBER, Story
from runner.formats.documents.office.symbols import bullet, is_symbol_font
from runner.formats.documents.office.xml_tree import children, find, integer, is_true, outermost, value

_BULLETS = {"a:buNone", "a:buChar", "a:buAutoNum", "a:buBlip"}
_SCHEME = re.compile(r"(.*?)(ParenBoth|ParenR|Period|Plain|Minus|)")
_PUNCTUATION = {"ParenBoth": "({})", "ParenR": "{})", "Period": "{}.", "Minus": "{}-"}
_SYSTEMS = {
    "arabic": "decimal",
    "arabicDb": "decimalFullWidth",
    "alphaLc": "lowerLetter",
    "alphaUc": "upperLetter",
    "romanLc": "lowerRoman",
    "romanUc": "upperRoman",
    "circleNumDb": "decimalEnclosedCircle",
    "circleNumWdBlack": "decimalEnclosedCircle",
    "circleNumWdWhite": "decimalEnclosedCircle",
    **dict.fromkeys(("ea1Chs", "ea1Cht", "ea1JpnKor"), "chineseCounting"),
}


def text_blocks(body: Element | None, part: Part, inherited: Sequence[Element | None] = ()) -> list[Block]:
    """`inherited` has the list styles of the layout and the master, the nearest first."""
    story = Story(context := part.package.context)
    list_styles = [find(body, "a:lstStyle"), *inherited]
    # For each depth, the numbering of its last paragraph and how many have had it in a row.
    counts: dict[int, tuple[tuple[str, int], int]] = {}
    for paragraph in children(body, "a:p"):
        depth = min(max(integer(value(paragraph, "a:pPr", "lvl")), 0), MAX_LEVEL)
        found = (paragraph.find("a:pPr"), *(find(one, f"a:lvl{depth + 1}pPr") for one in list_styles))
        levels = [one for one in found if one is not None]
        _add_runs(paragraph, [one for level in levels for one in level.findall("a:defRPr")], story, part)
        label = ""
        # An empty paragraph has no number, and does not end the list.
        if story.has_text():
            kind = next((one for level in levels for one in level if one.tag in _BULLETS), Element("a:buNone"))
            scheme = kind.get("type", ""), integer(kind.get("startAt"), 1)
            count = counts[depth][1] + 1 if depth in counts and counts[depth][0] == scheme else 0
            counts = {at: one for at, one in counts.items() if at < depth} | {depth: (scheme, count)}
            if kind.tag == "a:buAutoNum" and (name := _SCHEME.fullmatch(scheme[0])):
                number = numeral(scheme[1] + count, _SYSTEMS.get(name[1], name[1]), context)
                label = _PUNCTUATION.get(name[2], "{}").format(number)
            elif kind.tag != "a:buNone":
                label = bullet(kind.get("char", "-"), _font(levels, "a:buFont"))
        story.end_paragraph(label, depth)
    return story.finish()


def _add_runs(paragraph: Element, defaults: list[Element], story: Story, part: Part) -> None:
    for element in outermost(paragraph, {"a:r", "a:fld", "a:br", "m:oMath"}):
        if element.tag == "a:br":
            story.add("\n")
        elif element.tag == "m:oMath":
            story.add_literal(omml_text(element))
        elif element.get("type") == "slidenum":
            story.add(PAGE_NUMBER)
        else:
            properties = [*element.findall("a:rPr"), *defaults]
            style, symbol_font = _format(properties, part), _font(properties, "a:sym")
            # The font for symbols applies to private-use characters alone.
            for at, text in enumerate(re.split("([\uf000-\uf0ff]+)", element.findtext("a:t") or "")):
                story.add(text, style._replace(font=symbol_font) if at % 2 and is_symbol_font(symbol_font) else style)


def _font(properties: list[Element], tag: str) -> str:
    return next(filter(None, (value(one, tag, "typeface") for one in properties)), "")


def _format(properties: list[Element], part: Part) -> Format:
    settings = {name: text for one in reversed(properties) for name, text in one.attrib.items()}
    shift = integer(settings.get("baseline"))
    return Format(
        is_struck=settings.get("strike", "noStrike") != "noStrike",
        is_bold=is_true(settings.get("b")),
        is_capitals=settings.get("cap") == "all",
        script=RAISED if shift > 0 else LOWERED if shift < 0 else "",
        font=_font(properties, "a:latin"),
        link=part.address(value(properties[0], "a:hlinkClick", "r:id")) if properties else "",
    )
