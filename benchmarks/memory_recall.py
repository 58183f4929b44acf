"""How often `agentrun memory search` has the evidence in its top 10, beside a plain hybrid baseline.

    uv run python benchmarks/memory_recall.py [--seeds N] [--first-seed N]

The embedding model is downloaded. It exits with 1 if agentrun is below the baseline on any kind of history.
"""

import argparse
import asyncio
import datetime
import json
import os
import random
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from measuring import QuietHandler, served_in_a_thread
from memory_history import DAY, Message, Question, history

from runner.api.agent import Agent
from runner.core.events import ignore
from runner.models.embeddings import embedder_for
from runner.models.settings import Settings
from runner.plugin.overrides import Overrides
from runner.runtime.live_agent import LiveAgent

TOP, USER = 10, "ann"
AGES = {"under 30 days": 30, "30 to 90 days": 90, "90 to 180 days": 180, "over 180 days": 10_000}
AGENT = "name: friend\nmodel: openai-compatible:scripted\nbaseUrl: {}\ninstructions: Chat.\nmemory: true\n"


def memory_command(root: Path, *arguments: str, lines: Sequence[str] = ()) -> str:
    done = subprocess.run(
        [sys.executable, "-m", "runner", "memory", arguments[0], "friend.yaml", "--user", USER, *arguments[1:]],
        input="".join(f"{line}\n" for line in lines),
        cwd=root,
        capture_output=True,
        encoding="utf-8",
    )
    if done.returncode or "keywords alone" in done.stderr:
        sys.exit(f"agentrun memory {arguments[0]} did not work:\n{done.stderr}")
    return done.stdout


