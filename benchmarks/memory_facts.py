"""How often a newer statement retires an older one that it should, and one that it should not.

    uv run python benchmarks/memory_facts.py [--show tuning|held-out]

Each pair is said in two chat turns to a model that always answers "OK", and is also imported. It exits with 1 if a
true fact is retired.
"""

import argparse
import datetime
import itertools
import json
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from click.testing import CliRunner
from measuring import HERE
from memory_recall import scripted_model

from runner.api.agent import Agent
from runner.cli.commands.memory import command
from runner.plugin.overrides import Overrides
from runner.runtime.live_agent import LiveAgent

AGENT = "name: friend\nmodel: openai-compatible:same\nbaseUrl: {}\ninstructions: Chat.\nmemory: {{embedding: none}}\n"
START = datetime.datetime(2025, 1, 5, tzinfo=datetime.UTC)


class Pair(NamedTuple):
    verdict: str
    value: str
    older: str
    newer: str


def pairs_in(name: str) -> list[Pair]:
    lines = (HERE / "data" / name).read_text(encoding="utf-8").splitlines()
    return [Pair(*line.split("|")) for line in lines if not line.startswith("#")]


def run(path: Path, user: str, action: str, *arguments: str, lines: str = "") -> str:
    done = CliRunner().invoke(command, [action, str(path), "--user", user, *arguments], input=lines)
    assert done.exit_code == 0, done.output
    return done.stdout


def dated(pair: Pair) -> list[tuple[str, datetime.datetime]]:
    return [(pair.older, START), (pair.newer, START + datetime.timedelta(days=20))]


def imported(path: Path, user: str, pair: Pair) -> None:
    lines = "".join(json.dumps({"text": text, "at": at.isoformat()}) + "\n" for text, at in dated(pair))
    run(path, user, "import", lines=lines)


def said(path: Path, user: str, pair: Pair) -> None:
    for text, at in dated(pair):
        result = Agent(LiveAgent(path, Overrides(clock=lambda at=at: at))).generate(text, user=user)
        assert result.status == "completed", result.error


def is_retired(path: Path, user: str, pair: Pair) -> bool:
    older = json.loads(run(path, user, "list", "--json", "--all"))[0]
    assert older["text"] == pair.older and pair.value in pair.older
    return older["status"] == "retired" or any(pair.value in words for words in older.get("outdated", ()))


def counted(results: Sequence[tuple[Pair, bool]], verdict: str) -> str:
    retired = [gone for pair, gone in results if pair.verdict == verdict]
    return f"{sum(retired)} of {len(retired)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", choices=["tuning", "held-out"], help="List the mistakes in that half.")
    show = parser.parse_args().show
    for name in ("AGENTRUN_HOME", "AGENTRUN_DATABASE_URL"):
        os.environ.pop(name, None)
    halves, is_wrong = {"tuning": pairs_in("fact_changes_tuning.txt"), "held-out": pairs_in("fact_changes.txt")}, False
    print(f"{'':20}{'changed, and retired':>22}{'true, but retired':>20}")
    with tempfile.TemporaryDirectory() as scratch, scripted_model(itertools.repeat("OK")) as url:
        (path := Path(scratch) / "friend.yaml").write_text(AGENT.format(url))
        for (half, its), fill in itertools.product(halves.items(), (said, imported)):
            results = []
            for number, pair in enumerate(its):
                fill(path, user := f"{half}-{fill.__name__}-{number}", pair)
                results.append((pair, is_retired(path, user, pair)))
            print(f"{f'{half}, {fill.__name__}':20}{counted(results, 'goes'):>22}{counted(results, 'stands'):>20}")
            is_wrong |= any(gone and pair.verdict == "stands" for pair, gone in results)
            for pair, gone in results if half == show else ():
                if gone != (pair.verdict == "goes"):
                    print("  ", *pair, sep=" | ")
    if is_wrong:
        sys.exit("A fact that was still true was retired.")


if __name__ == "__main__":
    main()
