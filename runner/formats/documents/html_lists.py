"""The numbers that a browser draws in front of list items."""

import re
from dataclasses import dataclass

from runner.formats.documents.html_tree import LISTS, Element
from runner.formats.documents.office.context import ReadContext
from runner.formats.documents.office.numerals import numeral, system_like

_CSS_SYSTEMS = {
    "decimal": "decimal",
    "decimal-leading-zero": "decimalZero",
    "lower-alpha": "lowerAlphabetic",
    "lower-latin": "lowerAlphabetic",
    "upper-alpha": "upperAlphabetic",
    "upper-latin": "upperAlphabetic",
    "lower-roman": "lowerRoman",
    "upper-roman": "upperRoman",
    **dict.fromkeys(("none", "disc", "circle", "square"), "bullet"),
}
_CONTENT = re.compile(r'"([^"]*)"|counter\(\s*([\w-]+)\s*(?:,\s*([\w-]+)\s*)?\)')
_ESCAPE = re.compile(r"\\0*([0-9a-fA-F]{1,5}) ?")
_OWN_LABEL = re.compile(r"\(?\w{1,4}(?:\.\d+)*[.)]|\d+(?:\.\d+)+|[•◦▪]")
_GOOGLE_LIST = re.compile(r"lst-(kix_\w+-(\d))")


@dataclass
class _List:
    element: Element
    number: int
    step: int = 1


class ListMarkers:
    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._open: list[_List] = []
        # Google Docs has a counter for each level of each list.
        self._counters: dict[str, int] = {}

    @property
    def level(self) -> int:
        google = _GOOGLE_LIST.search(self._open[-1].element.get("class")) if self._open else None
        return int(google[2]) + 1 if google else len(self._open)

    def enter(self, element: Element) -> None:
        start, step = element.number("start"), -1 if "reversed" in element.attributes else 1
        if start is None:
            start = 1 if step == 1 else _count_items(element)
        self._open.append(_List(element, start - step, step))

    def leave(self) -> None:
        self._open.pop()

    def next_marker(self, item: Element) -> str:
        if not self._open:
            return "- "
        current, value = self._open[-1], item.number("value")
        current.number = current.number + current.step if value is None else value
        is_bare = "none" in (item.css("list-style") or current.element.css("list-style"))
        if is_bare and not current.element.css("item-marker") and _OWN_LABEL.fullmatch(_first_text(item)):
            # LibreOffice writes each number out.
            return ""
        # Confluence marks a task that is done in this way.
        is_task = "inline-task-list" in current.element.classes
        box = ("☒ " if "checked" in item.classes else "☐ ") if is_task else ""
        return f"{self._marker(item, current) or '-'} {box}"

    def _marker(self, item: Element, current: _List) -> str:
        owner = current.element
        if "counter(" in (content := owner.css("item-marker")):
            return self._drawn(content, current)
        system = _system_of(item) or _system_of(owner) or ("decimal" if owner.tag == "ol" else "bullet")
        # Styles that take an ordered list's numbers away nearly always draw them again.
        if system == "bullet" and owner.tag == "ol" and "none" in (item.css("list-style") or owner.css("list-style")):
            system = "decimal"
        return "" if system == "bullet" else f"{numeral(current.number, system, self._context)}."

    def _drawn(self, content: str, current: _List) -> str:
        parts = _CONTENT.findall(content)[:40]
        own = next((name for _, name, _ in reversed(parts) if name), "")
        if "start" in current.element.attributes or "start" in current.element.classes:
            self._counters[own] = current.number
        else:
            is_continued = _GOOGLE_LIST.search(current.element.get("class"))
            self._counters[own] = self._counters.get(own, 0) + 1 if is_continued else current.number
        texts = (
            numeral(self._counters.get(name, 1), _CSS_SYSTEMS.get(style, "decimal"), self._context)
            if name
            else _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text[:40])
            for text, name, style in parts
        )
        return "".join(texts).strip()


def _system_of(element: Element) -> str:
    named = next((_CSS_SYSTEMS[word] for word in element.css("list-style").split() if word in _CSS_SYSTEMS), "")
    kind = element.get("type") if element.tag != "ul" else ""
    return named or (system_like(kind) if kind in ("1", "a", "A", "i", "I") else "")


def _first_text(element: Element) -> str:
    return next((one.strip() for one in element.walk() if isinstance(one, str) and one.strip()), "")


def _count_items(element: Element) -> int:
    return sum(1 if one.tag == "li" else 0 if one.tag in LISTS else _count_items(one) for one in element.elements())
