"""Makes the sections of a presentation of any format."""

from collections.abc import Iterable
from typing import NamedTuple

from runner.core.text import shorten
from runner.formats.documents.content import Content, Part
from runner.formats.documents.office.blocks import Block, distinct, inline_text, located
from runner.formats.documents.office.context import ReadContext

_MAX_TITLE = 120


class Slide(NamedTuple):
    # Hidden slides count, as they do in the editor.
    number: int
    title: list[Block]
    body: list[Block]
    notes: list[Block]
    # Footers and what the master draws, which many slides repeat.
    repeated: list[Block]


def slide_content(slides: Iterable[Slide], context: ReadContext, noun: str = "slide") -> Content:
    parts: list[Part] = []
    repeated: list[Block] = []
    for slide in slides:
        title = shorten(inline_text(slide.title), _MAX_TITLE)
        location = f"{noun} {slide.number}: {title}" if title else f"{noun} {slide.number}"
        parts += located(location, [*slide.title, *slide.body])
        parts += located(f"{location} > Speaker notes", slide.notes)
        repeated += slide.repeated
    return Content([*parts, *located(f"{noun.title()} background", distinct(repeated))], context.warning())
