"""The numbers, letters and bullets that Word draws in front of paragraphs."""

from collections import defaultdict
from typing import NamedTuple
from xml.etree.ElementTree import Element

from runner.formats.documents.office.context import ReadContext
from runner.formats.documents.office.lists import MAX_LEVEL, Level, ListCounter
from runner.formats.documents.office.numerals import system_like
from runner.formats.documents.office.symbols import bullet
from runner.formats.documents.office.xml_tree import children, find, integer, is_on, value
from runner.formats.documents.word.styles import ParagraphStyle, run_settings


class _List(NamedTuple):
    # Lists with the same definition count on from one another.
    counter: ListCounter
    levels: dict[int, Level]
    depth_by_style: dict[str | None, int]
    # The number of each level's first item in this list. It is removed once used.
    restarts: dict[int, int]


class Numbering:
    def __init__(self, root: Element, context: ReadContext) -> None:
        self._context = context
        self._definitions = {integer(one.get("abstractNumId")): one for one in root.findall("w:abstractNum")}
        self._by_style = {value(one, "w:styleLink"): one for one in self._definitions.values()}
        self._instances = {integer(one.get("numId")): one for one in root.findall("w:num")}
        self._counters: defaultdict[Element | None, ListCounter] = defaultdict(ListCounter)
        self._lists: dict[int, _List] = {}

    def label(self, properties: Element | None, style: ParagraphStyle) -> tuple[str, int]:
        """Counts a paragraph, and gives its label and its depth in the list."""
        list_id = integer(value(properties, "w:numPr/w:numId") or style.list_id)
        if not list_id or list_id not in self._instances:
            return "", 0
        if list_id not in self._lists:
            self._lists[list_id] = self._list(self._instances[list_id])
        counter, levels, depth_by_style, restarts = self._lists[list_id]
        tied = next((depth_by_style[one] for one in style.ids if one in depth_by_style), 0)
        depth = min(max(integer(value(properties, "w:numPr/w:ilvl") or style.list_depth, tied), 0), MAX_LEVEL)
        return counter.label(levels, depth, self._context, restarts.pop(depth, None)), depth

    def _list(self, instance: Element) -> _List:
        definition = self._definitions.get(integer(value(instance, "w:abstractNumId"), -1))
        if linked := value(definition, "w:numStyleLink"):
            definition = self._by_style.get(linked, definition)
        elements = {integer(one.get("ilvl")): one for one in children(definition, "w:lvl")[: MAX_LEVEL + 1]}
        restarts = {}
        for override in instance.findall("w:lvlOverride"):
            depth = integer(override.get("ilvl"))
            if (element := override.find("w:lvl")) is not None:
                elements[depth] = element
            if (start := value(override, "w:startOverride")) is not None:
                restarts[depth] = integer(start)
        levels = {depth: _level(element) for depth, element in elements.items()}
        levels |= {depth: levels[depth]._replace(start=start) for depth, start in restarts.items() if depth in levels}
        by_style = {value(element, "w:pStyle"): depth for depth, element in elements.items()}
        return _List(self._counters[definition], levels, by_style, restarts)


def number_system(element: Element | None, default: str) -> str:
    if (found := find(element, "w:numFmt")) is None:
        return default
    return system_like(found.get("format", "1")) if found.get("val") == "custom" else found.get("val", default)


def _level(element: Element) -> Level:
    system, template = number_system(element, "decimal"), value(element, "w:lvlText") or ""
    settings = run_settings(element.find("w:rPr"))
    if system == "bullet":
        template = bullet(template, str(settings.get("font", "")))
    restart = value(element, "w:lvlRestart")
    return Level(
        "" if settings.get("w:vanish") else template,
        system,
        integer(value(element, "w:start")),
        None if restart is None else integer(restart),
        is_on(element.find("w:isLgl")),
    )
