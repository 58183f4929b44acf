"""Joins runs of formatted text, marking the formatting that changes what they say."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from runner.formats.links import link_text

RAISED, LOWERED = "^", "_"
_MIN_SHIFT = 5
_ORDINAL_ENDINGS = {"st", "nd", "rd", "th", "e", "er", "re", "ère", "ème", "nde", "o"}
_TERM = re.compile(r"[-+−–]?\w+(?:[.,]\d+)*[-+−]?")


class Format(NamedTuple):
    is_hidden: bool = False
    is_struck: bool = False
    is_capitals: bool = False
    # RAISED, LOWERED or empty.
    script: str = ""
    font: str = ""
    link: str = ""
    is_bold: bool = False


PLAIN = Format()


class Run(NamedTuple):
    text: str
    is_struck: bool = False
    script: str = ""
    link: str = ""


def shift_script(half_points: int) -> str:
    """Text that was moved up or down by hand counts as raised or lowered, unless it was only nudged."""
    return "" if abs(half_points) < _MIN_SHIFT else RAISED if half_points > 0 else LOWERED


def capitals(text: str) -> str:
    # The capital of µ looks like M, which would make micrograms megagrams.
    return "".join(letter if letter in "µμß" else letter.upper() for letter in text)


def runs_text(runs: Iterable[Run]) -> str:
    """Programs cut a phrase into runs wherever it was edited, so like runs are joined before they are marked."""
    return "".join(link_text(_with_strikes(group), link) for link, group in groupby(runs, lambda run: run.link))


def _with_strikes(runs: Iterable[Run]) -> str:
    pieces = []
    for is_struck, group in groupby(runs, lambda run: run.is_struck):
        text = _with_scripts(group)
        pieces.append(text.replace(core, f"~~{core}~~", 1) if is_struck and (core := text.strip()) else text)
    return "".join(pieces)


def _with_scripts(runs: Iterable[Run]) -> str:
    groups = [(script, "".join(run.text for run in group)) for script, group in groupby(runs, lambda run: run.script)]
    texts = ["", *(text for _, text in groups), ""]
    return "".join(
        _scripted(script, text, texts[at][-1:], texts[at + 2][:1]) if script else text
        for at, (script, text) in enumerate(groups)
    )


def _scripted(script: str, text: str, before: str, after: str) -> str:
    """Ten cubed is not 103, but 1st, H2O and a raised ® need no mark."""
    core = text.strip()
    # A whole paragraph is raised or lowered only to adjust its place.
    if not any(map(str.isalnum, core)) or not (before or after):
        return text
    if script == RAISED and ((before.isdigit() and core.lower() in _ORDINAL_ENDINGS) or core in ("TM", "SM")):
        return text
    runs_on = after.isdigit() and not text[-1].isspace()
    if script == LOWERED and core.isdigit() and not before.isdigit() and not runs_on:
        return text
    is_term = (_TERM.fullmatch(core) and not runs_on) or (core[0] in "([" and core[-1] in ")]")
    return text.replace(core, f"{script}{core}" if is_term else f"{script}({core})", 1)
