"""Prints a comparison in two columns, a turn at a time."""

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from runner.compare import wording
from runner.compare.report import Dialogue, Report, Turn
from runner.core.text import strip_control_codes

_STYLES = {"answer": "", "tool": "cyan", "note": "dim", "good": "green", "bad": "red"}


def _text(text: str, style: str = "") -> Text:
    # Text, and not str, so that rich reads no markup in it.
    return Text(strip_control_codes(text), style)


def _table(report: Report, *before: Column) -> Table:
    # With one file on two models, the model is what tells the sides apart.
    models = [f"\n{side.model}" * (len({one.model for one in report.sides}) > 1) for side in report.sides]
    headings = (_text(wording.heading(at, side) + models[at] * (not before)) for at, side in enumerate(report.sides))
    columns = (Column(heading, ratio=1, overflow="fold") for heading in headings)
    return Table(*before, *columns, box=box.SQUARE, expand=True)


def print_turn(console: Console, report: Report, conversation: Dialogue, turn: Turn) -> None:
    if turn is conversation.turns[0]:
        console.print(_text(conversation.name, "bold"))
    console.print(_text(f"> {wording.said(turn)}"))
    table = _table(report)
    cells = wording.cells(report, turn)
    table.add_row(*(Text("\n").join(_text(line.text, _STYLES[line.kind]) for line in cell) for cell in cells))
    console.print(table)
    console.print()


def print_totals(console: Console, report: Report) -> None:
    table = _table(report, Column("In all", max_width=16, overflow="fold"))
    for label, figures in wording.totals(report):
        table.add_row(*map(_text, (label, *figures)))
    console.print(table)
