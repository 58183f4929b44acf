"""How many right, and how many wrong, replies of yes or no pass the citation check in front of a true sentence.

The sources are the sentence that settles the question and four that settle others. No model is the judge.
"""

import asyncio
from pathlib import Path

import click
from citations import Remembering

from runner.core.events import ignore
from runner.core.passages import Passage
from runner.knowledge.verdicts import check_claims

DATA = Path(__file__).parent / "data"


async def report(embedder: Remembering | None, tuning: bool, mistakes: bool) -> None:
    lines = (DATA / f"yes_or_no{'_tuning' * tuning}.txt").read_text(encoding="utf-8").splitlines()
    rows = [line.split(" | ") for line in lines if not line.startswith("#")]
    passed: dict[str, list[bool]] = {}
    for at, (right, question, sentence) in enumerate(rows):
        texts = [sentence, *(rows[(at + step) % len(rows)][2] for step in (5, 11, 17, 23))]
        for reply in ("yes", "no"):
            answer, sources = f"{reply.title()}. {sentence}", [Passage("help.md", "", text) for text in texts]
            grounding, _ = await check_claims(answer, sources, embedder, ignore, question=question)
            kind = f"{'right' if reply == right else 'wrong'} {reply}"
            passed.setdefault(kind, []).append(grounding["overallGrounded"])
            if mistakes and grounding["overallGrounded"] != (reply == right):
                print(f"  {kind}: {question} {answer}")
    print(", ".join(f"{kind}: {sum(found)} of {len(found)} pass" for kind, found in sorted(passed.items())))


@click.command(help=__doc__)
@click.option("--tuning", is_flag=True, help="Show the questions that the check was tuned on.")
@click.option("--mistakes", is_flag=True, help="List each reply that is judged wrongly.")
def main(tuning: bool, mistakes: bool) -> None:
    for name, embedder in (("With the local embedding model", Remembering()), ("By words alone", None)):
        print(name)
        asyncio.run(report(embedder, tuning, mistakes))


if __name__ == "__main__":
    main()
