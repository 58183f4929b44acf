"""Checks of each entry under `tools`, and of the settings that name tools."""

from collections import Counter
from collections.abc import Collection, Iterator

from runner.core.messages import ToolSpec
from runner.core.patterns import lazy_pattern
from runner.core.text import count, listing, nearest, shorten
from runner.definitions.loader import Definition
from runner.definitions.path_suggestions import suggest
from runner.definitions.problems import Problem, errors_in, note, warning
from runner.definitions.setting import Setting, if_enabled, is_known
from runner.plugin.feature import CheckContext
from runner.plugin.node import Node
from runner.plugin.tool_declaration import Declaration, tool_shape
from runner.tools.budget import MAX_TOOLS, misfit
from runner.tools.factory import module_of
from runner.tools.fixed_checks import fixed_problems, schemas_of
from runner.tools.kinds import COMMON_SETTINGS, HANDLED_BY_CALLER, TOOL_KINDS, declarations, kind_keys
from runner.tools.permissions import Policy, listed_names
from runner.tools.public_access import is_public, public_problems

_PREFIX = lazy_pattern(r"[A-Za-z_][A-Za-z0-9_-]{0,31}")


def tool_problems(context: CheckContext) -> Iterator[Problem]:
    chain, node = context.chain, context.node
    provided = [tool.spec.name for tool in context.overrides.tools]
    policy, has_provided = Policy(tuple(one.options for one in chain)), all(one.seat for one in chain[1:])
    sound = []
    for tool in declarations(node.definition):
        if not (has_provided and tool.name in provided):
            agency = chain[-2].written if node.definition.seat else None
            yield from _kind_problems(tool, agency, is_for_model=_shows_tools(node.definition))
        # Nothing more is said of a tool that is already known to have something wrong with it.
        if not any(item.has_errors for item in tool.written.walk()):
            problems = list(getattr(module_of(tool.kind), "check", lambda tool: ())(tool)) if tool.kind.module else []
            if "fixed" in tool.settings and not (errors_in(problems) or (has_provided and tool.name in provided)):
                problems += fixed_problems(tool)
            if is_public(chain[0]) and not (errors_in(problems) or policy.denial(tool, None, changes_world=False)):
                problems += public_problems(tool, chain[0])
            sound += [] if errors_in(problems) else [tool]
            yield from problems
        yield from _not_offered(tool, policy)
    yield from _too_many(node, policy, sound)
    if not has_toolsets(node):
        names = [name for inner in node.walk() for name in (*inner.definition.tools, *inner.built_in_tools)]
        yield from unknown_tool_names(node.definition.written, [*names, *provided])


def _shows_tools(definition: Definition) -> bool:
    """Whether a model is told of its tools."""
    if definition.seats:
        return definition.has_lead or any(map(_shows_tools, definition.seats.values()))
    return not definition.is_plain


def may_have_too_many(definition: Definition) -> bool:
    """Whether its tools may turn out not to fit the model."""
    if not _shows_tools(definition):
        return False
    return len(definition.tools) > MAX_TOOLS or any(tool.kind.is_toolset for tool in declarations(definition))


def _too_many(node: Node, policy: Policy, tools: list[Declaration]) -> Iterator[Problem]:
    """Says what becomes of tools that do not fit, as far as they are known without starting a server."""
    options = node.definition.options
    if if_enabled(options.get("discovery")) or not may_have_too_many(node.definition):
        return
    listed = [
        (ToolSpec(name, "", schema), tool)
        for tool in tools
        if tool.kind.is_toolset or tool.kind.is_described_in_file
        for name, schema in schemas_of(tool).items()
        if not policy.denial(tool, [name, tool.name], changes_world=False)
    ]
    if not (reason := misfit([spec for spec, _ in listed], node.window)):
        return
    message = f"This agent has {count(len(listed), 'tool')}, and {reason}."
    if "discovery" in options:
        hint = "List those you want under 'allow', or remove this, so that only those that suit a message are shown."
        yield warning(node.definition.written.nearest("discovery").key_place, message, hint)
    else:
        largest = Counter(tool.name for _, tool in listed).most_common(1)[0][0]
        message += " So the model is shown those that share words with the message, and can search for the others."
        hint = "It chooses better if you list those you want under 'allow', or add  discovery: true"
        yield note(node.definition.written.nearest("tools", largest).key_place, message, hint)


def has_toolsets(node: Node) -> bool:
    """Whether it, or an agent below it, has tools whose names are known only once it is built."""
    return any(tool.kind.is_toolset for inner in node.walk() for tool in declarations(inner.definition))


def unknown_tool_names(written: Setting, known: Collection[str]) -> Iterator[Problem]:
    """Finds misspelt tool names in safety settings, which would leave the real tool unguarded."""
    for item in named_in_safety_settings(written):
        if item.value not in known and not item.unresolved:
            yield no_such_tool(item, known, if_none="This agent has no tools.")


