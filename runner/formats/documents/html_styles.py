"""The little of a page's own CSS that changes what it says: what is hidden, struck out, raised or numbered."""

import re
from collections import defaultdict
from typing import NamedTuple

from runner.formats.documents.html_tree import Element

_DECLARATION = re.compile(
    r"(?:^|;)\s*(display|visibility|text-decoration|vertical-align|font-weight|font-family|list-style|white-space"
    r"""|float|mso-element|mso-list|content)(?:-line|-type)?\s*:((?:"[^"]*+"|[^;])*+)""",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_PART = re.compile(r"[.#]?(?:[\w-]|\\.)++")
_SIMPLE = re.compile(rf"(?:{_PART.pattern})++")
_ITEM_MARKER = re.compile(r"(?:ol|ul)?(\.[\w-]+)\s*>\s*li::?before")
_MAX_RULES_PER_NAME = 20


class _Rule(NamedTuple):
    specificity: tuple[int, int, int]
    position: int
    # A tag, .classes and an #id, all of which an element must have.
    names: frozenset[str]
    declarations: dict[str, str]


def is_hiding(style: dict[str, str]) -> bool:
    return style.get("display") == "none" or style.get("visibility") in ("hidden", "collapse")


def apply_styles(root: Element) -> None:
    """Sets each element's `style`, from its attribute and the simple rules of the page's <style> elements."""
    sheet = _Stylesheet()
    for element in root.find_all("style"):
        if element.get("media").strip().lower() in ("", "all", "screen"):
            sheet.add(element.raw_text())
    for element in root.find_all():
        style = sheet.style_of(element)
        element.style = style | _declarations(element.get("style")) if "style" in element.attributes else style


def _declarations(text: str) -> dict[str, str]:
    found = ((name.lower(), value.replace("!important", "").strip()) for name, value in _DECLARATION.findall(text))
    return {name: value if name == "content" else value.lower() for name, value in found}


def _names_in(selector: str) -> list[str]:
    return [part.replace("\\", "") if part[0] in ".#" else part.lower() for part in _PART.findall(selector)]


class _Stylesheet:
    def __init__(self) -> None:
        self._rules: defaultdict[str, list[_Rule]] = defaultdict(list)
        self._count = 0
        # Classes and ids that some rule shows, on a wide screen, say, or once a script has opened them.
        self._ever_shown: set[str] = set()

    def add(self, css: str) -> None:
        heads: list[str] = []
        for text, brace in re.findall(r"([^{}]*+)([{}]|\Z)", _COMMENT.sub("", css)):
            if brace == "{":
                heads.append(text.rpartition(";")[2].strip())
            elif heads:
                selectors, declarations = heads.pop(), _declarations(text)
                if declarations and not (heads and "print" in heads[0]):
                    for selector in selectors.split(","):
                        self._add_rule(selector.strip(), declarations, is_conditional=bool(heads))

    def _add_rule(self, selector: str, declarations: dict[str, str], *, is_conditional: bool) -> None:
        if "content" in declarations:
            # Google Docs draws every number and bullet in this way.
            if not (found := _ITEM_MARKER.fullmatch(selector)):
                return
            selector, declarations = found[1], {"item-marker": declarations["content"]}
        names = _names_in(re.split(r"[\s>+~]", selector)[-1])
        is_simple = not is_conditional and _SIMPLE.fullmatch(selector)
        shows = declarations.keys() & {"display", "visibility"} and not is_hiding(declarations)
        if shows and not (is_simple and len(names) == 1):
            self._ever_shown.update(name for name in names if name[0] in ".#")
        if is_simple and len(rules := self._rules[names[-1]]) < _MAX_RULES_PER_NAME:
            self._count += 1
            specificity = (selector.count("#"), selector.count("."), selector[0] not in ".#")
            rules.append(_Rule(specificity, self._count, frozenset(names), declarations))

    def style_of(self, element: Element) -> dict[str, str]:
        if not self._rules:
            return {}
        names = {element.tag, f"#{element.get('id')}", *(f".{name}" for name in element.classes)}
        style: dict[str, str] = {}
        for rule in sorted(rule for name in names for rule in self._rules.get(name, ()) if rule.names <= names):
            style |= rule.declarations
        if is_hiding(style) and names & self._ever_shown:
            style |= {"display": "", "visibility": ""}
        return style
