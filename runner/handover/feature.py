"""The Feature for `handover`."""

from collections.abc import Iterator, Sequence

from runner.definitions.loader import Definition
from runner.definitions.problems import Problem, warning
from runner.handover.settings import TOOL
from runner.handover.tool import EndTurn, StopAfterCall, hand_over_tool
from runner.plugin.builder import Builder, LoopSpec, PlacedLayer, Position
from runner.plugin.changes import Power, quote
from runner.plugin.feature import CheckContext, Feature
from runner.plugin.node import Chain
from runner.plugin.setting_values import value_text
from runner.plugin.snapshot import AgentSnapshot
from runner.plugin.tool_declaration import Declaration, Offered
from runner.tools.kinds import TOOL_KINDS
from runner.tools.toolbox import built_in_tool


def _may_hand_over(chain: Sequence[Definition]) -> bool:
    """The agent that holds the conversation may, and so may its seats. One that is only a tool of it may not."""
    return "handover" in chain[0].options and all(one.seat for one in chain[1:])


def _check(context: CheckContext) -> Iterator[Problem]:
    definition = context.node.definition
    if _may_hand_over(context.chain) and TOOL in definition.tools:
        place = definition.written.nearest("tools", TOOL).key_place
        yield Problem(place, f"'handover' gives the agent a tool called {TOOL}.", "Give this one another name.")
    if not (written := definition.written.get("handover")):
        return
    if definition.seat and not definition.seat_file:
        yield Problem(written.key_place, "The whole agency hands over, so 'handover' goes at the top of the file.")
    elif len(context.chain) > 1:
        if "handover" not in context.chain[0].options:
            message = f"This does nothing while the agent works for {context.chain[0].name}, which has no 'handover'."
            yield warning(written.key_place, message)
    elif not definition.options["history"]:
        message = "Staff answer in a stored conversation, and with 'history: false' none is stored."
        yield Problem(written.key_place, message, "Take out one of the two.")
    for text in filter(None, (written.get("when"), *written.nearest("words").entries.values())):
        if isinstance(text.value, str) and not text.value.strip() and not text.unresolved:
            yield Problem(text.place, "This is empty.", "Write something, or leave the setting out.")
    if (target := written.get("notify")) and not target.has_errors:
        if len(target.entries) != 1:
            yield Problem(target.key_place, "'notify' names one chat.", "For example:  notify: {slack: C0123456}")
        for kind in target.entries.keys() - definition.options.get("channels", {}).keys():
            hint = "Add it there, with its token. Without 'notify', staff are told on the page and in the server's log."
            message = f"Staff are not told there, because this agent has no '{kind}' under 'channels'."
            yield warning(target.entries[kind].key_place, message, hint)


def _tools(builder: Builder, chain: Chain, so_far: Offered) -> Offered:
    if not _may_hand_over([node.definition for node in chain]):
        return []
    entry = Declaration(TOOL, TOOL_KINDS["returns"], {}, chain[-1].definition)
    return built_in_tool(builder, chain, entry, so_far, lambda: hand_over_tool(chain[0].definition))


def _turn_layers(builder: Builder, chain: Chain) -> Iterator[PlacedLayer]:
    if len(chain) == 1 and _may_hand_over([chain[0].definition]):
        yield Position.HANDOVER, EndTurn(chain[0].definition)


def _loop_layers(builder: Builder, chain: Chain, spec: LoopSpec) -> Iterator[PlacedLayer]:
    if _may_hand_over([node.definition for node in chain]):
        yield Position.HANDOVER, StopAfterCall()


def _powers(agent: AgentSnapshot) -> Iterator[Power]:
    if isinstance(settings := agent.settings.get("handover"), dict):
        text = "It can now hand a conversation over to staff, who can then read all of it."
        yield Power(text, text, (("handover",),))
        if settings.get("notify"):
            to = quote(value_text(settings["notify"], ("handover", "notify")))
            text = f"Notices of a handover, with the customer's last message and address, now go to {to}."
            yield Power(text, text, (("handover", "notify"),))


FEATURE = Feature(
    check=_check,
    tool_names=lambda definition: [TOOL] if "handover" in definition.options else [],
    tools=_tools,
    turn_layers=_turn_layers,
    loop_layers=_loop_layers,
    powers=_powers,
)
