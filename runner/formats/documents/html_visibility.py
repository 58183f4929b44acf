"""Takes out of a page what a person cannot see. What a click unfolds, such as an answer or a tab, stays."""

import re

from runner.formats.documents.html_styles import is_hiding
from runner.formats.documents.html_tree import HEADINGS, Element

_NEVER_SHOWN = {
    "script", "style", "template", "noscript", "noframes", "title", "datalist", "rp", "xml", "annotation",
    "annotation-xml", "audio", "video", "desc", "defs", "metadata",
}  # fmt: skip
# The comments of Word and LibreOffice, a formula's second copy, a heading's link to itself, and line numbers.
_NOT_TEXT = {
    "msocomanchor", "msocomtxt", "MsoCommentReference", "comment-indicator", "katex-html", "MathJax_Preview",
    "annotation_style_by_filter", "headerlink", "hash-link", "linenos",
}  # fmt: skip
_FOLDING = re.compile(
    r"accordion|collaps|faq|answer|toggle|expand|spoiler|disclosure|carousel|slide|tabcontent|tabpane"
    r"|(?<![a-z])(?:tabs?|panel?|fold|folded|more|readmore|details)(?![a-z])"
)
_POINTERS = ("aria-controls", "href", "data-target", "data-bs-target", "data-tab", "onclick")


def remove_unseen(root: Element) -> None:
    """Needs the styles to have been applied."""
    pointers = (one.get(name) for one in root.find_all() if one.attributes for name in _POINTERS)
    targets = {word for text in pointers if text and "/" not in text for word in re.findall(r"[\w-]+", text)}
    _remove_within(root, targets, has_visible_title=_has_visible_title(root))


def _is_hidden(element: Element) -> bool:
    if "hidden" in element.attributes and element.css("display") in ("", "none"):
        return True
    return is_hiding(element.style or {}) or (element.tag == "dialog" and "open" not in element.attributes)


def _has_visible_title(element: Element) -> bool:
    return element.tag == "h1" or any(_has_visible_title(one) for one in element.elements() if not _is_hidden(one))


def _remove_within(parent: Element, targets: set[str], *, has_visible_title: bool) -> None:
    kept: list[Element | str] = []
    before = None
    for child in parent.children:
        if isinstance(child, Element):
            if child.tag == "svg" and not child.get("aria-label") and (title := child.find("title")):
                child.attributes["aria-label"] = title.text()
            if child.tag == "script" and child.get("type").startswith("math/tex"):
                # MathJax draws it.
                child.tag = "span"
            if child.tag in ("iframe", "canvas"):
                # What they hold is for browsers that cannot show them.
                child.children = []
            if _is_not_text(child):
                continue
            # Some pages are hidden whole until a script has run.
            is_left_out = _is_hidden(child) and not (
                _unfolds(child, parent, before, targets) or (not has_visible_title and child.find("h1", "main"))
            )
            before = None if is_left_out else child
            if is_left_out and ("hidden" in child.attributes or child.css("display") == "none"):
                continue
            if is_left_out:
                child.clear()
            _remove_within(child, targets, has_visible_title=has_visible_title)
        kept.append(child)
    parent.children = kept


def _is_not_text(element: Element) -> bool:
    if element.tag in _NEVER_SHOWN or element.tag == "comment" or not _NOT_TEXT.isdisjoint(element.classes):
        return True
    if element.css("mso-element") in ("comment-list", "comment"):
        return True
    # Google Docs marks a comment with a link, and puts its text in a box at the end.
    first = element
    for _ in range(2 if element.tag == "div" else 0):
        first = next(iter(first.elements()), first)
    return first.tag == "a" and first.get("href").startswith("#cmnt_ref" if element.tag == "div" else "#cmnt")


def _unfolds(element: Element, parent: Element, before: Element | None, targets: set[str]) -> bool:
    if element.get("hidden") == "until-found" or element.get("role") in ("tabpanel", "region"):
        return True
    if element.get("id") in targets or element.tag in ("dd", "math") or element.find("math"):
        return True
    if element.attributes.keys() & {"aria-labelledby", "x-show", "data-state"} and element.get("role") != "dialog":
        return True
    if _FOLDING.search(element.names):
        return True
    # Something must come before it to be clicked.
    if before is None or element.tag in ("td", "th") or (element.tag == "span" and before.tag != "button"):
        return False
    is_question = before.tag in HEADINGS | {"a", "div", "dt", "b", "strong"} and before.text().endswith(("?", "？"))
    is_control = any(
        one.attributes.keys() & {"onclick", "aria-expanded"} or one.tag == "summary" or _is_plain_button(one, parent)
        for one in (before, *before.elements()[:3])
    )
    is_title = 0 < len(text := before.text()) < 200 and not text.endswith(".")
    is_item_title = is_title and (before.tag, before.names) != (element.tag, element.names)
    return is_question or is_control or bool(is_item_title and _FOLDING.search(f"{parent.names} {before.names}"))


def _is_plain_button(element: Element, parent: Element) -> bool:
    """What follows the button that sends a form is its "Thank you" or its error."""
    return element.tag == "button" and parent.tag != "form" and element.get("type") != "submit"
