"""How many off-topic messages get no passage, and what that costs in recall, on small and large help folders.

Recall is the share of on-topic messages whose section is among five passages. The loss is that against the same
search with its judgement of relevance turned off. The models are downloaded.
"""

import asyncio
import os
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import AsyncMock, patch

import click
from help_desks import Desk, Message, help_desks, manual, off_topic
from measuring import stop_at_fallback

from runner.core.passages import Embedder
from runner.knowledge.indexer import Indexer
from runner.knowledge.sources import DocumentSource
from runner.models.embeddings import embedder_for
from runner.models.embeddings.local import SECOND_OPINION, LocalEmbedder
from runner.models.settings import Settings
from runner.search import message_kinds
from runner.search.index import Index
from runner.search.pipeline import Search
from runner.store.sqlite import SqliteDatabase

TARGET_REFUSED, TARGET_LOST = 0.9, 0.01
EMBEDDERS = {
    "local": lambda: embedder_for("local", Settings(), os.environ),
    "none": lambda: None,
    # It stands in for a provider's model: nothing is known of its cosines, which all lie between 0.7 and 1.
    "other": lambda: LocalEmbedder(os.environ, SECOND_OPINION, is_pinned=True),
}


def folders(part: str) -> Iterator[tuple[str, Desk]]:
    desks, docs = help_desks(part), manual(part)
    for desk in desks:
        yield "One file", desk.cut_to(next(iter(desk.files)))
        yield "4 to 6 files", desk
    yield "This project's docs", docs
    english = desks[:3]
    files = {f"{desk.name}/{name}": text for desk in english for name, text in desk.files.items()}
    messages = {desk.name: [one for some in desk.messages.values() for one in some] for desk in english}
    yield "Three help folders among those docs", Desk("mixed", part, docs.files | files, messages)


async def indexed(desk: Desk, embedder: Embedder | None) -> Index:
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in desk.files.items():
            (path := Path(scratch, name)).parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")
        index = Index(SqliteDatabase(None), "help", embedder)
        await Indexer([DocumentSource(scratch, "help")], Path(scratch), index, {}).refresh(stop_at_fallback)
    return index


async def is_found(index: Index, message: Message) -> bool:
    hits, _ = await index.search(message.text, 5, stop_at_fallback, context=message.before)
    return any(message.heading in hit.passage.location for hit in hits)


async def count(desk: Desk, embedder: Embedder | None, verbose: bool) -> Counter[str]:
    index, counts = await indexed(desk, embedder), Counter[str]()
    for message in (one for some in desk.messages.values() for one in some):
        found = await is_found(index, message)
        with (
            patch.object(Search, "_anything_fits", AsyncMock(return_value=True)),
            patch.object(message_kinds, "is_small_talk", return_value=False),
        ):
            could_be_found = found or await is_found(index, message)
        counts.update({"on": 1, "found": found, "lost": could_be_found and not found})
        if verbose and could_be_found and not found:
            print(f"  lost in {desk.name}: {message.text}")
    for kind, texts in off_topic(desk.part).items():
        for text in texts:
            refused = not await is_found(index, Message(text))
            counts.update({"off": 1, "refused": refused, f"off {kind}": 1, f"refused {kind}": refused})
    return counts


async def report(part: str, embedder: Embedder | None, verbose: bool) -> bool:
    rows: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for size, desk in folders(part):
        rows[size].update(await count(desk, embedder, verbose))
    rows["All"] = total = sum(rows.values(), Counter[str]())
    print(f"{'':38}{'off-topic':>10}{'no passage':>12}{'on-topic':>10}{'recall':>8}{'lost':>7}")
    for size, row in rows.items():
        on_topic = f"{row['on']:10}{row['found'] / row['on']:8.1%}{row['lost'] / row['on']:7.1%}"
        print(f"{size:38}{row['off']:10}{row['refused'] / row['off']:12.1%}{on_topic}")
    print(", ".join(f"{kind} {total[f'refused {kind}'] / total[f'off {kind}']:.0%}" for kind in off_topic(part)))
    return all(r["refused"] >= TARGET_REFUSED * r["off"] and r["lost"] < TARGET_LOST * r["on"] for r in rows.values())


@click.command(help=__doc__)
@click.option("--tuning", is_flag=True, help="Use the folders and messages on which the thresholds were chosen.")
@click.option("--embedder", type=click.Choice(list(EMBEDDERS)), default="local")
@click.option("--verbose", is_flag=True, help="Name the messages that were lost.")
def main(tuning: bool, embedder: str, verbose: bool) -> None:
    if not asyncio.run(report("tuning" if tuning else "test", EMBEDDERS[embedder](), verbose)):
        sys.exit(f"A row misses the target: {TARGET_REFUSED:.0%} with no passage, and under {TARGET_LOST:.0%} lost.")


if __name__ == "__main__":
    main()
