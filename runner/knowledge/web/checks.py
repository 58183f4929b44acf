"""The load-time checks of `site`, `include` and `maxPages`."""

import re
from collections.abc import Iterator

from runner.definitions.problems import Problem
from runner.definitions.setting import Setting
from runner.knowledge.web.download import without_password
from runner.knowledge.web.scope import Scope, split_address

_HOST = re.compile(r"[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}(?::\d+)?(?:/\S*)?", re.IGNORECASE)
_FILE = re.compile(r"[^/]*\.(?:md|html?|txt|pdf|docx?|xlsx?|csv|zip)", re.IGNORECASE)
_REGULAR_EXPRESSION = re.compile(r"^\^|\$$|\.[*+]|\\[dw]")


def site_problems(entry: Setting) -> Iterator[Problem]:
    if not (site := entry.entries.get("site")):
        is_address = "url" in entry.entries
        hint = (
            "To read the whole site, change 'url' to 'site'."
            if is_address
            else "To choose files, write  path: help/*.pdf"
        )
        for key in sorted(entry.entries.keys() & {"include", "maxPages"}):
            yield Problem(entry.entries[key].key_place, f"'{key}' works only with 'site'.", hint)
        return
    if loader := entry.entries.get("loader"):
        hint = "A site says what kind each of its pages is. Remove this line."
        yield Problem(loader.key_place, "'loader' does not work with 'site'.", hint)
    if site.unresolved:
        return
    written = site.value.strip()
    if " " in written or not (start := split_address(written)):
        is_host = _HOST.fullmatch(written) and not _FILE.fullmatch(written)
        hint = f"Write  site: https://{written}" if is_host else "It should look like  https://help.shop.example"
        yield Problem(site.place, "This is not a web address.", hint)
    elif "*" in without_password(written):
        origin = f"{start.scheme}://{start.netloc}".replace("%2a.", "").replace("*.", "")
        patterns = f'  and  include: ["{start.path}"]' if "*" in start.path else ""
        yield Problem(site.place, "'site' is one address, with no * in it.", f"Write  site: {origin}{patterns}")
    elif include := entry.entries.get("include"):
        for pattern in include.value if isinstance(include.value, list) else [include]:
            yield from () if pattern.unresolved else _pattern_problems(pattern, Scope(start, ()))


def _pattern_problems(pattern: Setting, scope: Scope) -> Iterator[Problem]:
    text, example = pattern.value.strip(), 'A pattern is the end of an address, with * for anything:  "/articles/*"'
    if not text:
        yield Problem(pattern.place, "This pattern is empty.", example)
    elif text.startswith("!"):
        yield Problem(pattern.place, "'include' cannot leave pages out.", "List the parts of the site that you want.")
    elif _REGULAR_EXPRESSION.search(text.removesuffix(".*") if "/.*" not in text else text):
        yield Problem(pattern.place, "Only * is special in a pattern.", example)
    elif several := re.search(r",\s*/", text) and ", ".join(f'"{one.strip()}"' for one in text.split(",")):
        yield Problem(pattern.place, "This is one pattern, with a comma in it.", f"Write  include: [{several}]")
    elif "://" in text and not scope.on_host(text):
        hint = "Give the other site an entry of its own under 'documents'."
        yield Problem(pattern.place, f"This is not on {scope.origin}, and a site is never left.", hint)
