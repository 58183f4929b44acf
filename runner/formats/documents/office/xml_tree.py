"""Parses Office XML into elements with short names such as "w:p", the same for Strict and ordinary Open XML."""

import re
from collections.abc import Iterator
from functools import lru_cache
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from runner.formats.documents.office.context import ReadContext

_PREFIXES = {
    "wordprocessingml/main": "w",
    "presentationml/main": "p",
    "drawingml/main": "a",
    "drawingml/chart": "c",
    "drawingml/diagram": "dgm",
    "drawingml/wordprocessingDrawing": "wp",
    "officeDocument/math": "m",
    "officeDocument/relationships": "r",
    "markup-compatibility": "mc",
    "urn:schemas-microsoft-com:vml": "v",
    "urn:schemas-microsoft-com:office:office": "o",
    "http://www.w3.org/1998/Math/MathML": "math",
    "urn:org:documentfoundation:names:experimental:office:xmlns:loext:1.0": "loext",
    "urn:openoffice:names:experimental:ooo-ms-interop:xmlns:field:1.0": "field",
}
_OPEN_XML = re.compile(r"^http://(?:schemas\.openxmlformats\.org|purl\.oclc\.org/ooxml)/|/2006")
_OPEN_DOCUMENT = re.compile(r"urn:oasis:names:tc:opendocument:xmlns:([a-z]+)")
# The extensions that are read. For any other, such as ink or emoji, Office saves a plainer copy too.
_EXTENSIONS = {"wps", "wpg", "wpc", "wp14", "w14", "w15", "a14", "v"}


def parse(data: bytes, context: ReadContext) -> Element:
    """Attributes lose their prefix, except "r:". Raises ExpatError."""
    builder, parser = TreeBuilder(), expat.ParserCreate(namespace_separator=" ")
    parents: list[Element] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        context.check_depth(len(parents))
        parents.append(builder.start(_tag(name), {_attribute(key): text for key, text in attributes.items()}))

    def end(name: str) -> None:
        parents.pop()
        if (element := builder.end(_tag(name))).tag == "mc:AlternateContent":
            known = (one for one in element if _EXTENSIONS.issuperset(one.get("Requires", "").split()))
            parents[-1][-1:] = list(next(known, ()))

    def refuse_entity(*_: object) -> None:
        raise expat.ExpatError("Office writes no entities, and they can expand without end.")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, refuse_entity
    parser.Parse(data, True)
    return builder.close()


@lru_cache(4096)
def _tag(name: str) -> str:
    namespace, _, local = name.rpartition(" ")
    if found := _OPEN_DOCUMENT.match(namespace):
        return f"{'draw' if found[1] == 'drawing' else found[1]}:{local}"
    prefix = _PREFIXES.get(_OPEN_XML.sub("", namespace))
    return f"{prefix}:{local}" if prefix else local


@lru_cache(4096)
def _attribute(name: str) -> str:
    return tag if (tag := _tag(name)).startswith("r:") else name.rpartition(" ")[2]


def find(element: Element | None, path: str) -> Element | None:
    """The first child at each step of a path such as "w:pPr/w:numPr"."""
    for tag in path.split("/"):
        if element is None:
            break
        element = element.find(tag)
    return element


def children(element: Element | None, tag: str) -> list[Element]:
    return [] if element is None else element.findall(tag)


def value(element: Element | None, path: str, attribute: str = "val") -> str | None:
    return None if (found := find(element, path)) is None else found.get(attribute)


def all_text(element: Element | None) -> str:
    return "" if element is None else "".join(element.itertext())


def outermost(element: Element, tags: set[str]) -> Iterator[Element]:
    for child in element:
        if child.tag in tags:
            yield child
        else:
            yield from outermost(child, tags)


def integer(text: str | None, default: int = 0) -> int:
    # Google Docs writes some whole numbers as "1.0".
    found = re.match(r"\s*-?\d{1,12}", text or "")
    return int(found[0]) if found else default


def is_true(text: str | None) -> bool:
    return text in ("1", "true", "on")


def is_on(switch: Element | None) -> bool:
    """Whether an element such as <w:strike/> is there and not turned off."""
    return switch is not None and is_true(switch.get("val", "1").lower())
