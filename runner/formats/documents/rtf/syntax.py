"""Parses RTF into groups of control words and text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from runner.formats.documents.office.context import Caveat, ReadContext

_TOKEN = re.compile(
    rb"\\(?P<name>[a-zA-Z]{1,32})(?P<number>-?\d{1,10})? ?"
    rb"|(?P<text>(?:[^\\{}]+|\\'[0-9a-fA-F]{2}|\\[\\{}])++)"
    rb"|(?P<brace>[{}])"
    rb"|\\(?P<sign>.)",
    re.DOTALL,
)
_ESCAPE = re.compile(rb"\\'(..)|\\(.)")
_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{(?=\\rtf)")


class Word(NamedTuple):
    name: str
    number: int | None = None


class Binary(NamedTuple):
    data: bytes


class Group:
    def __init__(self) -> None:
        # Text is bytes in the code page of its font, or str where it was given as Unicode.
        self.items: list[Group | Word | Binary | bytes | str] = []
        # It opens with \*, so a reader that does not know it leaves it out.
        self.is_optional = False

    @property
    def name(self) -> str:
        return self.items[0].name if self.items and isinstance(self.items[0], Word) else ""

    def groups(self, name: str | None = None) -> list["Group"]:
        return [one for one in self.items if isinstance(one, Group) and name in (None, one.name)]

    def descendants(self, *names: str) -> Iterator["Group"]:
        """The outermost groups of these names."""
        for group in self.groups():
            yield from [group] if group.name in names else group.descendants(*names)

    def words(self) -> dict[str, int]:
        return {one.name: 1 if one.number is None else one.number for one in self.items if isinstance(one, Word)}

    def text(self, encoding: str = "cp1252") -> str:
        """Its own text, without that of the groups in it."""
        texts = (one for one in self.items if isinstance(one, str | bytes))
        return "".join(one if isinstance(one, str) else one.decode(encoding, "replace") for one in texts)


def parse(data: bytes, context: ReadContext) -> Group:
    if not (start := _START.match(data)):
        raise ValueError("Not RTF.")
    # Each open group, and how many characters follow a \u in it for readers that know no Unicode.
    groups, fallbacks = [root := Group()], [1]
    at, to_skip = start.end(), 0
    while groups and (token := _TOKEN.match(data, at)):
        at, items = token.end(), groups[-1].items
        if text := token["text"]:
            text = _ESCAPE.sub(_unescaped, text.translate(None, b"\r\n"))
            text, to_skip = text[to_skip:], max(0, to_skip - len(text))
            items += [text] if text else []
        elif token["brace"] == b"{":
            context.check_depth(len(groups))
            items.append(group := Group())
            groups.append(group)
            fallbacks.append(fallbacks[-1])
            to_skip = 0
        elif token["brace"]:
            groups.pop()
            fallbacks.pop()
            to_skip = 0
        elif token["sign"] == b"*":
            groups[-1].is_optional |= not items
        else:
            name, number = (token["name"] or token["sign"]).decode("latin-1"), token["number"]
            if name == "bin":
                items.append(Binary(data[at : (at := at + max(0, int(number or 0)))]))
            elif name == "u" and number:
                _add_unit(items, chr(int(number) % 0x10000))
                to_skip = fallbacks[-1]
            elif to_skip and name not in ("par", "cell"):
                to_skip -= 1
            elif name == "uc":
                fallbacks[-1] = max(0, int(number or 1))
            else:
                items.append(Word(name, int(number) if number else None))
                to_skip = 0
    # The file was cut short, or a stray brace ends it early.
    if groups or b"\\par" in data[at:]:
        context.warn(Caveat.PART)
    return root


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return escape[2] or bytes([int(escape[1], 16)])


def _add_unit(items: list[Group | Word | Binary | bytes | str], unit: str) -> None:
    """Adds a UTF-16 code unit. An emoji takes two."""
    last = items[-1] if items else None
    if isinstance(last, str) and "\ud800" <= last < "\udc00" <= unit <= "\udfff":
        items[-1] = (last + unit).encode("utf-16", "surrogatepass").decode("utf-16")
    else:
        items.append(unit)
