"""The CPU time of a warm search among 100,000 short passages, against that among 10,000.

Each is the search that an agent makes, from the question to its passages, and no question is asked twice. The models
are downloaded. Indexing takes some minutes, so a FOLDER can be named to keep the indexes for another run.
"""

import asyncio
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NoReturn

import click
from index_scale import write_documents
from measuring import stop_at_fallback

from runner.build.checker import check
from runner.definitions.files import Files
from runner.knowledge.documents import Documents
from runner.knowledge.retrieval import Search
from runner.models.embeddings.local import REPOSITORY
from runner.plugin.overrides import Overrides
from runner.store.sqlite import SqliteDatabase

SIZES, TARGET = (10_000, 100_000), 2.0
# The name of each way, its embedding model, how many questions it is asked, and the seconds before each.
WAYS = (
    ("By default", "local", 100, 0),
    ("Without the reranker", f"local:{REPOSITORY}", 100, 0),
    ("By default, after a pause", "local", 15, 1.1),
    ("Without the reranker, after a pause", f"local:{REPOSITORY}", 15, 1.1),
)


def no_model() -> NoReturn:
    raise AssertionError("only pictures need the agent's model")


def search_in(root: Path, model: str) -> Search:
    agent = root / "reader.yaml"
    rag = f"{{documents: [docs/], vectorStore: {{embeddingModel: '{model}'}}}}"
    agent.write_text(f"name: reader\nmodel: local\ninstructions: Answer.\nrag: {rag}\n")
    node = check(agent, Files(), Overrides(), to_run=False).root
    search = Documents(node, SqliteDatabase(root / "state"), no_model).search_for()
    assert search
    return search


async def measure(search: Search, texts: list[str], pause: float) -> tuple[float, float]:
    """The median seconds, and the share of searches that found the passage whose first words were asked."""
    seconds, found = [], []
    for text in texts:
        await asyncio.sleep(pause)
        began = time.process_time()
        hits, _ = await search(" ".join(text.split()[:8]), "", stop_at_fallback)
        seconds.append(time.process_time() - began)
        found.append(any(text in hit.passage.text for hit in hits))
    # The first loads the index.
    return statistics.median(seconds[1:]), statistics.mean(found)


async def report(folder: Path) -> list[float]:
    texts = {}
    for size in SIZES:
        if not (docs := folder / str(size) / "docs").exists():
            write_documents(docs, size)
        lines = (line for file in sorted(docs.iterdir()) for line in file.read_text().splitlines())
        texts[size] = [line for line in lines if line and not line.startswith("#")]
    print(f"{'':38}{'10,000':>10}{'100,000':>10}{'ratio':>7}  found")
    ratios = []
    for name, model, count, pause in WAYS:
        asked = {size: random.Random(2).sample(texts[size], count + 1) for size in SIZES}
        small, large = [await measure(search_in(folder / str(size), model), asked[size], pause) for size in SIZES]
        ratios.append(large[0] / small[0])
        times = f"{small[0] * 1000:7.1f} ms{large[0] * 1000:7.1f} ms"
        print(f"{name:38}{times}{ratios[-1]:7.2f}  {small[1]:.0%}, {large[1]:.0%}", flush=True)
    return ratios


@click.command(help=__doc__)
@click.argument("folder", required=False, type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
def main(folder: Path | None) -> None:
    os.environ.setdefault("AGENTRUN_THREADS", "1")
    with tempfile.TemporaryDirectory() as scratch:
        if max(asyncio.run(report(folder or Path(scratch)))[:2]) > TARGET:
            sys.exit(f"A warm search misses the target of {TARGET:g} times.")


if __name__ == "__main__":
    main()
