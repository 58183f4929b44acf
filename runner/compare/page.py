"""A comparison as one HTML page, which needs no network and no script."""

import datetime
from pathlib import Path

import jinja2

from runner.compare import wording
from runner.compare.report import Report
from runner.core.text import strip_control_codes

_MARK = 'content="agentrun compare"'


def render(report: Report) -> bytes:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    template = environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    headings = [wording.heading(number, side) for number, side in enumerate(report.sides)]
    page = template.render(report=report, headings=headings, wording=wording, today=datetime.date.today())
    return strip_control_codes(page).encode(errors="replace")


def may_replace(path: Path) -> bool:
    """Whether writing here loses nothing but an earlier comparison."""
    if not path.exists():
        return True
    with path.open("rb") as file:
        start = file.read(1000)
    return not start or _MARK.encode() in start