def no_such_tool(item: Setting, known: Collection[str], *, if_none: str) -> Problem:
    # A toolset's tool goes by its name with the prefix.
    close = sorted(name for name in known if name.endswith((f"_{item.value}", f"-{item.value}")))[:3]
    message = f"There is no tool called '{item.value}'."
    return suggest(item, message, close or nearest(item.value, known), tools_hint(known) if known else if_none)


def tools_hint(known: Collection[str]) -> str:
    return shorten(f"The tools are {listing(sorted(known))}.", 600)


def is_misspelt(name: str, known: Collection[str]) -> bool:
    """For a name whose tool may be yet to come. It is strict, as delete_order is no misspelling of get_order."""
    return bool(nearest(name, known, cutoff=0.85))


def named_in_safety_settings(written: Setting) -> list[Setting]:
    teams = written.entries.get("agencies")
    return [*listed_names(written), *(listed_names(teams) if teams else ())]


def _kind_problems(tool: Declaration, agency: Setting | None, *, is_for_model: bool) -> Iterator[Problem]:
    name, kind, written = tool.name, tool.kind, tool.written
    place, settings = written.key.place if written.key else written.nearest("name").place, written.entries
    keys, by_caller = kind_keys(settings), settings.get("handledByCaller")
    if len(keys) > 1:
        message = f"'{name}' has both '{keys[0]}' and '{keys[1]}', and a tool does one thing."
        yield Problem(settings[keys[1]].key_place, message, "Keep one, or make two tools.")
        return
    if written.has_errors:
        return
    if kind.name not in TOOL_KINDS:
        yield Problem(place, f"This version of agentrun cannot run a tool of the kind {kind.name}.")
        return
    if keys and by_caller and by_caller.value:
        message = f"'{name}' has '{keys[0]}', so it cannot also be handled by the caller."
        yield Problem(by_caller.key_place, message, "Keep one of the two.")
    elif not keys and not (by_caller and by_caller.value):
        message = f"'{name}' has nothing that carries it out, so the run will end when the model calls it."
        hint = "Give it http, table or returns or, if a program of yours carries it out,  handledByCaller: true"
        yield warning(place, message, hint)
    for setting in settings.keys() - {*COMMON_SETTINGS, HANDLED_BY_CALLER.name, *keys, *kind.accepts}:
        suited = [other.name for other in TOOL_KINDS.values() if setting in other.accepts]
        message = f"'{setting}' has no effect on a tool of the kind {kind.name}."
        yield Problem(settings[setting].key_place, message, f"It is for {listing(suited)}. Remove it.")
    if "description" not in settings and kind.is_described_in_file and is_for_model:
        message = f"'{name}' has no description, so the model has to guess what it is for."
        yield warning(place, message, "Add one under it:  description: What it does, and when to use it.")
    if kind.requires and kind.requires not in settings:
        about = tool_shape().properties[kind.requires]
        hint = f"{about.get('description')}\nFor example:  {kind.requires}: {about.get('examples')[0]}"
        yield Problem(place, f"'{name}' needs '{kind.requires}'.", hint)
    # A seat's tool is handed the `askWhen` of the agency's tool of that name, which is no mistake of the seat's.
    inherited = agency and agency.nearest("tools", name).entries.get("askWhen")
    for setting in settings.keys() & {"askWhen", "timeoutMs", "maxResultChars"} if kind.is_server_tool else ():
        if inherited and inherited.place == settings[setting].place:
            continue
        message = f"The provider runs {kind.name} itself, so '{setting}' cannot apply."
        yield Problem(settings[setting].key_place, message, "Remove it.")
    if (whole := written.nearest("parameters", "type")).value == "array":
        yield Problem(whole.place, "A tool's parameters are a group, not a list.", "Give the list a name.")
    if kind.is_toolset:
        yield from _prefix_problems(tool)


def _prefix_problems(tool: Declaration) -> Iterator[Problem]:
    given = [one for one in (tool.written.get("prefix"), tool.written.get(tool.kind.name, "prefix")) if one]
    if len({one.value for one in given}) > 1:
        yield Problem(given[0].key_place, f"'{tool.name}' has two different prefixes.", "Keep one.")
    for one in given:
        if is_known(one) and not _PREFIX.fullmatch(one.value):
            hint = "Use up to 32 letters (a to z), digits, _ and -, and start with a letter:  prefix: shop"
            yield Problem(one.place, f"Models do not accept a tool whose name starts with '{one.value}'.", hint)


def _not_offered(tool: Declaration, policy: Policy) -> Iterator[Problem]:
    reason, place = policy.denial(tool, None, changes_world=tool.writes is True), tool.written.key_place
    if (
        reason
        and (reason.startswith("security.tier") or tool.kind.writes == "unknown")
        and not reason.startswith("permissions.spawn")
    ):
        yield warning(place, f"'{tool.name}' is not given to the model, because of {reason}.")
    if tool.kind.is_server_tool and not reason and policy.ask_when(tool, [tool.name], changes_world=False):
        message = f"Nobody can be asked before the provider runs '{tool.name}', so it is not given to the model."
        yield warning(place, message)
