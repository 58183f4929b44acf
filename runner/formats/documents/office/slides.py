"""Makes the sections of a presentation of any format."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from runner.core.text import shorten
from runner.formats.documents.content import Content, Part
from runner.formats.documents.office.blocks import Block, Paragraph, Table, distinct, inline_text, located
from runner.formats.documents.office.context import Caveat, ReadContext
from runner.formats.documents.office.reading_order import Shape

_MAX_TITLE = 120

ShapeFilter = Callable[[Iterable[Shape]], list[Shape]]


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


def on_slide(shapes: Iterable[Shape], size: Sequence[float], context: ReadContext | None = None) -> list[Shape]:
    """Those that are at least partly on a slide of this width and height. `context` is told of text that is not."""
    (width, height), kept = size, []
    for shape in shapes:
        box = shape.box
        is_beyond = box.left >= width or box.top >= height or min(box.left + box.width, box.top + box.height) < 0
        if not (width and height and is_beyond):
            kept.append(shape)
        elif context and any(isinstance(block, Paragraph | Table) for block in shape.blocks):
            context.warn(Caveat.OFF_SLIDE)
    return kept