@contextmanager
def scripted_model(replies: Iterator[str]) -> Iterator[str]:
    """Says the other side's lines. In a tidy-up it finds no contradiction, and sums up by quoting."""

    class Handler(QuietHandler):
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
            task = str(messages[0]["content"])
            if "holds what you judge" not in task:
                text = next(replies)
            elif "what they show about the person" in task:
                said, _ = json.JSONDecoder().raw_decode(messages[-1]["content"])
                text = json.dumps({"summary": " ".join(" ".join(said).split()[:45])})
            else:
                text = json.dumps({"gists" if "Shorten" in task else "outdated": []})
            event = {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": "stop"}]}
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            self.wfile.write(f"data: {json.dumps(event)}\n\ndata: [DONE]\n\n".encode())

    with served_in_a_thread(Handler) as url:
        yield url


def imported(root: Path, messages: Sequence[Message]) -> None:
    (root / "friend.yaml").write_text("name: friend\nmodel: local\ninstructions: Chat.\nmemory: true\n")
    memory_command(root, "import", lines=[json.dumps(message._asdict()) for message in messages])


def lived(root: Path, messages: Sequence[Message]) -> None:
    """Each exchange is a real turn at its own time, so recall, decay and consolidation all act."""
    with scripted_model(message.text for message in messages[1::2]) as url:
        (root / "friend.yaml").write_text(AGENT.format(url) + "cognitiveMechanisms: true\nretry: {attempts: 1}\n")
        now = messages[0].at
        clock = Overrides(clock=lambda: datetime.datetime.fromtimestamp(now, datetime.UTC))
        agent = Agent(LiveAgent(root / "friend.yaml", clock))
        for message in messages[::2]:
            now = message.at
            result = agent.generate(message.text, user=USER)
            assert result.status == "completed", result.error
    traces = json.loads(memory_command(root, "list", "--json", "--all"))
    faded, summaries = (sum(value in (t["status"], t["source"]) for t in traces) for value in ("faded", "reflection"))
    assert faded and summaries and len(traces) == len(messages) + summaries, "The history was not lived in full."
    print(f"Lived through: {len(traces)} memories, {faded} faded, {summaries} summaries.", file=sys.stderr)


def ours(
    fill: Callable[[Path, Sequence[Message]], None], messages: Sequence[Message], questions: Sequence[Question]
) -> list[list[str]]:
    with tempfile.TemporaryDirectory() as scratch:
        fill(root := Path(scratch), messages)
        found = memory_command(root, "search", "-", "--json", "--top", str(TOP), lines=[one.text for one in questions])
    return [[hit["text"] for hit in json.loads(line)] for line in found.splitlines()]


def baseline(messages: Sequence[Message], questions: Sequence[Question]) -> list[list[str]]:
    """The z-score of FTS5's BM25 (Porter) plus 0.7 times that of the cosine. A repeated text takes one place."""

    def z_scores(values: np.ndarray) -> np.ndarray:
        return (values - values.mean()) / (values.std() or 1)

    texts, asked = [message.text for message in messages], [question.text for question in questions]
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE t USING fts5(text, tokenize = 'porter unicode61')")
    database.executemany("INSERT INTO t (rowid, text) VALUES (?, ?)", enumerate(texts))
    vectors, _ = asyncio.run(embedder_for("local", Settings(), os.environ).embed(texts + asked, ignore))
    found = []
    for question, vector in zip(asked, vectors[len(texts) :], strict=True):
        match = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
        keywords = np.zeros(len(texts))
        for row, score in database.execute("SELECT rowid, -bm25(t) FROM t WHERE t MATCH ?", (match,)):
            keywords[row] = score
        order = np.argsort(-z_scores(keywords) - 0.7 * z_scores(vectors[: len(texts)] @ vector))
        found.append(list(dict.fromkeys(texts[at] for at in order))[:TOP])
    return found


def as_notes(messages: Sequence[Message], seed: int) -> list[Message]:
    """Shuffled within each month and dated by it, so that what stands beside a line says nothing about it."""
    shuffled = random.Random(seed).sample(messages, len(messages))
    return sorted((Message(text, at - at % (30 * DAY)) for text, at in shuffled), key=lambda note: note.at)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=1)
    options = parser.parse_args()
    for name in ("AGENTRUN_HOME", "AGENTRUN_DATABASE_URL"):
        os.environ.pop(name, None)
    today = time.time() // DAY * DAY
    # For each kind of history and group of questions: whether agentrun, and the baseline, found each one's evidence.
    hits: dict[str, dict[str, list[list[bool]]]] = defaultdict(lambda: {"all": [], **{age: [] for age in AGES}})
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        chat, dialogue = history(seed, today, named=False), history(seed, today, named=True)
        for label, fill, (messages, questions) in (
            ("Chat, imported", imported, chat),
            ("Chat, lived through", lived, chat),
            ("Two named speakers", imported, dialogue),
            (
                "Shuffled notes",
                imported,
                (as_notes(chat[0], seed), [one for one in chat[1] if one.kind == "said once"]),
            ),
        ):
            found = zip(questions, ours(fill, messages, questions), baseline(messages, questions), strict=True)
            for (_, evidence, kind), *both in found:
                age = next(age for age, days in AGES.items() if today - evidence.at < days * DAY)
                for group in ("all", age, kind):
                    hits[label].setdefault(group, []).append([evidence.text in texts for texts in both])
        print(f"Seed {seed}: {len(chat[0])} messages, {len(chat[1])} questions.", file=sys.stderr)
    below = []
    for label, groups in hits.items():
        print(f"\n{label:24}{'questions':>10}{'agentrun':>10}{'baseline':>10}{'won':>6}{'lost':>6}")
        for group, pairs in groups.items():
            mine, theirs = np.array(pairs, bool).reshape(-1, 2).T
            won, lost = (mine & ~theirs).sum(), (theirs & ~mine).sum()
            if pairs:
                print(f"  {group:22}{len(pairs):10}{mine.mean():10.3f}{theirs.mean():10.3f}{won:6}{lost:6}")
            if group == "all" and lost > won:
                below.append(label)
    if below:
        sys.exit(f"Below the baseline: {'; '.join(below)}.")


if __name__ == "__main__":
    main()
