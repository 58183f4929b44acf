"""`rag`, `verifyCitations` and `discovery`."""

from collections.abc import Iterator

from runner.definitions.prompts.prompt import SKILL_TOOL
from runner.definitions.setting import if_enabled
from runner.knowledge.checks import document_problems
from runner.knowledge.picture_checks import picture_problems
from runner.knowledge.settings import guard_entry
from runner.plugin.builder import Builder, LoopSpec, PlacedLayer, Position
from runner.plugin.feature import Feature
from runner.plugin.node import Chain, Node
from runner.plugin.rules import LIMIT, Rule, lowered, turned_off, widened
from runner.tools.budget import misfit

# With no more than this, leaving some out saves too little to be worth a missed tool.
_FEW_TOOLS = 8


def _turn_layers(builder: Builder, chain: Chain) -> Iterator[PlacedLayer]:
    definition = chain[-1].definition
    if definition.options.get("verifyCitations") or guard_entry(definition):
        from runner.knowledge.citations import CitationLayer

        yield Position.CITATIONS, CitationLayer(builder, chain[-1])


def _loop_layers(builder: Builder, chain: Chain, loop: LoopSpec) -> Iterator[PlacedLayer]:
    if any("rag" in one.definition.options for one in chain):
        from runner.knowledge.documents import retrieval_layer

        if layer := retrieval_layer(builder, chain):
            yield Position.RETRIEVAL, layer
    yield from _discovery_layers(chain[-1], loop)


def _discovery_layers(node: Node, loop: LoopSpec) -> Iterator[PlacedLayer]:
    """Tools that do not fit the model go through discovery, unless the file turns it off."""
    options = node.definition.options
    asked = if_enabled(options.get("discovery"))
    if not asked and "discovery" in options:
        return
    # The prompt tells the model to use it, whatever the message is about.
    always = SKILL_TOOL if node.definition.prompt.skills else None
    specs = [tool.spec for tool, _ in loop.tools if tool.spec.name != always]
    is_limited = bool(misfit(specs, node.window, others=len(loop.tools) - len(specs) + len(node.seats)))
    if is_limited or (asked and len(specs) > _FEW_TOOLS):
        from runner.knowledge.discovery import DiscoveryLayer, by_keywords, by_meaning

        choose = by_meaning(specs, node.embedder()) if asked else by_keywords(specs)
        profile = asked["profile"] if asked else "balanced"
        yield Position.DISCOVERY, DiscoveryLayer(specs, choose, profile, is_limited=is_limited, window=node.window)


FEATURE = Feature(
    check=lambda context: (*document_problems(context), *picture_problems(context)),
    judges_under=("verifyCitations",),
    turn_layers=_turn_layers,
    loop_layers=_loop_layers,
    rules=(
        Rule(r"verifyCitations\.\w+Threshold", lowered, "A check is loosened"),
        Rule(r"verifyCitations(\.judge)?", turned_off, "A check is removed"),
        Rule(r"rag\.showSources", lambda old, new: old is False and new is not False, LIMIT),
        Rule(r"rag\.agentAccess\..*\.collections", widened, LIMIT),
    ),
)
