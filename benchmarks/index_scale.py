"""What 1,000 and 10,000 short passages cost to index and to search, in CPU time.

    uv run python benchmarks/index_scale.py

Each size has a process of its own, so that its peak memory is its own. The embedding model is downloaded.
"""

import asyncio
import json
import os
import random
import re
import resource
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import HERE

from runner.core.events import ignore
from runner.knowledge.indexer import Indexer
from runner.knowledge.sources import DocumentSource
from runner.models.embeddings import embedder_for
from runner.models.embeddings.local import REPOSITORY
from runner.models.settings import Settings
from runner.search.index import Index
from runner.store.sqlite import SqliteDatabase

SECTIONS_A_FILE, WORDS_A_SECTION, QUERIES = 20, 16, 60


def write_documents(folder: Path, count: int) -> list[str]:
    """Words are drawn from this project's docs, so that common and rare ones are mixed as in real text."""
    prose = " ".join(page.read_text(encoding="utf-8") for page in sorted((HERE.parent / "docs").rglob("*.md")))
    words, chance = re.findall(r"\b[a-z]+\b", prose), random.Random(1)
    texts = [" ".join(chance.choices(words, k=WORDS_A_SECTION)) for _ in range(count)]
    folder.mkdir(parents=True)
    for start in range(0, count, SECTIONS_A_FILE):
        sections = enumerate(texts[start : start + SECTIONS_A_FILE])
        (folder / f"{start}.md").write_text("".join(f"# Part {number}\n\n{text}\n\n" for number, text in sections))
    return texts


async def measure(root: Path, count: int) -> dict[str, float]:
    texts = write_documents(root / "docs", count)
    # Named in full, so that there is no reranker, and passages are embedded as they are read.
    embedder = embedder_for(f"local:{REPOSITORY}", Settings(), os.environ)
    await embedder.embed(["Loading the model is not counted."], ignore)

    def opened() -> tuple[Index, Indexer]:
        index = Index(SqliteDatabase(root / "state"), "docs", embedder)
        return index, Indexer([DocumentSource(str(root / "docs"), "docs")], root, index, {})

    began = time.process_time()
    await opened()[1].refresh(ignore)
    figures = {"indexing": time.process_time() - began}
    assert await SqliteDatabase(root / "state").query("SELECT count(*) FROM passages") == [(count,)]

    reads: list[object] = []
    sys.addaudithook(lambda event, args: event == "open" and str(args[0]).endswith(".md") and reads.append(args[0]))
    index, library = opened()
    await library.refresh(ignore)
    figures["files read again"] = len(reads)

    bare = sqlite3.connect(root / "bare.sqlite")
    with bare:
        bare.execute("CREATE VIRTUAL TABLE t USING fts5(text, tokenize = 'porter unicode61')")
        bare.executemany("INSERT INTO t VALUES (?)", zip(texts))

    async def plain(query: str) -> None:
        match = " OR ".join(f'"{word}"' for word in query.split())
        assert bare.execute("SELECT text FROM t WHERE t MATCH ? ORDER BY rank LIMIT 5", (match,)).fetchall()
        await embedder.embed([query], ignore)

    async def search(query: str) -> None:
        assert (await index.search(query, 5, ignore))[0]

    async def checked_search(query: str) -> None:
        await library.refresh(ignore)
        await search(query)

    ways = {"bare": plain, "search": search, "checked": checked_search}
    samples: dict[str, list[float]] = {name: [] for name in ways}
    for text in random.Random(2).sample(texts, QUERIES + 1):
        for name, way in ways.items():
            began = time.process_time()
            await way(" ".join(text.split()[:8]))
            samples[name].append(time.process_time() - began)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    # The first query fills the caches.
    return figures | {name: statistics.median(seconds[1:]) for name, seconds in samples.items()} | {"peak": peak}


def main() -> None:
    if sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            print(json.dumps(asyncio.run(measure(Path(scratch), int(sys.argv[1])))))
        return
    small, large = (json.loads(subprocess.check_output([sys.executable, __file__, n])) for n in ("1000", "10000"))
    growth = large["indexing"] / small["indexing"]
    print(f"Indexing: {small['indexing']:.1f} s, then {large['indexing']:.1f} s: {growth:.1f} times (target: about 10)")
    print(f"Peak memory: {small['peak'] / 1e6:.0f} MB, then {large['peak'] / 1e6:.0f} MB (target: under 1000)")
    print(f"Files read again from an unchanged folder: {large['files read again']} (target: 0)")
    print(f"A warm query among 10,000 passages, median of {QUERIES} (target: within 3 times):")
    for name, label in (
        ("bare", "FTS5 and one embedding"),
        ("search", "agentrun's search"),
        ("checked", f"the same, after checking {10_000 // SECTIONS_A_FILE} files for edits"),
    ):
        print(f"  {label:48}{large[name] * 1000:6.1f} ms{large[name] / large['bare']:6.2f}")


if __name__ == "__main__":
    main()
