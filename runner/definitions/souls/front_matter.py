"""The settings at the top of a Markdown file, and the text below them."""

import re
from typing import NamedTuple

from runner.core.patterns import lazy_pattern
from runner.definitions.problems import DefinitionError, Problem
from runner.definitions.source import Source, has_content

_BEFORE = re.compile(r"(?:\s|<!--.*?-->)*+", re.DOTALL)
_FENCE = re.compile(r"(?:-{3,}|[—–]-*)[ \t]*")
# Settings may also stand in braces, as JSON does.
_SETTING = lazy_pattern(r"""\s*(?:\{\s*$|(?:\{\s*)?["']?[\w.$-]+["']? ?:)""")


class Markdown(NamedTuple):
    # The front matter alone, at its own line numbers.
    settings: Source | None
    body: str
    body_line: int


def split(source: Source) -> Markdown:
    lines = source.lines
    skipped = _BEFORE.match(source.text)
    opening = source.text.count("\n", 0, skipped.end() if skipped else 0)
    below = range(opening + 1, len(lines))
    closing = next((n for n in below if _FENCE.fullmatch(lines[n]) or lines[n].rstrip() == "..."), None)
    inside = lines[opening + 1 : closing]
    first = next((line for line in inside if has_content(line)), "")
    has_settings = _SETTING.match(first) or any(re.match(r"[a-z]\w*:", line) for line in inside)
    # A line of dashes above prose is a rule, not front matter.
    if not _FENCE.fullmatch(lines[opening].lstrip()) or (not has_settings and any(map(str.strip, inside))):
        return _with_body(None, lines, 0)
    if closing is None:
        message = "These dashes open the settings, and no second line of --- closes them."
        raise DefinitionError([Problem(source.place_of_line(opening + 1), message, "Add --- after the last setting.")])
    return _with_body(Source(source.path, "\n" * (opening + 1) + "\n".join(inside) + "\n"), lines, closing + 1)


def _with_body(settings: Source | None, lines: list[str], start: int) -> Markdown:
    start = next((n for n in range(start, len(lines)) if lines[n].strip()), len(lines))
    return Markdown(settings, "\n".join(lines[start:]).rstrip(), start + 1)
