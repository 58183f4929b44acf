"""Recall@1 of `agentrun search`, beside a plain hybrid baseline on the same files.

    uv run python benchmarks/retrieval.py [FOLDER]

FOLDER holds xquad.LANGUAGE.jsonl: a paragraph and its questions on each line. The models are downloaded.
"""

import asyncio
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import HERE

from runner.core.events import ignore
from runner.models.embeddings import embedder_for
from runner.models.settings import Settings

AGENT = "name: reader\nmodel: local\ninstructions: Answer from the documents.\nrag: {documents: [docs/]}\n"
TARGETS = {"en": 0.98, "de": 0.97, "zh": 0.97}


def ours(paragraphs: list[str], questions: list[str]) -> list[int | None]:
    """The paragraph that each question's first passage came from."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        (root / "docs").mkdir()
        for number, text in enumerate(paragraphs):
            # Not the paragraph's id, which names its subject: file names count in our ranking.
            (root / "docs" / f"p{number}.txt").write_text(text, encoding="utf-8")
        (root / "reader.yaml").write_text(AGENT)
        done = subprocess.run(
            [sys.executable, "-m", "runner", "search", "reader.yaml", "-", "--json"],
            input="".join(" ".join(question.split()) + "\n" for question in questions),
            cwd=root,
            env=os.environ | {"AGENTRUN_HOME": str(root / "state")},
            capture_output=True,
            encoding="utf-8",
        )
    if done.returncode or "for now" in done.stderr:
        sys.exit(f"agentrun search did not work:\n{done.stderr}")
    found = map(json.loads, done.stdout.rstrip("\n").split("\n"))
    return [int(Path(hits[0]["source"]).stem[1:]) if hits else None for hits in found]


def baseline(paragraphs: list[str], questions: list[str]) -> list[int | None]:
    """Whole paragraphs. The z-score of FTS5's BM25 (Porter, Han in pairs) plus 0.7 times that of the cosine."""

    def paired(text: str) -> str:
        return re.sub(
            "[\u4e00-\u9fff]+",
            lambda run: f" {' '.join(run[0][at : at + 2] for at in range(max(len(run[0]) - 1, 1)))} ",
            text,
        )

    def z_scores(values: np.ndarray) -> np.ndarray:
        return (values - values.mean()) / (values.std() or 1)

    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE t USING fts5(text, tokenize = 'porter unicode61')")
    database.executemany("INSERT INTO t (rowid, text) VALUES (?, ?)", enumerate(map(paired, paragraphs)))
    vectors, _ = asyncio.run(embedder_for("local", Settings(), os.environ).embed(paragraphs + questions, ignore))
    best: list[int | None] = []
    for question, vector in zip(questions, vectors[len(paragraphs) :], strict=True):
        match = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", paired(question)))
        keywords = np.zeros(len(paragraphs))
        for row, score in database.execute("SELECT rowid, -bm25(t) FROM t WHERE t MATCH ?", (match,)):
            keywords[row] = score
        best.append(int((z_scores(keywords) + 0.7 * z_scores(vectors[: len(paragraphs)] @ vector)).argmax()))
    return best


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else HERE.parents[1] / "shared" / "retrieval"
    if not (files := sorted(folder.glob("xquad.*.jsonl"))):
        print(f"Skipped: there are no xquad.*.jsonl files in {folder}.")
        return
    print(f"{'language':10}{'questions':>10}{'agentrun':>10}{'baseline':>10}{'won':>6}{'lost':>6}  target")
    missed = False
    for file in files:
        entries = [json.loads(line) for line in file.read_bytes().splitlines()]
        paragraphs = [entry["text"] for entry in entries]
        asked = [(number, one["question"]) for number, entry in enumerate(entries) for one in entry["questions"]]
        questions, right = [question for _, question in asked], np.array([number for number, _ in asked])
        mine, theirs = (np.array(rank(paragraphs, questions)) == right for rank in (ours, baseline))
        won, lost = (mine & ~theirs).sum(), (theirs & ~mine).sum()
        target = TARGETS.get(language := file.suffixes[0][1:], theirs.mean())
        missed |= mine.mean() < target
        print(
            f"{language:10}{len(asked):10}{mine.mean():10.3f}{theirs.mean():10.3f}{won:6}{lost:6}  {target:.2f}",
            flush=True,
        )
    if missed:
        sys.exit("A language misses its target.")


if __name__ == "__main__":
    main()
