"""`rag`, `verifyCitations` and `discovery`."""

from collections.abc import Iterator

from runner.knowledge.checks import document_problems, guard_entry
from runner.plugin.builder import Builder, LoopSpec, PlacedLayer, Position
from runner.plugin.feature import Feature
from runner.plugin.node import Chain
from runner.plugin.rules import LIMIT, Rule, lowered, turned_off, widened


def _turn_layers(builder: Builder, chain: Chain) -> Iterator[PlacedLayer]:
    definition = chain[-1].definition
    if definition.options.get("verifyCitations") or ("guardrails" in definition.options and guard_entry(definition)):
        from runner.knowledge.builder import citations_for

        yield Position.CITATIONS, citations_for(builder, chain[-1])


def _loop_layers(builder: Builder, chain: Chain, loop: LoopSpec) -> Iterator[PlacedLayer]:
    if any("rag" in one.definition.options for one in chain):
        from runner.knowledge.builder import retrieval_for

        yield from ((Position.RETRIEVAL, layer) for layer in retrieval_for(builder, chain))
    if chain[-1].definition.options.get("discovery"):
        from runner.knowledge.builder import discovery_for

        yield from (
            (Position.DISCOVERY, one) for one in discovery_for(chain[-1], [tool.spec for tool, _ in loop.tools])
        )


FEATURE = Feature(
    check=document_problems,
    judges_under=("verifyCitations",),
    turn_layers=_turn_layers,
    loop_layers=_loop_layers,
    rules=(
        Rule(r"verifyCitations\.\w+Threshold", lowered, "A check is loosened"),
        Rule(r"verifyCitations(\.judge)?", turned_off, "A check is removed"),
        Rule(r"rag\.agentAccess\..*\.collections", widened, LIMIT),
    ),
)
