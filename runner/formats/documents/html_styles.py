"""The little of a page's own CSS that changes what it says: what is hidden, added, struck out, raised or numbered."""

import re
from collections import defaultdict
from typing import NamedTuple

from runner.formats.documents.html_generated import MEANINGFUL, generated_text
from runner.formats.documents.html_tree import CELLS, Element

_DECLARATION = re.compile(
    r"(?:^|;)\s*(display|visibility|text-decoration|vertical-align|font-weight|font-family|list-style|white-space"
    r"""|float|mso-element|mso-list|content|background(?:-color|-image)?|opacity)(?:-line|-type)?"""
    r"""\s*:((?:"[^"]*+"|[^;])*+)""",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_PART = re.compile(r"[.#]?(?:[\w-]|\\.)++")
_ATTRIBUTE = re.compile(r"""\[([\w-]++)(?:=["']?([\w-]*+)["']?)?\]""")
_PSEUDO_ELEMENT = re.compile(r"::?(before|after)$")
_STATE = re.compile(r":(?:hover|focus|active|target)")
_SIMPLE = re.compile(rf"(?:{_PART.pattern})++")
_ITEM_MARKER = re.compile(r"(?:ol|ul)?(\.[\w-]+)\s*>\s*li::?before")
_MAX_RULES_PER_NAME = 20
_MAX_SELECTOR = 300


class _Rule(NamedTuple):
    specificity: tuple[int, int, int]
    position: int
    # A tag, .classes and an #id, all of which an element must have.
    names: frozenset[str]
    declarations: dict[str, str]


class _PseudoRule(NamedTuple):
    specificity: tuple[int, int]
    position: int
    # The names that the element must have, then those of its ancestors, from the nearest.
    steps: list[frozenset[str]]
    side: str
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
    if sheet.pseudo_rules:
        _generate(root, sheet.pseudo_rules, [])


def _names_of(element: Element) -> set[str]:
    return {element.tag, f"#{element.get('id')}", *(f".{name}" for name in element.classes)}


def _generate(element: Element, rules: dict[str, list[_PseudoRule]], ancestors: list[set[str]]) -> None:
    """Sets `generated` on it and on all that it holds."""
    names = _names_of(element)
    names |= {form for name, text in element.attributes.items() for form in (f"[{name}=]", f"[{name}={text}]")}
    names |= set() if element.children else {":empty"}
    styles: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for rule in sorted(rule for name in names for rule in rules.get(name, ()) if rule.steps[0] <= names):
        above = reversed(ancestors)
        if all(any(step <= one for one in above) for step in rule.steps[1:]):
            styles[rule.side] |= rule.declarations
    for side, style in styles.items():
        text = generated_text(style.get("content", ""), element)
        if text is not None and not is_hiding(style) and style.get("opacity") != "0":
            element.generated = (element.generated or {}) | {side: text}
    for child in element.elements():
        _generate(child, rules, [*ancestors, names])


def _step(compound: str) -> frozenset[str]:
    names = {f"[{name}={text}]" for name, text in _ATTRIBUTE.findall(compound)} | set(re.findall(":empty", compound))
    return frozenset(names.union(_names_in(re.sub(r"\[.*?\]|:[\w-]+(?:\(.*?\))?", "", compound))))


def _declarations(text: str) -> dict[str, str]:
    found = ((name.lower(), value.replace("!important", "").strip()) for name, value in _DECLARATION.findall(text))
    return {name: value if name == "content" else value.lower() for name, value in found}


def _names_in(selector: str) -> list[str]:
    return [part.replace("\\", "") if part[0] in ".#" else part.lower() for part in _PART.findall(selector)]


class _Stylesheet:
    def __init__(self) -> None:
        self._rules: defaultdict[str, list[_Rule]] = defaultdict(list)
        self.pseudo_rules: defaultdict[str, list[_PseudoRule]] = defaultdict(list)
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
                        self._add_rule(selector.strip(), declarations, heads)

    def _add_rule(self, selector: str, declarations: dict[str, str], conditions: list[str]) -> None:
        if "content" in declarations and (found := _ITEM_MARKER.fullmatch(selector)):
            # Google Docs draws every number and bullet in this way.
            selector, declarations = found[1], {"item-marker": declarations["content"]}
        elif found := _PSEUDO_ELEMENT.search(selector):
            # As on a wide screen.
            is_in_force = not any("max-width" in one or "width<" in one.replace(" ", "") for one in conditions)
            if is_in_force and len(selector) < _MAX_SELECTOR and not _STATE.search(selector):
                self._add_pseudo_rule(selector[: found.start()], found[1], declarations)
            return
        names = _names_in(re.split(r"[\s>+~]", selector)[-1])
        is_simple = not conditions and _SIMPLE.fullmatch(selector)
        shows = declarations.keys() & {"display", "visibility"} and not is_hiding(declarations)
        if shows and not (is_simple and len(names) == 1):
            self._ever_shown.update(name for name in names if name[0] in ".#")
        if is_simple and len(rules := self._rules[names[-1]]) < _MAX_RULES_PER_NAME:
            self._count += 1
            specificity = (selector.count("#"), selector.count("."), selector[0] not in ".#")
            rules.append(_Rule(specificity, self._count, frozenset(names), declarations))

    def _add_pseudo_rule(self, selector: str, side: str, declarations: dict[str, str]) -> None:
        compounds = re.split(r"[\s>+~]+", selector)[::-1]
        if not (steps := [_step(one) for one in compounds])[0]:
            return
        if re.search(r"[:\[+~]", _ATTRIBUTE.sub("", selector).replace(":empty", "")):
            # Which elements it is for is not worked out, so its text counts as a drawing that any of them may show.
            if not MEANINGFUL.search(generated_text(declarations.get("content", ""), Element("")) or ""):
                return
            specificity, declarations = (-1, 0), {"content": '""'}
            steps = steps[:1] if re.search("[+~]", selector) else steps
        elif steps[0] <= CELLS and declarations.get("content") in ('""', "''"):
            # What every cell has is a border or a highlight, not an icon.
            return
        else:
            specificity = selector.count("#"), sum(map(selector.count, ".[:"))
        # A class narrows the search more than a tag does.
        if len(rules := self.pseudo_rules[min(steps[0])]) < _MAX_RULES_PER_NAME:
            self._count += 1
            rules.append(_PseudoRule(specificity, self._count, steps, side, declarations))

    def style_of(self, element: Element) -> dict[str, str]:
        if not self._rules:
            return {}
        names = _names_of(element)
        style: dict[str, str] = {}
        for rule in sorted(rule for name in names for rule in self._rules.get(name, ()) if rule.names <= names):
            style |= rule.declarations
        if is_hiding(style) and names & self._ever_shown:
            style |= {"display": "", "visibility": ""}
        return style
