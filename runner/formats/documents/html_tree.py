"""Parses HTML into a tree, ending the elements that a browser would end by itself."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser

HEADINGS = frozenset(f"h{level}" for level in range(1, 7))
CELLS, ROW_GROUPS = frozenset({"td", "th"}), frozenset({"thead", "tbody", "tfoot"})
LISTS = frozenset({"ul", "ol", "menu", "dir"})
BLOCKS = HEADINGS | LISTS | {
    "address", "article", "aside", "blockquote", "center", "dd", "details", "dialog", "div", "dl", "dt", "fieldset",
    "figcaption", "figure", "footer", "form", "header", "hgroup", "hr", "legend", "li", "main", "nav", "p", "pre",
    "search", "section", "summary", "table",
}  # fmt: skip
_VOID = {
    "area", "base", "br", "col", "embed", "frame", "hr", "img", "input", "link", "meta", "param", "source", "track",
    "wbr",
}  # fmt: skip
_TABLE_PARTS = CELLS | ROW_GROUPS | {"tr", "caption", "colgroup"}
# What the search for an open element does not get past.
_SCOPE = CELLS | {"table", "caption", "template", "object"}
_TABLE_SCOPE = frozenset({"table", "template"})
_ITEM_SCOPE = _SCOPE | BLOCKS - {"address", "div", "p"}
_INLINE_SCOPE = _SCOPE | BLOCKS
# Start tag -> the open elements that it ends, and where the search for them stops.
_ENDS: dict[str, tuple[frozenset[str], frozenset[str]]] = {
    "li": (frozenset({"li"}), _ITEM_SCOPE),
    **dict.fromkeys(("dt", "dd"), (frozenset({"dt", "dd"}), _ITEM_SCOPE)),
    **{tag: (frozenset({tag}), _INLINE_SCOPE) for tag in ("a", "button", "option", "optgroup")},
    "table": (frozenset({"table"}), CELLS | {"caption", "template"}),
}
# Such an element may be ended inside a block that it holds, and then the block goes on without it.
_FORMATTING = {"a", "b", "big", "code", "em", "font", "i", "s", "small", "strike", "strong", "tt", "u"}
# Browsers flatten deep nesting too. Tags that were never closed go first, which leaves room for what matters.
_MAX_WRAPPER_DEPTH, _MAX_DEPTH = 80, 120
_WRAPPERS = (_FORMATTING | {"span", "div", "center", "blockquote", "section"}) - {"s", "strike"}


@dataclass(eq=False, slots=True)
class Element:
    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Element | str"] = field(default_factory=list)
    # The few CSS properties that change what is read, once `html_styles` has worked them out.
    style: dict[str, str] | None = None
    # What CSS shows "before" and "after" its children. An empty text is a drawing.
    generated: dict[str, str] | None = None

    def get(self, attribute: str) -> str:
        return self.attributes.get(attribute, "")

    def css(self, name: str) -> str:
        return self.style.get(name, "") if self.style else ""

    @property
    def classes(self) -> list[str]:
        return self.get("class").split()

    @property
    def names(self) -> str:
        """Its id and classes, in lower case."""
        return f"{self.get('id')} {self.get('class')}".lower()

    def clear(self) -> None:
        """Leaves it empty but in its place, so that no cell of a table moves."""
        self.children, self.attributes = [], {name: self.get(name) for name in ("colspan", "rowspan")}
        self.generated = None

    def elements(self) -> list["Element"]:
        return [child for child in self.children if isinstance(child, Element)]

    def walk(self) -> Iterator["Element | str"]:
        """Itself and all that it holds, in the order of the page."""
        waiting: list[Element | str] = [self]
        while waiting:
            yield (node := waiting.pop())
            if isinstance(node, Element):
                waiting += reversed(node.children)

    def find_all(self, *tags: str) -> Iterator["Element"]:
        return (node for node in self.walk() if isinstance(node, Element) and (not tags or node.tag in tags))

    def find(self, *tags: str) -> "Element | None":
        return next(self.find_all(*tags), None)

    def raw_text(self) -> str:
        return "".join(node for node in self.walk() if isinstance(node, str))

    def text(self) -> str:
        return " ".join(" ".join(node for node in self.walk() if isinstance(node, str)).split())

    def number(self, attribute: str) -> int | None:
        found = re.match(r"\s*([-+]?[0-9]{1,9})", self.get(attribute))
        return int(found[1]) if found else None


def parse(html: str) -> tuple[Element, bool]:
    """The page's tree, and whether it was read to its end."""
    builder = _TreeBuilder()
    try:
        # A tag that never ends hides the rest, as in a browser. close() would take quadratic time over it.
        builder.feed(html + "\n")
    except AssertionError:
        return builder.root, False
    return builder.root, not builder.rawdata.strip()


