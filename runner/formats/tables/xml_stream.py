"""Reads the XML inside a workbook a piece at a time."""

from collections.abc import Collection, Iterator
from typing import IO
from xml.etree.ElementTree import Element, iterparse

_MAX_DEPTH = 100


def local(name: str) -> str:
    """Without its namespace, which is all that differs in Strict Open XML."""
    return name.rpartition("}")[2]


def elements(source: IO[bytes], *names: str) -> Iterator[tuple[str, Element]]:
    return ((name, element) for name, element, _ in walk(source, names))


def walk(source: IO[bytes], names: Collection[str]) -> Iterator[tuple[str, Element, list[Element]]]:
    """Each outermost element with one of these names, and those around it. It is then let go, so memory stays level.

    Raises ValueError if elements nest too deeply.
    """
    above: list[Element] = []
    wanted: dict[str, str] = {}
    inside = 0
    for event, element in iterparse(source, ("start", "end")):
        if (name := wanted.get(element.tag)) is None:
            name = wanted[element.tag] = local(element.tag) if local(element.tag) in names else ""
        if event == "start":
            above.append(element)
            inside += bool(name)
            if len(above) > _MAX_DEPTH:
                raise ValueError("nested too deeply")
            continue
        above.pop()
        inside -= bool(name)
        if not inside:
            if name:
                yield name, element, above
            if above:
                # The parser runs ahead, but all that came before this element has been removed.
                del above[-1][0]
