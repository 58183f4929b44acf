"""Safety settings that could not do what they say."""

from collections.abc import Iterator, Sequence

from runner.core.usage import Usage
from runner.definitions.loader import Definition
from runner.definitions.problems import DefinitionError, Problem, warning
from runner.definitions.tool_checks import SERVER_TOOLS
from runner.models.connect import ModelPlans
from runner.models.pricing import cost_of
from runner.plugin.declaration import Declaration
from runner.safety.conditions import Condition
from runner.tools.kinds import declarations
from runner.tools.permissions import Policy


def safety_problems(chain: Sequence[Definition]) -> Iterator[Problem]:
    """Those of the last definition, which works for the ones before it."""
    definition, policy = chain[-1], Policy(tuple(one.options for one in chain))
    for tool in declarations(definition):
        yield from _condition_problems(tool)
        reason = policy.denial(tool.settings, None, changes_world=_plainly_writes(tool))
        if reason and ("tier" in reason or tool.kind in ("command", "python", "mcp")) and "spawn" not in reason:
            yield warning(tool.written.key_place, f"'{tool.name}' is not given to the model, because of {reason}.")
        if (
            tool.kind in SERVER_TOOLS
            and not reason
            and policy.ask_when(tool.settings, [tool.name], changes_world=False)
        ):
            message = f"Nobody can be asked before the provider runs '{tool.name}', so it is not given to the model."
            yield warning(tool.written.key_place, message)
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
    if definition.written.trail(("hitl", "handler"))[2:] and own != (
        stricter_handler(chain) or chain[0].options["hitl"]["handler"]
    ):
        yield warning(
            handler.key_place,
            f"When this agent works for {chain[0].name}, a stricter handler decides, and not this one.",
        )
    if "guardrails" in definition.options:
        from runner.safety import guardrails

        yield from guardrails.check(definition)


def stricter_handler(chain: Sequence[Definition]) -> str | None:
    """The first agent's handler decides for all, unless one below it leaves less to be decided without a person."""
    order = ["terminal", "stored", "reject"]
    first = chain[0].options["hitl"]["handler"]
    written = [one.options["hitl"].get("handler") for one in chain[1:] if one.written.trail(("hitl", "handler"))[2:]]
    strictest = max((handler for handler in (first, *written) if handler in order), key=order.index, default=first)
    return str(strictest) if strictest != first else None


def _plainly_writes(tool: Declaration) -> bool:
    if "readOnly" in tool.settings:
        return not tool.settings["readOnly"]
    return tool.kind == "writeFile" or (tool.kind == "http" and tool.group("url")["method"] not in ("GET", "HEAD"))


def _condition_problems(tool: Declaration) -> Iterator[Problem]:
    setting = tool.written.entries.get("askWhen")
    if setting is None or not isinstance(setting.value, str) or setting.unresolved:
        return
    try:
        condition = Condition(setting)
    except DefinitionError as error:
        yield from error.problems
        return
    if (
        "parameters" in tool.settings
        or tool.kind in ("returns", "http", "table", "command")
        or tool.settings.get("handledByCaller")
    ):
        definition = tool.definition
        known = [
            *tool.parameters.get("properties", {}),
            *definition.options.get("vars", {}),
            *definition.variables,
            "user",
        ]
        yield from condition.unknown_names(known)


def cost_problems(definition: Definition, used: Sequence[ModelPlans]) -> Iterator[Problem]:
    """`used` are the models of the agent and of all that it hands work to."""
    limits = definition.written.nearest("controls").entries if "controls" in definition.written.entries else {}
    limit = limits.get("maxCostUSD") or limits.get("maxDailyCostUSD")
    if limit is None:
        return
    for one in (plan for plans in used for plan in (plans.main, *plans.fallbacks, *plans.others, *plans.side.values())):
        if cost_of(one.choice.provider, one.info, Usage(1, 1)) is None:
            message = f"This limit cannot be kept, because the price of {one.choice.id} is not known."
            yield Problem(limit.key_place, message, "Give it beside the model:  price: {input: 2, output: 10}")