class _TreeBuilder(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.root = Element("body")
        self._open = [self.root]
        self._times_open: Counter[str] = Counter()
        self._flattened: Counter[str] = Counter()

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        # To a browser, Word's <![if !supportLists]> and anything like it is a comment.
        end = self.rawdata.find(">", i)
        return end + 1 if end >= 0 else -1

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("html", "head", "body"):
            return
        if tag in _TABLE_PARTS and not self._end_table_part(tag):
            tag, attrs = "br", []
        if tag in _ENDS:
            self._end(*_ENDS[tag])
        if tag in BLOCKS:
            self._end(frozenset({"p"}), _SCOPE | {"button"})
        if tag in HEADINGS and self._open[-1].tag in HEADINGS:
            self._pop_to(len(self._open) - 1)
        element = Element(tag, {name: value or "" for name, value in reversed(attrs)})
        # A form that is opened between the rows of a table holds nothing.
        is_empty = tag in _VOID or (tag == "form" and self._is_between_cells())
        self._append(element)
        is_wrapper = tag in _WRAPPERS and not element.attributes.keys() & {"hidden", "style", "href"}
        if is_empty:
            return
        if len(self._open) < (_MAX_WRAPPER_DEPTH if is_wrapper else _MAX_DEPTH) or tag in ("script", "style"):
            self._open.append(element)
            self._times_open[tag] += 1
        else:
            self._flattened[tag] += 1

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)
        if tag not in _VOID:
            self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        if self._flattened[tag]:
            self._flattened[tag] -= 1
            has_ended = False
        elif tag in _TABLE_PARTS or tag == "table":
            has_ended = self._end(frozenset({tag}), _TABLE_SCOPE)
        elif tag in BLOCKS or tag in ("template", "noscript", "svg", "button", "select", "iframe", "object", "title"):
            scope = _SCOPE | LISTS if tag == "li" else frozenset() if tag == "template" else _SCOPE
            has_ended = self._end(HEADINGS if tag in HEADINGS else frozenset({tag}), scope)
        else:
            has_ended = self._end(frozenset({tag}), _INLINE_SCOPE) or self._end_formatting(tag)
        if not has_ended and (tag in ("p", "br") or (tag in _TABLE_PARTS and not self._times_open["table"])):
            self._append(Element("br"))

    def handle_data(self, data: str) -> None:
        self._append(data)

    def _is_between_cells(self) -> bool:
        return (tag := self._open[-1].tag) in ROW_GROUPS or tag in ("table", "tr")

    def _append(self, node: Element | str) -> None:
        self._open[-1].children.append(node)

    def _find(self, tags: frozenset[str], scope: frozenset[str]) -> int:
        """The place of the innermost open element of these, or 0."""
        if any(self._times_open[tag] for tag in tags):
            for at in range(len(self._open) - 1, 0, -1):
                if (tag := self._open[at].tag) in tags:
                    return at
                if tag in scope:
                    break
        return 0

    def _end(self, tags: frozenset[str], scope: frozenset[str]) -> bool:
        if at := self._find(tags, scope):
            self._pop_to(at)
        return bool(at)

    def _pop_to(self, length: int) -> None:
        while len(self._open) > length:
            self._times_open[self._open.pop().tag] -= 1
        if length < _MAX_WRAPPER_DEPTH:
            self._flattened.clear()

    def _end_table_part(self, tag: str) -> bool:
        """Goes back to what may hold this part, and adds a row for a cell without one. False outside a table."""
        holders = {"table"} | (ROW_GROUPS if tag == "tr" else ROW_GROUPS | {"tr"} if tag in CELLS else set())
        if not (at := self._find(frozenset(holders), _TABLE_SCOPE)):
            return False
        self._pop_to(at + 1)
        if tag in CELLS and self._open[at].tag != "tr":
            self.handle_starttag("tr", [])
        return True

    def _end_formatting(self, tag: str) -> bool:
        """For <s><p>old</s>new: the open blocks leave the element, and what they hold so far gets a copy of it."""
        if tag not in _FORMATTING or not (at := self._find(frozenset({tag}), _SCOPE)):
            return False
        ended, *inside = self._open[at:]
        for holder, held in zip(self._open[at:], inside, strict=False):
            if held.tag in BLOCKS:
                holder.children.pop()
        self._pop_to(at)
        for block in (one for one in inside if one.tag in BLOCKS):
            # A copy around a copy would add nothing but depth.
            if not any(one.tag == tag for one in block.elements()[:1]):
                block.children = [Element(tag, ended.attributes, block.children)]
            self._append(block)
            self._open.append(block)
            self._times_open[block.tag] += 1
        return True
