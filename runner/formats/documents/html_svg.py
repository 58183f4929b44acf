"""Recognises an SVG icon that is drawn with straight strokes as a tick, a cross or a dash."""

import re
from itertools import pairwise

from runner.formats.documents.html_tree import Element

_NUMBER = re.compile(r"[-+]?(?:\d{1,6}(?:\.\d*)?|\.\d+)")
_STRAIGHT_PATH = re.compile(r"[mlhv\d\s.,+-]{1,200}", re.IGNORECASE)
# Groups, and the ring or box around a sign.
_NEUTRAL = {"svg", "g", "circle", "rect", "title"}

# Points are x + yj, with y downwards.
_Stroke = list[complex]


def stroke_sign(svg: Element) -> str:
    """Empty for any other drawing."""
    strokes: list[_Stroke] = []
    for part in (svg, *svg.find_all()):
        if part.get("transform") or "rotate" in part.get("class") + part.get("style"):
            return ""
        if part.tag in _NEUTRAL or part.get("stroke") == part.get("fill") == "none":
            continue
        if not _STRAIGHT_PATH.fullmatch(path := _path(part)):
            return ""
        strokes += _strokes(path)
    match strokes:
        case [[start, end]] if start != end and start.imag == end.imag:
            return "–"
        case [[start, corner, end]]:
            left, right = sorted((start - corner, end - corner), key=lambda arm: arm.real)
            # An arrowhead's arms are equally long.
            is_tick = left.real < 0 < right.real and right.imag < 1.3 * left.imag < 0
            return "✓" if is_tick else ""
        case [[a, b], [c, d]] if _is_diagonal(b - a) and _is_diagonal(d - c):
            is_cross = abs(a + b - c - d) < abs(b - a) / 5 and abs(((b - a) / (d - c)).real) < 0.3
            return "✗" if is_cross else ""
    return ""


def _is_diagonal(line: complex) -> bool:
    return abs(abs(line.real) - abs(line.imag)) < abs(line) / 4


def _path(part: Element) -> str:
    if part.tag == "line":
        return "M" + " ".join(part.get(name) or "0" for name in ("x1", "y1", "x2", "y2"))
    return f"M{part.get('points')}" if part.tag == "polyline" else part.get("d")


def _strokes(path: str) -> list[_Stroke]:
    strokes: list[_Stroke] = []
    at = 0j
    for command, arguments in re.findall(r"([a-zA-Z])([^a-zA-Z]*)", path):
        numbers = list(map(float, _NUMBER.findall(arguments)))
        if command in "Mm" or not strokes:
            strokes.append([])
        if command in "hH":
            points = [complex(x, at.imag if command == "H" else 0) for x in numbers]
        elif command in "vV":
            points = [complex(at.real if command == "V" else 0, y) for y in numbers]
        else:
            points = [complex(x, y) for x, y in list(pairwise(numbers))[::2]]
        for point in points:
            strokes[-1].append(at := point + (at if command.islower() else 0))
    return strokes
