"""Writes Word's equations (OMML) and OpenDocument's (MathML) on one line, such as x=(-b±√(b^2-4ac))/(2a)."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element

from runner.formats.documents.office.symbols import from_hex
from runner.formats.documents.office.xml_tree import all_text, children, find, is_on, value

_ATOM = re.compile(r"\d+(?:[.,]\d+)?|.|[^\W\d_]+|\([^()]*\)")
_PRODUCT = re.compile(r"[^\W\d_]{2}")
# Stands beside a fraction or a power until its neighbour is known: 1 and a half is not 11/2.
_GAP = "\x03"
_NEEDED_GAP = re.compile(r"(?<=[\w)])\x03+(?=[\w(√])")


def _grouped(text: str) -> str:
    text = text.strip(f" {_GAP}")
    return text if _ATOM.fullmatch(text) and not _PRODUCT.fullmatch(text) else f"({text})"


def fraction(above: str, below: str) -> str:
    return f"{_GAP}{_grouped(above)}/{_grouped(below)}{_GAP}"


def root(body: str, degree: str) -> str:
    sign = {"": "√", "2": "√", "3": "∛", "4": "∜"}.get(degree.strip())
    return f"{sign}{_grouped(body)}{_GAP}" if sign else f"({body})^(1/{_grouped(degree)}){_GAP}"


def scripts(base: str, below: str, above: str) -> str:
    is_compound = re.search(r"[-+−/=^]", base) and not (base.startswith(("(", "[", "|")) and base[-1] in ")]|")
    marks = "".join(mark + _grouped(text) for mark, text in (("_", below), ("^", above)) if text.strip())
    return f"{_grouped(base) if is_compound else base.rstrip(_GAP)}{marks}{_GAP}"


def spaced(text: str) -> str:
    return _NEEDED_GAP.sub(" ", text).replace(_GAP, "")


def _matrix(rows: Iterable[Iterable[str]]) -> str:
    return "; ".join(", ".join(row) for row in rows)


def omml_text(equation: Element) -> str:
    return spaced(_omml(equation))


def _omml(element: Element | None) -> str:
    if element is None or element.tag.endswith("Pr") or element.tag in ("w:del", "w:moveFrom"):
        return ""
    properties = element.find(f"{element.tag}Pr")

    def part(name: str) -> str:
        return _omml(element.find(f"m:{name}"))

    def sign(name: str, default: str) -> str:
        return default if (found := value(properties, f"m:{name}")) is None else found

    if find(properties, "m:ctrlPr/w:del") is not None:
        return "".join(map(_omml, element))
    match element.tag:
        case "m:t" | "w:t":
            return element.text or ""
        case "w:sym":
            return from_hex(element.get("char", ""))
        case "m:f":
            is_stack = sign("type", "") == "noBar"
            return f"{part('num')}; {part('den')}" if is_stack else fraction(part("num"), part("den"))
        case "m:rad":
            return root(part("e"), part("deg"))
        case "m:sSup" | "m:sSub" | "m:sSubSup":
            return scripts(part("e"), part("sub"), part("sup"))
        case "m:sPre":
            return scripts("", part("sub"), part("sup")) + part("e")
        case "m:limLow":
            return scripts(part("e"), part("lim"), "")
        case "m:limUpp":
            return scripts(part("e"), "", part("lim"))
        case "m:nary":
            return f"{scripts(sign('chr', '∫'), part('sub'), part('sup'))} {part('e')}"
        case "m:d":
            inside = sign("sepChr", "|").join(map(_omml, children(element, "m:e")))
            return sign("begChr", "(") + inside + sign("endChr", ")")
        case "m:func":
            return part("fName") + (body if (body := part("e")).startswith("(") else f"({body})")
        case "m:acc":
            return _grouped(part("e")) + sign("chr", "\u0302")
        case "m:bar":
            return _grouped(part("e")) + ("\u0305" if sign("pos", "bot") == "top" else "\u0332")
        case "m:m":
            return _matrix(map(_omml, children(row, "m:e")) for row in children(element, "m:mr"))
        case "m:eqArr":
            return "; ".join(_omml(line).replace("&", "") for line in children(element, "m:e"))
        case "m:oMathPara":
            return "\n".join(filter(None, map(_omml, element)))
        case "m:phant" if (show := find(properties, "m:show")) is not None and not is_on(show):
            return ""
    return "".join(map(_omml, element))


def mathml_text(equation: Element) -> str:
    return spaced(_mathml(equation))


def _mathml(element: Element) -> str:
    name = element.tag.removeprefix("math:")
    if name in ("mi", "mn", "mo", "mtext", "ms"):
        text = all_text(element) if name == "mtext" else all_text(element).strip()
        return f"{_GAP}{text}{_GAP}" if name == "mi" and len(text) > 1 else text
    parts = [_mathml(child) for child in element]
    first, second, third = [*parts, "", "", ""][:3]
    match name:
        case "annotation" | "annotation-xml" | "mphantom":
            return ""
        case "mfrac":
            return fraction(first, second)
        case "msqrt":
            return root("".join(parts), "")
        case "mroot":
            return root(first, second)
        case "mover" if element.get("accent") == "true":
            return _grouped(first) + second
        case "msup" | "mover":
            return scripts(first, "", second)
        case "msub" | "munder" | "msubsup" | "munderover":
            return scripts(first, second, third)
        case "mmultiscripts":
            tags = [child.tag for child in element]
            at = tags.index("math:mprescripts") if "math:mprescripts" in tags else len(parts)
            before, after = [*parts[at + 1 :], "", ""], [*parts[1:at], "", ""]
            return scripts("", *before[:2]) + scripts(first, *after[:2])
        case "mfenced":
            return element.get("open", "(") + ",".join(parts) + element.get("close", ")")
        case "mtr":
            return ", ".join(parts)
        case "mtable":
            return "; ".join(parts)
        case "mspace":
            return " "
    return "".join(parts)
