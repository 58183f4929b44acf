"""`agentrun usage`."""

import asyncio
import csv
import datetime
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import click

from runner.cli import exits
from runner.cli.project_store import json_option, project_here
from runner.core.messages import Json
from runner.core.text import count, escape_formula, listing, shorten, strip_control_codes
from runner.core.usage import Usage
from runner.formats.text_table import aligned
from runner.models.costs import in_dollars
from runner.runtime.spend_report import priced_sums

_VERSION = 1
_GROUPS = ("day", "agent", "user", "model")
_COLUMNS = ("calls", "promptTokens", "completionTokens", "totalTokens", "cacheReadTokens", "costUSD", "unpricedCalls")
_BAR = 20


@dataclass
class _Total:
    calls: int = 0
    unpriced: int = 0
    added: Usage = field(default_factory=Usage)
    cache_saving: float | None = None

    def add(self, calls: int, usage: Usage, cache_saving: float | None) -> None:
        if cache_saving is not None:
            self.cache_saving = (self.cache_saving or 0) + cache_saving
        self.calls += calls
        self.unpriced += calls if usage.cost_usd is None else 0
        self.added += usage

    @property
    def usage(self) -> Usage:
        cost = (self.added.cost_usd or None) if self.unpriced else self.added.cost_usd or 0
        return replace(self.added, cost_usd=cost, cost_is_floor=bool(self.unpriced and cost))

    def to_json(self) -> Json:
        saving = {} if self.cache_saving is None else {"cacheSavedUSD": round(self.cache_saving, 10)}
        return {"calls": self.calls, **self.usage.to_json(), "unpricedCalls": self.unpriced, **saving}


def _groups(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    words = (word.strip() for one in given for word in one.split(","))
    return list(dict.fromkeys(click.Choice(_GROUPS).convert(word, option, context) for word in words))


@click.command()
@click.option(
    "--by",
    multiple=True,
    default=["day"],
    callback=_groups,
    metavar="WHAT",
    help="day (the default), agent, user or model. For several, write  --by day,model",
)
@click.option("--days", default=30, type=click.IntRange(1, 36500), show_default=True, help="How far back to look.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, for a spreadsheet.")
@json_option
def command(by: list[str], days: int, as_csv: bool, as_json: bool) -> None:
    """Show the tokens and money that this project's agents have spent."""
    if as_csv and as_json:
        raise click.UsageError("Choose --csv or --json.")
    since = (datetime.date.today() - datetime.timedelta(days - 1)).isoformat()
    groups: dict[tuple[str, ...], _Total] = defaultdict(_Total)
    total, unpriced = _Total(), set()
    for one in asyncio.run(priced_sums(project_here()[1], since)):
        for sum_ in (total, groups[tuple(getattr(one, name) for name in by)]):
            sum_.add(one.calls, one.usage, one.cache_saving)
        if one.usage.cost_usd is None:
            unpriced.add(one.model)
    rows = sorted(groups.items(), key=lambda row: row[0])
    if by[0] != "day":
        rows.sort(key=lambda row: (row[1].usage.cost_usd or 0, row[1].usage.total_tokens), reverse=True)
    records = [dict(zip(by, key, strict=True)) | sum_.to_json() for key, sum_ in rows]
    if as_json:
        exits.print_json({"version": _VERSION, "since": since, "by": by, "rows": records, "total": total.to_json()})
    elif as_csv:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow([*by, *_COLUMNS, "version"])
        writer.writerows(
            [
                *(escape_formula(strip_control_codes(" ".join(one[n].splitlines()))) for n in by),
                *map(one.get, _COLUMNS),
                _VERSION,
            ]
            for one in records
        )
    elif not rows:
        exits.say(f"No model was called in the last {count(days, 'day')}.")
    else:
        _print_table(by, rows, total)
        if total.added.cache_read_tokens:
            print(f"\n{_about_the_cache(total)}")
        if unpriced:
            models = strip_control_codes(listing(sorted(unpriced)))
            exits.say(f"\nThe cost of {models} is not known. To count it from now on, add 'price' to the agent's file.")


def _about_the_cache(total: _Total) -> str:
    usage, saving = total.added, total.cache_saving or 0
    share = usage.cache_read_tokens / max(usage.prompt_tokens, usage.cache_read_tokens)
    saved = f" That saved {in_dollars(Usage(cost_usd=saving))}." if saving > 0 else ""
    return f"{share:.0%} of the tokens sent ({usage.cache_read_tokens:,}) were in a provider's cache.{saved}"


def _print_table(by: list[str], rows: Sequence[tuple[tuple[str, ...], _Total]], total: _Total) -> None:
    # Bars of cost would show an unknown price as nothing.
    by_cost = not total.unpriced and bool(total.usage.cost_usd)
    sizes = [(one.usage.cost_usd or 0) if by_cost else one.usage.total_tokens for _, one in rows]
    block = "█" if (sys.stdout.encoding or "").lower().startswith("utf") else "#"
    bars = [block * max(round(_BAR * size / max(sizes)), 1) if size else "" for size in sizes]
    table = [[*map(str.capitalize, by), "Calls", "Tokens", "Cost", f"Share of {'cost' if by_cost else 'tokens'}"]]
    for (key, one), bar in zip([*rows, (("Total", *" " * (len(by) - 1)), total)], [*bars, ""], strict=True):
        names = [shorten(strip_control_codes(name or "(no user)"), 50) for name in key]
        table.append([*names, f"{one.calls:,}", f"{one.usage.total_tokens:,}", in_dollars(one.usage), bar])
    print(*aligned(table, "<" * len(by) + ">>>"), sep="\n")
