"""`memory`, `cognitiveMechanisms`, `runtime`, `cognition` and a soul's wiki."""

from collections.abc import Iterator

from runner.definitions.loader import Definition
from runner.definitions.souls import wiki
from runner.memory.checks import memory_problems
from runner.memory.settings import cognition_of
from runner.plugin.builder import Builder, LoopSpec, PlacedLayer, Position
from runner.plugin.changes import Power
from runner.plugin.feature import Feature
from runner.plugin.node import Chain
from runner.plugin.snapshot import AgentSnapshot
from runner.plugin.tool_declaration import Declaration, Offered
from runner.tools.kinds import TOOL_KINDS
from runner.tools.toolbox import built_in_tool


def _tool_names(definition: Definition) -> list[str]:
    return [wiki.TOOL] if definition.prompt.soul.wiki.pages else []


def _tools(builder: Builder, chain: Chain, so_far: Offered) -> Offered:
    from runner.memory.wiki import page_tool

    definition = chain[-1].definition
    entry, pages = Declaration(wiki.TOOL, TOOL_KINDS["returns"], {}, definition), definition.prompt.soul.wiki.pages
    return built_in_tool(builder, chain, entry, so_far, lambda: page_tool(pages)) if pages else []


def _turn_layers(builder: Builder, chain: Chain) -> Iterator[PlacedLayer]:
    from runner.memory.builder import MemoryLayers

    return ((Position.MEMORY, layer) for layer in builder.shared(MemoryLayers).around_turn(chain))


def _loop_layers(builder: Builder, chain: Chain, loop: LoopSpec) -> Iterator[PlacedLayer]:
    from runner.memory.builder import MemoryLayers

    layers = builder.shared(MemoryLayers).in_loop(chain, with_wiki=loop.has_own_prompt)
    return ((Position.MEMORY_CONTEXT, layer) for layer in layers)


def _powers(agent: AgentSnapshot) -> Iterator[Power]:
    causes = (("memory",), ("cognition",), ("runtime",))
    if memory := cognition_of(agent.definition).memory:
        yield Power("memory", "Memory is turned on: it keeps what people say, for later conversations.", causes)
        if memory.get("shared"):
            yield Power("shared", "Its memory is now shared with other agents.", causes)


FEATURE = Feature(
    check=memory_problems,
    tool_names=_tool_names,
    tools=_tools,
    turn_layers=_turn_layers,
    loop_layers=_loop_layers,
    powers=_powers,
)
