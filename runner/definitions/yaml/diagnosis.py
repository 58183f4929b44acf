"""Explain broken YAML.

A parser reports where it gave up, which is often after the typo. So each likely typo nearby is repaired in a copy, and
the repair that lets the parser get further is the explanation.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

from runner.definitions.problems import Fix, Problem
from runner.definitions.shape import Shape
from runner.definitions.source import Source, has_content, indent_of
from runner.definitions.yaml.nodes import Mapping, Node, Scalar, Sequence, as_text
from runner.definitions.yaml.parser import Parsed, ParseFailure, try_to_parse
from runner.definitions.yaml.typos import indentation_typos, typos_in_line, unclosed_quote, wrong_separator, wrong_space

# Characters parsed while trying repairs. It keeps the refusal of a large broken file quick.
_REPAIR_BUDGET = 400_000
_UNREADABLE = 10**9


class Repairer:
    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self.budget = _REPAIR_BUDGET

    def attempt(self, source: Source) -> Parsed | ParseFailure:
        self.budget -= len(source.text) + 200
        return try_to_parse(source)

    def explain(self, source: Source, failure: ParseFailure) -> Problem:
        place = failure.place
        if failure.invisible_character:
            message = "There is an invisible control character here, probably from pasting."
            return Problem(place, message, "Delete it.", Fix.replacing(place, "", certain=True))
        written = [n for n in range(min(place.line, len(source.lines)), 0, -1) if _is_written(source.line(n))]
        nearby = written[:2]
        if (typo := wrong_space(source, place.line)) and typo.place.column <= indent_of(place.line_text):
            return typo
        # Several lines such as name:Aria read as one text, so mending one of them gets the parser no further.
        for line in written[:200]:
            if indent_of(source.line(line)) == 0 and (typo := wrong_separator(source, line)):
                return typo
        if typo := self._repair_in(source, dict.fromkeys([*nearby, failure.began_on]), failure):
            return typo
        # When the first of several neighbours is one space off, the parser stops only at the second.
        odd = [line for line in written[1:200] if abs(indent_of(source.line(line)) - indent_of(place.line_text)) == 1]
        movable = dict.fromkeys([*nearby, failure.began_on, *odd[:1]])
        moves = [typo for line in movable for typo in indentation_typos(source, line)]
        if typo := self._best_move(source, [typo for typo in moves if self._gets_past(source, typo, failure)]):
            return typo
        if typo := self._repair_in(source, written[2:200], failure):
            return typo
        for line in written:
            if (typo := unclosed_quote(source, line)) and line < place.line:
                return replace(typo, fix=None)
        if not _is_written(place.line_text):
            line = failure.began_on if _is_written(source.line(failure.began_on)) else (written or [1])[0]
            place = source.place_of_line(line)
        hint = (
            "A setting is written  name: value  and lines up with its neighbours.\n"
            "Check this line and the one above for a missing colon, quote or bracket."
        )
        return Problem(place, "This cannot be read as a setting.", hint)

    def _repair_in(self, source: Source, lines: Iterable[int], failure: ParseFailure) -> Problem | None:
        typos = (typo for line in lines for typo in typos_in_line(source, line))
        return next((typo for typo in typos if self._gets_past(source, typo, failure)), None)

    def _best_move(self, source: Source, moves: list[Problem]) -> Problem | None:
        """Of the indents that parse, the one that best fits the schema. Its fix is certain if one meaning is left."""
        judged = []
        may_be_text = False
        for move in moves:
            assert move.fix is not None
            outcome = self.attempt(source.with_line(move.fix.line, move.fix.after))
            if isinstance(outcome, ParseFailure) or outcome.node is None:
                judged.append((_UNREADABLE, move.fix.after, move, move.fix))
            else:
                meaning = repr(as_text(outcome.node))
                # The move would turn what looks like a setting into a line of text.
                setting = re.match(r"[a-z]\w*: ", move.fix.after.lstrip())
                buried = bool(setting and f"'{setting[0][:-2]}':" not in meaning)
                may_be_text = may_be_text or buried
                misfits = _misfits(outcome.node, self._shape) + 2 * buried + len(outcome.problems)
                judged.append((misfits, meaning, move, move.fix))
        if not judged:
            return None
        fewest, _, best, fix = min(judged, key=lambda entry: (entry[0], indent_of(entry[3].after) % 2))
        meanings = {meaning for misfits, meaning, _, _ in judged if misfits == fewest}
        certain = fix.certain and len(meanings) == 1 and not may_be_text and self.budget >= 0
        return replace(best, fix=replace(fix, certain=certain))

    def _gets_past(self, source: Source, typo: Problem, failure: ParseFailure) -> bool:
        if typo.fix is None or self.budget < 0:
            return False
        outcome = self.attempt(source.with_line(typo.fix.line, typo.fix.after))
        if not isinstance(outcome, ParseFailure):
            return True
        if outcome.place.line > max(failure.place.line, typo.fix.line):
            return True
        # The same typo on the next line, or another on this one, can stop the parser at the very same spot.
        return typo.fix.certain and any(
            other.fix and other.fix.certain and other.place.line >= typo.fix.line
            for other in typos_in_line(outcome.place.source, outcome.place.line)
        )


def _misfits(node: Node, shape: Shape) -> int:
    """How many keys are unknown, and how many values are of the wrong kind."""
    if isinstance(node, Scalar):
        return int(node.is_empty)
    shape = shape.branch_for(lambda: as_text(node))
    if shape.types and ("array" if isinstance(node, Sequence) else "object") not in shape.types:
        return 1
    if not isinstance(node, Mapping):
        return sum(_misfits(item, shape.items) for item in node.items)
    inner = ((shape.under(name), value) for name, (_, value) in node.entries.items())
    return sum(_misfits(value, known) if known else 1 for known, value in inner)


def _is_written(line: str) -> bool:
    return has_content(line) or "\t" in line
