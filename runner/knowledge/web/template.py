"""Finds the menus and footers that no tag or name gives away, by their coming back on most of a site's pages."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence

from runner.formats.documents.html_boilerplate import COPYRIGHT, is_main, is_mostly_links
from runner.formats.documents.html_tree import BLOCKS, HEADINGS, Element

_CONTAINERS = {"div", "section", "aside", "header", "footer", "center", "form", "table", "address"}
_PARTS = BLOCKS - {"li", "dt", "dd"} | {"td", "tr"}
_MIN_PAGES, _MIN_SHARE, _CONTENT_SHARE = 3, 0.6, 0.7


def repeated_blocks(roots: Sequence[Element], sample_size: int) -> set[int]:
    """The signatures of the blocks that are on most of `sample_size` pages, of which these are some or all."""
    counts = Counter(one for root in roots for one in set(_signatures(root).values()))
    return {one for one, times in counts.items() if times >= max(_MIN_PAGES, _MIN_SHARE * sample_size)}


def remove_template(root: Element, template: Collection[int]) -> None:
    """Removes those blocks from around the page's own text. Within it, a sentence that many pages share stays."""
    repeated = {element for element, signature in _signatures(root).items() if signature in template}
    own: dict[Element, int] = {}
    if not _measure_own_text(root, repeated, own):
        return
    content, path = root, {root}
    while not is_main(content):
        inner = max(content.elements(), key=lambda one: own[one], default=None)
        if not inner or own[inner] < _CONTENT_SHARE * own[root] or not _may_hold_content(inner):
            break
        path.add(content := inner)
    is_whole_page = len(content.text()) == len(root.text())
    for holder in path - {content}:
        _remove_around(holder, repeated, own, path)
    if is_whole_page and not is_main(content):
        _trim_ends(content, repeated, own)


def _signatures(root: Element) -> dict[Element, int]:
    signatures = {}

    def digest(element: Element) -> bytes:
        parts = (digest(one) if isinstance(one, Element) else _words(one) for one in element.children)
        if not (text := b"".join(parts)) or element.tag not in _PARTS:
            # A menu's entry for the page itself is often not a link, so inline tags make no difference.
            return text
        hashed = hashlib.blake2b(text, digest_size=6).digest()
        signatures[element] = int.from_bytes(hashed)
        return hashed

    digest(root)
    return signatures


def _words(text: str) -> bytes:
    return "".join(text.split()).encode(errors="replace")


def _measure_own_text(element: Element, repeated: set[Element], own: dict[Element, int]) -> int:
    """Counts the letters in each element that are neither repeated nor a link."""
    sizes = [
        _measure_own_text(one, repeated, own) if isinstance(one, Element) else sum(map(str.isalnum, one))
        for one in element.children
    ]
    own[element] = 0 if element in repeated or (element.tag == "a" and element.get("href")) else sum(sizes)
    return own[element]


def _may_hold_content(element: Element) -> bool:
    if element.tag == "table":
        return not element.find("th") and bool(element.find("p", *HEADINGS))
    is_text = element.tag in BLOCKS and element.tag not in _CONTAINERS and not is_main(element)
    return not is_text and any(
        one.tag in BLOCKS or one.tag in ("tr", "td") for one in element.find_all() if one is not element
    )


def _remove_around(holder: Element, repeated: set[Element], own: dict[Element, int], path: set[Element]) -> None:
    # Text that stands beside the page's own heading or paragraphs belongs with them.
    is_text = any(own[one] and one.tag in HEADINGS | {"p"} for one in holder.elements())
    if is_text:
        _trim_ends(holder, repeated, own)
    else:
        holder.children = [
            one for one in holder.children if isinstance(one, str) or one in path or not _is_frame(one, repeated, own)
        ]
    for child in holder.elements():
        if child not in path and child.tag == "table":
            # Emptied, since removing a cell would move the others.
            for cell in child.find_all("td"):
                cell.children = [] if cell in repeated and is_mostly_links(cell) else cell.children
        elif child not in path and child.tag in _CONTAINERS:
            _remove_around(child, repeated, own, path)


def _is_frame(element: Element, repeated: set[Element], own: dict[Element, int]) -> bool:
    if element in repeated:
        return True
    # A menu that differs from one part of the site to another.
    return element.tag in _PARTS and not element.find("h1") and is_mostly_links(element, 0.8) and own[element] < 40


def _trim_ends(holder: Element, repeated: set[Element], own: dict[Element, int]) -> None:
    """For a page whose menu, text and footer stand side by side."""
    places = [at for at, one in enumerate(holder.children) if (own[one] if isinstance(one, Element) else one.strip())]

    def is_frame(at: int, node: Element | str) -> bool:
        if isinstance(node, str) or node not in repeated or (places and places[0] < at < places[-1]):
            return False
        is_box = node.tag in _CONTAINERS and not node.find("th")
        return is_box or is_mostly_links(node) or bool(COPYRIGHT.search(node.text()))

    holder.children = [one for at, one in enumerate(holder.children) if not is_frame(at, one)]
