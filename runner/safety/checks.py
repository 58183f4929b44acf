"""Checks of `hitl`, `askWhen` and the limits on cost."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

from runner.core.principal import USER_VARIABLES
from runner.core.usage import Usage
from runner.definitions.loader import Definition
from runner.definitions.problems import DefinitionError, Problem, warning
from runner.definitions.setting import Setting
from runner.models.pricing import cost_of
from runner.plugin.feature import CheckContext
from runner.plugin.node import Node
from runner.plugin.tool_declaration import Declaration
from runner.safety.conditions import Condition
from runner.tools.kinds import HANDLED_BY_CALLER, declarations

# The limits on the spend of many runs, longest first.
CAPS = ("maxMonthlyCostUSD", "maxDailyCostUSD", "maxDailyCostPerUserUSD")
COST_LIMITS = ("maxCostUSD", *CAPS)


def safety_problems(context: CheckContext) -> Iterator[Problem]:
    chain, definition = context.chain, context.node.definition
    for tool in declarations(definition):
        yield from _condition_problems(tool)
    yield from _cost_problems(context.node)
    handler = definition.written.nearest("hitl", "handler")
    if handler.key and handler.key.text == "handler" and isinstance(handler.value, dict) and not handler.has_errors:
        if len(handler.entries.keys() & {"webhook", "judge"}) != 1:
            yield Problem(handler.key_place, "A handler has either 'webhook' or 'judge'.")
        elif "judge" in handler.entries and "headers" in handler.entries:
            yield Problem(
                handler.entries["headers"].key_place, "'headers' is for a webhook, and has no effect on a judge."
            )
        elif (
            (url := handler.entries.get("webhook"))
            and not url.unresolved
            and not url.value.startswith(("http://", "https://"))
        ):
            yield Problem(url.place, "This is not a web address.", "It should look like  https://approvals.example/ask")
    own = definition.options["hitl"]["handler"]
    if definition.written.get("hitl", "handler") and own != (
        stricter_handler(chain) or chain[0].options["hitl"]["handler"]
    ):
        yield warning(
            handler.key_place,
            f"When this agent works for {chain[0].name}, a stricter handler decides, and not this one.",
        )
    if definition.written.get("hitl", "approvers") or definition.written.get("hitl", "selfApproval"):
        from runner.safety.approvers import approver_problems

        yield from approver_problems(chain, stricter_handler(chain) or chain[0].options["hitl"]["handler"])
    if "guardrails" in definition.options:
        from runner.safety import guardrails

        yield from guardrails.check(definition)


def stricter_handler(chain: Sequence[Definition]) -> str | None:
    """The handler of an agent below the first, if it leaves less to be decided without a person."""
    order = ["terminal", "stored", "reject"]
    first = chain[0].options["hitl"]["handler"]
    written = [one.options["hitl"].get("handler") for one in chain[1:] if one.written.get("hitl", "handler")]
    strictest = max((handler for handler in (first, *written) if handler in order), key=order.index, default=first)
    return str(strictest) if strictest != first else None


def _condition_problems(tool: Declaration) -> Iterator[Problem]:
    setting = tool.written.entries.get("askWhen")
    if setting is None or not isinstance(setting.value, str) or setting.unresolved:
        return
    try:
        condition = Condition(setting)
    except DefinitionError as error:
        yield from error.problems
        return
    is_description_only = tool.kind is HANDLED_BY_CALLER and not tool.settings.get("handledByCaller")
    is_described = "parameters" in tool.settings or (tool.kind.is_described_in_file and not is_description_only)
    parameters, definition = tool.parameters.get("properties", {}), tool.definition
    known = [*parameters, *definition.options.get("vars", {}), *definition.variables, "user", *USER_VARIABLES]
    if is_described:
        yield from condition.unknown_names(known)
        if "total" in condition.daily_names(known):
            yield from condition.total_problems(parameters)


def _cost_problems(node: Node) -> Iterator[Problem]:
    controls = node.definition.written.entries.get("controls")
    limits = [controls.entries[name] for name in COST_LIMITS if controls and name in controls.entries]
    return unknown_prices(node, limits[:1])


def uncounted_spend(
    chain: Sequence[Definition], setting: Setting, has_price: Callable[[], bool], limits: Sequence[str] = COST_LIMITS
) -> Iterator[Problem]:
    """Warns of an embedding or speech model that a limit on cost covers, and whose price is not known."""
    limit = next((name for one in chain for name in limits if name in one.options["controls"]), None)
    if limit and not has_price():
        message = f"The price of this model is not known, so what it costs does not count toward controls.{limit}."
        yield warning(setting.place, message, "If it is not free, choose another, or set a limit with its provider.")


def unknown_prices(node: Node, limits: Sequence[Setting]) -> Iterator[Problem]:
    """Reports each limit on cost that covers a model with no known price."""
    for limit, one in product(limits, node.all_plans if limits else ()):
        if cost_of(one.choice.provider, one.info, Usage(1, 1)) is None:
            message = f"This limit cannot be kept, because the price of {one.choice.id} is not known."
            yield Problem(limit.key_place, message, "Give it beside the model:  price: {input: 2, output: 10}")
