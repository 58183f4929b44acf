"""Reads the XML inside a workbook a piece at a time."""

from collections.abc import Collection, Iterator
from typing import IO
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser

_MAX_DEPTH, _CHUNK = 100, 2**15
_Found = tuple[str, Element, list[Element]]


def local(name: str) -> str:
    """Without its namespace, which is all that differs in Strict Open XML."""
    return name.rpartition("}")[2]


def elements(source: IO[bytes], *names: str) -> Iterator[tuple[str, Element]]:
    return ((name, element) for name, element, _ in walk(source, names))


def walk(source: IO[bytes], names: Collection[str]) -> Iterator[_Found]:
    """Each outermost element with one of these names, and those around it. It is then let go, so memory stays level.

    Raises ValueError if elements nest too deeply.
    """
    # Taking what is finished from the growing tree is several times as fast as an event for each element.
    top = (builder := TreeBuilder()).start("top", {})
    parser = XMLParser(target=builder)
    while chunk := source.read(_CHUNK):
        parser.feed(chunk)
        last, depth = top, 0
        while len(last):
            if (depth := depth + 1) > _MAX_DEPTH:
                raise ValueError("nested too deeply")
            last = last[-1]
        yield from _take([top], names, is_open=True)
    parser.close()
    yield from _take([top], names, is_open=False)


def _take(above: list[Element], names: Collection[str], is_open: bool) -> Iterator[_Found]:
    """The last child of an element that is still open may be so too, and stays."""
    parent = above[-1]
    finished = parent[: -1 if is_open else None]
    del parent[: len(finished)]
    for child in finished:
        if (name := local(child.tag)) in names:
            yield name, child, above
        elif len(child):
            yield from _take([*above, child], names, is_open=False)
    if len(parent) and local(parent[0].tag) not in names:
        yield from _take([*above, parent[0]], names, is_open=True)
