"""A comparison in words. The terminal and the page both show these, so they cannot differ."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from runner.compare.report import Answer, Call, Report, SideInfo, Turn
from runner.core.descriptions import describe_tool_error
from runner.core.text import count, listing
from runner.core.usage import Usage

LETTERS = "AB"
_ENDINGS = {
    "waiting": "Waiting for approval.",
    "blocked": "Blocked.",
    "refused": "The model declined to answer.",
    "stopped": "Cut short.",
    "toolCalls": "It handed a tool call to its caller.",
    "failed": "Failed.",
    "aborted": "Interrupted.",
    "skipped": "Skipped.",
}
_CALLS = {
    "ran": "Used {}",
    "standIn": "Used the stand-in for {}",
    "wouldCall": "Would have called {} (not run)",
    "waiting": "Wants to call {}",
    "unfinished": "Asked for {}",
}
CUT_SHORT = {
    "aborted": "It was interrupted, so these are only the answers up to then.",
    "stopped": "A spending limit was reached, so these are only the answers up to then.",
}


class Line(NamedTuple):
    kind: Literal["answer", "tool", "note", "good", "bad"]
    text: str


def heading(number: int, side: SideInfo) -> str:
    return f"{LETTERS[number]}: {side.file}" + (f" ({side.commit[:7]})" if side.commit else "")


def said(turn: Turn) -> str:
    if turn.action != "say":
        return f"({'Approves' if turn.action == 'approve' else 'Rejects'} {turn.text})"
    attached = f"\n(With {listing(turn.attached)})" if turn.attached else ""
    return "(A new conversation)\n" * turn.is_new_conversation + turn.text + attached


def cells(report: Report, turn: Turn) -> list[list[Line]]:
    """What to show under each side."""
    answered = [list(_lines(answer, turn, side)) for answer, side in zip(turn.answers, report.sides, strict=False)]
    return answered + [[Line("note", "Not asked.")]] * (len(report.sides) - len(answered))


def _lines(answer: Answer, turn: Turn, side: SideInfo) -> Iterator[Line]:
    if answer.approvals:
        yield Line("tool", f"Asked for approval: {listing(answer.approvals)}")
    yield from (Line("tool", _call(call)) for call in answer.calls)
    if answer.text:
        yield Line("answer", answer.text)
    if answer.status in _ENDINGS:
        why = f" {answer.error['message']}" if answer.error else ""
        yield Line("bad" if answer.has_failed else "tool", _ENDINGS[answer.status] + why)
    if answer.sources:
        yield Line("note", f"Sources: {', '.join(answer.sources)}")
    # The reason for an ending stands above already.
    repeated = f": {answer.error['message']}" if answer.error else ""
    for problem in answer.problems or ():
        yield Line("bad", f"Not as expected: {problem.removesuffix(repeated)}")
    if answer.problems == ():
        yield Line("good", "As expected" + (f" ({listing(turn.not_checked)} not checked)" if turn.not_checked else ""))
    if answer.status != "skipped":
        other_model = [answer.model] if answer.model not in ("", side.model) else []
        figures = [_cost(answer.usage), count(answer.usage.total_tokens, "token"), f"{answer.seconds:.1f} s"]
        yield Line("note", ", ".join(figures + other_model))


def _call(call: Call) -> str:
    what = call.name + (f" {json.dumps(call.args, ensure_ascii=False)}" if call.args else "")
    words = (
        f"{what} {describe_tool_error(call.error)}" if call.outcome == "error" else _CALLS[call.outcome].format(what)
    )
    return f"{call.agent}: {words}" if call.agent else words


def _cost(usage: Usage) -> str:
    if usage.cost_usd is None and usage.total_tokens:
        return "price not known"
    cost = usage.cost_usd or 0
    # A cheap answer must not look free.
    figure = f"${cost:,.4f}" if cost >= 0.001 else f"${cost:.6f}" if cost else "$0"
    return f"at least {figure}" if usage.cost_is_floor else figure


def totals(report: Report) -> list[tuple[str, list[str]]]:
    """Rows of a label, and a figure for each side."""
    sides = [report.totals(number) for number in range(len(report.sides))]
    rows = [
        ("Model", [side.model for side in report.sides]),
        ("Turns", [f"{one.answers:,}" + f", of which {one.failed:,} failed" * bool(one.failed) for one in sides]),
    ]
    if any(one.tests for one in sides):
        is_partly = any(turn.not_checked for one in report.conversations for turn in one.turns)
        label = "Tests passed" + ", leaving out what needs a judge" * is_partly
        rows.append((label, [f"{one.tests_passed:,} of {one.tests:,}" for one in sides]))
    if any(tools := [_tools(report, number) for number in range(len(sides))]):
        rows.append(("Tool calls", [one or "none" for one in tools]))
    return [
        *rows,
        ("Cost", [_cost(one.usage) for one in sides]),
        ("Tokens", [f"{one.usage.total_tokens:,}" for one in sides]),
        ("Time", [f"{one.seconds:,.1f} s" for one in sides]),
    ]


def _tools(report: Report, side: int) -> str:
    names: Counter[str] = Counter()
    for conversation in report.conversations:
        turns = [turn for turn in conversation.turns if side < len(turn.answers)]
        for turn, following in zip(turns, [*turns[1:], None], strict=False):
            # A call that waited is in the next turn too, if that turn decides on it.
            is_decided = following and following.action != "say" and following.answers[side].status != "skipped"
            names.update(call.name for call in turn.answers[side].calls if call.outcome != "waiting" or not is_decided)
    return ", ".join(f"{name} ({times:,})" for name, times in sorted(names.items()))
