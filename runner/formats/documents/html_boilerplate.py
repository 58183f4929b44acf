"""Takes a page's menus, footers and cookie banners out of it."""

import re

from runner.formats.documents.html_tree import BLOCKS, HEADINGS, Element

_ROLES = {"navigation", "contentinfo", "search", "menubar"}
# A footer in one of these is part of it: an author, a date, the small print.
_SELF_CONTAINED = {"article", "blockquote", "figure", "section", "li", "details"}
_MENU = re.compile(
    r"nav(?![a-z])|navbar|navigation|menu|breadcrumb|sidebar|pagination|topbar|masthead|(?<!\S)toc(?!\S)"
)
_FOOTER = re.compile(r"(?<!\S)(?:(?:site|page|global|main)[-_]*)?(?:footer|colophon)(?!\S)")
_HEADER = re.compile(r"(?<!\S)(?:(?:site|global)[-_]*)?header(?!\S)")
_COOKIES = re.compile(r"cookie|consent|gdpr|onetrust|didomi|(?<!\S)cc-(?:window|banner)")
_BANNER = re.compile(r"banner|notice|bar(?![a-z])|consent|popup|dialog|modal|overlay|onetrust|window")
_AGREE = re.compile(r"accept|agree|allow|got it|^ok|akzept|zustimm|acept|accett", re.IGNORECASE)
COPYRIGHT = re.compile(r"©|\(c\) ?\d{4}|copyright \d{4}|all rights reserved", re.IGNORECASE)
_MAX_BANNER_CHARACTERS = 1500


def remove_boilerplate(root: Element, *, is_on_web: bool) -> None:
    """In a saved file, such as an invoice, a block that is merely named "footer" may matter, so more is kept."""
    _remove_within(root, is_on_web=is_on_web, is_in_content=False, is_self_contained=False)


def is_main(element: Element) -> bool:
    return element.tag in ("main", "article") or element.get("role") == "main"


def is_mostly_links(element: Element, share: float = 0.7) -> bool:
    links = [one for one in element.find_all("a") if "href" in one.attributes]
    return len(links) > 1 and sum(_letters(link) for link in links) >= share * _letters(element)


def _letters(element: Element) -> int:
    return len(re.sub(r"[\W_]+", "", element.raw_text()))


def _remove_within(parent: Element, *, is_on_web: bool, is_in_content: bool, is_self_contained: bool) -> None:
    def is_boilerplate(element: Element) -> bool:
        if element.tag == "a":
            return element.get("href").startswith("#") and element.text().lower().startswith(("skip to", "skip nav"))
        is_marked = element.tag in ("nav", "search") or element.get("role") in _ROLES
        is_footer = element.tag == "footer" and (not is_self_contained or COPYRIGHT.search(element.text()))
        if is_marked or is_footer:
            # An end tag was left out, and the rest of the page is inside.
            return not element.find("main")
        # A heading's id is made from its words.
        if element.tag in HEADINGS or (element.tag not in BLOCKS and element.tag != "td"):
            return False
        is_around_content = not is_in_content and _is_site_frame(element, is_on_web=is_on_web and element.tag != "td")
        is_named = _is_cookie_banner(element, is_in_content=is_in_content) or _is_menu(element) or is_around_content
        return is_named and not any(is_main(one) or _is_page_title(one) for one in element.find_all())

    for child in filter(is_boilerplate, parent.elements()):
        child.clear()
    for child in parent.elements():
        _remove_within(
            child,
            is_on_web=is_on_web,
            is_in_content=is_in_content or is_main(child),
            is_self_contained=is_self_contained or child.tag in _SELF_CONTAINED,
        )


def _is_page_title(element: Element) -> bool:
    """A site's name is often a heading too, but one that links to the front page."""
    return element.tag == "h1" and not element.find("a")


def _is_menu(element: Element) -> bool:
    # A restaurant has a menu as well, which is not made of links.
    if "breadcrumb" in (names := element.names):
        return len(element.text()) < 300 and not element.find("h2", "h3")
    return bool(_MENU.search(names)) and is_mostly_links(element)


def _is_site_frame(element: Element, *, is_on_web: bool) -> bool:
    if _FOOTER.search(element.names):
        return len(text := element.text()) < 3000 and (is_on_web or bool(COPYRIGHT.search(text)))
    is_header = element.tag == "header" or _HEADER.search(element.names)
    return element.get("role") == "banner" or bool(is_header and is_mostly_links(element, 0.5))


def _is_cookie_banner(element: Element, *, is_in_content: bool) -> bool:
    names = f"{element.names} {element.get('aria-label').lower()}"
    is_named = _COOKIES.search(names)
    if not (is_named or element.get("role") in ("dialog", "alertdialog")):
        return False
    if "cookie" not in (text := element.text().lower()) or len(text) > _MAX_BANNER_CHARACTERS:
        return False
    # A baker's cookies have neither, nor has an article about consent.
    return bool(is_named and not is_in_content and _BANNER.search(names)) or any(
        _AGREE.search(one.text()) for one in element.find_all("button", "a")
    )
