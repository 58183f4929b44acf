"""How often the right tool among 200 is offered, and for what share of the tokens of all their definitions.

The tools and requests are model-written. The profiles were chosen on every other request (--tuning shows those),
and the rest are reported.
"""

import asyncio
import os
import statistics
import sys

import click
from measuring import data_lines, stop_at_fallback

from runner.core.messages import ToolSpec, estimate_tokens
from runner.core.passages import Embedder
from runner.core.serialization import encode
from runner.models.embeddings import embedder_for
from runner.models.settings import Settings
from runner.search.tool_finder import PROFILES, ToolFinder

TARGET_OFFERED, TARGET_TOKENS = 0.95, 0.2


def load() -> tuple[list[ToolSpec], list[tuple[str, str]]]:
    """The tools, and each request with the name of the tool that it needs."""
    specs, requests = [], []
    for line in data_lines("tools.txt"):
        name, description, parameters, *asked = line.split("|")
        properties = {parameter: {"type": "string"} for parameter in parameters.split()}
        specs.append(ToolSpec(name, description, {"type": "object", "properties": properties}))
        requests += [(request, name) for request in asked]
    return specs, requests + list(zip(data_lines("tool_requests.txt"), (spec.name for spec in specs), strict=True))


async def measure(
    specs: list[ToolSpec], requests: list[tuple[str, str]], embedder: Embedder | None
) -> dict[str, tuple[float, float, float]]:
    """For each profile: the share of requests with the right tool, the mean share of tokens, the mean tool count."""
    finder = ToolFinder(specs, embedder)
    tokens = {spec.name: estimate_tokens(len(encode(spec))) for spec in specs}
    figures = {}
    for profile in PROFILES:
        offers = [(await finder.relevant(request, profile, stop_at_fallback))[0] for request, _ in requests]
        figures[profile] = (
            statistics.mean(needed in names for names, (_, needed) in zip(offers, requests, strict=True)),
            statistics.mean(sum(tokens[name] for name in names) for names in offers) / sum(tokens.values()),
            statistics.mean(map(len, offers)),
        )
    return figures


async def report(tuning: bool) -> bool:
    specs, requests = load()
    half = requests[0 if tuning else 1 :: 2]
    embedder = embedder_for("local", Settings(), os.environ)
    results = {"hybrid": await measure(specs, half, embedder), "keywords": await measure(specs, half, None)}
    print(f"{len(specs)} tools, {len(half)} of {len(requests)} requests")
    print(f"{'':22}{'offered':>9}{'tokens':>9}{'tools':>7}")
    for method, figures in results.items():
        for profile, (offered, share, count) in figures.items():
            print(f"{method:10}{profile:12}{offered:9.1%}{share:9.1%}{count:7.1f}")
    offered, share, _ = results["hybrid"]["balanced"]
    return offered >= TARGET_OFFERED and share <= TARGET_TOKENS


@click.command(help=__doc__)
@click.option("--tuning", is_flag=True, help="Use the half on which the profiles were chosen.")
def main(tuning: bool) -> None:
    if not asyncio.run(report(tuning)):
        sys.exit(f"balanced misses the target of {TARGET_OFFERED:.0%} at {TARGET_TOKENS:.0%} of the tokens.")


if __name__ == "__main__":
    main()
