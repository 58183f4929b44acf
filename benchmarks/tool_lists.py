"""What a conversation pays for its input under other ways of choosing tools, against `discovery` as it is.

It is a simulation over the tools and requests of discovery.py, with the real choice of tools for each request.
A provider's cache starts with the tools, so a request whose list has changed pays in full for all that follows.
"""

import asyncio
import os
import random
from collections.abc import Callable

from discovery import load
from measuring import stop_at_fallback

from runner.models.embeddings import embedder_for
from runner.models.settings import Settings
from runner.search.tool_finder import ToolFinder
from runner.tools.budget import MAX_TOOLS, tokens_of

# Anthropic's prices, as shares of that of plain input.
READ, WRITE = 0.1, 1.25
# In tokens. The benchmark's tools describe no parameter, so each counts double.
PROMPT, QUESTION, STEP, TURN, TOOL_SCALE = 500, 30, 200, 300, 2
CONVERSATIONS, NEIGHBOURS, FOUND_BY_SEARCH, STILL_IN_USE, MAX_KEPT = 200, 20, 14, 5, 80

# From the tools shown so far, those that discovery would show, and its ranking, to those that are shown.
Policy = Callable[[set[int], set[int], list[int]], set[int]]


def keeping(best: int | None) -> Policy:
    """The list stays until it lacks one of the `best` tools. Then it grows, or starts afresh if it is full."""

    def choose(shown: set[int], fresh: set[int], ranked: list[int]) -> set[int]:
        if shown.issuperset(ranked[:best]):
            return shown
        return shown | fresh if len(shown | fresh) <= MAX_KEPT else fresh

    return choose


def paid(policy: Policy, requests: list[tuple[int, list[int]]], tokens: list[int], turns: int) -> float:
    """Each conversation keeps to neighbouring tools, calls one a turn, and starts with an empty cache."""
    total = 0.0
    for seed in range(CONVERSATIONS):
        first = (rng := random.Random(seed)).randrange(len(tokens) - NEIGHBOURS + 1)
        asked = rng.choices([one for one in requests if first <= one[0] < first + NEIGHBOURS], k=turns)
        shown, cached, cached_size, used = set[int](), set[int](), 0, list[int]()
        for turn, (needed, ranked) in enumerate(asked):
            lists = [shown := policy(shown, {*ranked, *used[-STILL_IN_USE:]}, ranked)]
            if needed not in shown:
                lists.append(shown := shown | {needed, *rng.sample(range(len(tokens)), FOUND_BY_SEARCH)})
            for tools, said in (*((one, QUESTION) for one in lists), (shown, QUESTION + STEP)):
                size = sum(tokens[at] for at in tools) + PROMPT + turn * TURN + said
                read = cached_size if tools == cached else 0
                total, cached, cached_size = total + READ * read + WRITE * (size - read), tools, size
            used.append(needed)
    return total


async def main() -> None:
    specs, requests = load()
    places = {spec.name: at for at, spec in enumerate(specs)}
    print(f"{'tools':>6}{'turns':>7}{'all shown':>11}{'kept':>7}{'kept, best 3':>14}")
    for count in (30, 100, 200):
        finder = ToolFinder(specs[:count], embedder_for("local", Settings(), os.environ))
        ranked = [
            (places[name], [places[one] for one in (await finder.relevant(text, "balanced", stop_at_fallback))[0]])
            for text, name in requests
            if places[name] < count
        ]
        tokens, everything = [TOOL_SCALE * tokens_of(spec) for spec in specs[:count]], set(range(count))
        for turns in (3, 10, 30):
            today = paid(lambda shown, fresh, _: fresh, ranked, tokens, turns)
            policies = (lambda *_, shown=everything: shown), keeping(None), keeping(3)
            whole, kept, best = (paid(one, ranked, tokens, turns) / today for one in policies)
            print(f"{count:6}{turns:7}{f'{whole:.2f}' if count <= MAX_TOOLS else '':>11}{kept:7.2f}{best:14.2f}")


if __name__ == "__main__":
    asyncio.run(main())
