"""The numbers and bullets of OpenDocument lists and headings."""

import re
from xml.etree.ElementTree import Element

from runner.formats.documents.office.context import ReadContext
from runner.formats.documents.office.lists import MAX_LEVEL, Level, ListCounter
from runner.formats.documents.office.numerals import system_like
from runner.formats.documents.office.symbols import bullet
from runner.formats.documents.office.xml_tree import integer, is_true
from runner.formats.documents.opendocument.styles import Styles


class Numbering:
    def __init__(self, styles: Styles, context: ReadContext) -> None:
        self._styles, self._context = styles, context
        self._levels: dict[Element | None, dict[int, Level]] = {}
        self._by_id: dict[str | None, ListCounter] = {}
        self._last_by_style: dict[str | None, ListCounter] = {}
        self._headings = ListCounter()

    def counter(self, outermost_list: Element) -> ListCounter:
        """A new one, unless the list goes on from an earlier one."""
        style, counter = outermost_list.get("style-name"), None
        if earlier := outermost_list.get("continue-list") or outermost_list.get("list-id"):
            counter = self._by_id.setdefault(earlier, ListCounter())
        elif is_true(outermost_list.get("continue-numbering")):
            counter = self._last_by_style.get(style)
        counter = self._by_id[outermost_list.get("id")] = self._last_by_style[style] = counter or ListCounter()
        return counter

    def item_label(self, counter: ListCounter, style: str | None, depth: int, number: int | None) -> str:
        if (definition := self._styles.lists.get(style)) is None:
            is_outline = style and self._styles.outline is not None and style == self._styles.outline.get("name")
            return self.heading_label(depth, number) if is_outline else "-"
        return counter.label(self.levels(definition), min(depth, MAX_LEVEL), self._context, number)

    def heading_label(self, depth: int, number: int | None) -> str:
        return self._headings.label(self.levels(self._styles.outline), min(depth, MAX_LEVEL), self._context, number)

    def start(self, style: str | None, depth: int) -> int:
        return self.levels(self._styles.lists.get(style)).get(depth, Level()).start

    def levels(self, definition: Element | None) -> dict[int, Level]:
        if definition not in self._levels:
            elements = {integer(one.get("level"), 1) - 1: one for one in (() if definition is None else definition)}
            counted = {depth for depth, one in elements.items() if one.get("num-format")}
            self._levels[definition] = {depth: self._level(one, depth, counted) for depth, one in elements.items()}
        return self._levels[definition]

    def _level(self, element: Element, depth: int, counted: set[int]) -> Level:
        if element.tag.endswith(("-bullet", "-image")):
            font = self._styles.font(element.find("style:text-properties"))
            return Level(bullet(element.get("bullet-char", "-"), font), "bullet")
        system = system_like(element.get("num-format", ""))
        if is_true(element.get("num-letter-sync")):
            system = system.replace("Alphabetic", "Letter")
        shown = range(max(0, depth + 1 - integer(element.get("display-levels"), 1)), min(depth, MAX_LEVEL) + 1)
        numbers = ".".join(f"%{at + 1}" for at in shown if at in counted)
        template = element.get("num-prefix", "") + numbers + element.get("num-suffix", "")
        if exact := element.get("num-list-format"):
            template = re.sub(r"(%\d+)%", r"\1", exact)
        return Level(template, system, integer(element.get("start-value"), 1), None, is_true(element.get("is-legal")))
