"""How many true claims pass the citation check, and how many altered ones are caught, with no model as judge.

Claims are made by rule from XQuAD paragraphs, with five passages as the sources; "unfounded" is a sentence from
another article. The support claims are model-written, and there "unfounded" is an invention on the sources' own
subject. The check was tuned on one half of each (--tuning shows it), and the other half is reported.
"""

import asyncio
import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import numpy
from altered_claims import FALSE, TRUE, from_paragraphs, from_support

from runner.core.events import Emit
from runner.core.usage import Usage
from runner.knowledge.verdicts import check_claims
from runner.models.embeddings import embedder_for
from runner.models.settings import Settings

TARGET = 0.9
DATA = Path(__file__).resolve().parents[2] / "shared" / "retrieval"


class Remembering:
    """The local model, embedding each text once, because many claims have the same sources."""

    def __init__(self) -> None:
        self.model = embedder_for("local", Settings(), os.environ)
        self.id = self.model.id
        self.vectors: dict[str, Any] = {}

    async def embed(self, texts: Sequence[str], emit: Emit) -> tuple[Any, Usage]:
        if new := [text for text in texts if text not in self.vectors]:
            self.vectors.update(zip(new, (await self.model.embed(new, emit))[0], strict=True))
        return numpy.stack([self.vectors[text] for text in texts]), Usage()


async def report(data: Path, embedder: Remembering | None, tuning: bool, mistakes: bool) -> list[str]:
    """Returns the figures that miss the target."""
    sets = {"support": from_support(tuning)}
    if data.is_dir():
        sets |= {language: from_paragraphs(data, language, tuning) for language in ("en", "de", "zh")}
    else:
        print(f"Skipping XQuAD: there is no folder {data}.")
    print(f"{'':8}{'true claims that pass':^42}{'false claims that are caught':^56}")
    print(f"{'':8}" + "".join(f"{kind:>14}" for kind in TRUE + FALSE))
    missed = []
    for name, cases in sets.items():
        right = defaultdict(list)
        for kind, claim, sources in cases:
            grounding, _ = await check_claims(claim, sources, embedder, lambda event: None)
            # A claim that was never checked counts as a mistake, whether it is true or false.
            right[kind].append(bool(grounding["claims"]) and grounding["overallGrounded"] == (kind in TRUE))
            if mistakes and not right[kind][-1]:
                print(name, kind, grounding["claims"] or claim, file=sys.stderr)
        shares = {kind: sum(results) / len(results) for kind, results in right.items()}
        cells = {kind: f"{share:.0%} of {len(right[kind])}" for kind, share in shares.items()}
        print(f"{name:8}" + "".join(f"{cells.get(kind, '-'):>14}" for kind in TRUE + FALSE))
        missed += [f"{name} {kind}" for kind, share in shares.items() if share < TARGET]
    return missed


@click.command(help=__doc__)
@click.option("--data", type=click.Path(path_type=Path), default=DATA, help="The folder of xquad.*.jsonl.")
@click.option("--words-only", is_flag=True, help="Use no embedding model.")
@click.option("--tuning", is_flag=True, help="Use the half on which the check was tuned.")
@click.option("--mistakes", is_flag=True, help="Print each claim that got the wrong verdict.")
def main(data: Path, words_only: bool, tuning: bool, mistakes: bool) -> None:
    if missed := asyncio.run(report(data, None if words_only else Remembering(), tuning, mistakes)):
        sys.exit(f"Below {TARGET:.0%}: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
