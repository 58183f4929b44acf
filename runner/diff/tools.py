"""What an agent's tools can do and when they ask, once every safety setting has had its say."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from runner.agencies.feature import launches
from runner.agencies.launch_request import LAUNCH
from runner.core.messages import Json
from runner.plugin.changes import Change, Key, quote
from runner.plugin.rules import UNSET
from runner.plugin.setting_values import quoted_value
from runner.plugin.snapshot import AgentSnapshot
from runner.plugin.tool_declaration import Declaration
from runner.plugin.tool_kind import ToolAction
from runner.tools.factory import module_of
from runner.tools.kinds import AGENT, declarations
from runner.tools.permissions import listed_names, policy_of

_POLICY_KEYS = (("security",), ("guardrails", "tier"), ("permissions",), ("hitl", "approvals"))
_THRESHOLD = re.compile(r"\s*([\w.]+)\s*([<>])(=?)\s*(-?\d+(?:\.\d+)?)\s*")


class Ability(NamedTuple):
    """What one offered tool can do, and when it asks first."""

    key: Key
    action: ToolAction
    asks: bool | str


def abilities(agent: AgentSnapshot, also_named: Collection[str] = ()) -> dict[str, Ability]:
    """By label, for the tools that are offered."""
    found, policy = {}, policy_of(agent.chain)
    entries = [
        (("tools", tool.name), tool, _actions(tool, agent.settings["tools"][tool.name], also_named))
        for tool in declarations(agent.definition)
    ]
    if launches(agent.definition):
        launch = ToolAction(LAUNCH, "put a team of its own to work", is_risky=True, writes=False)
        entries.append((("agencies", "launch"), Declaration(LAUNCH, AGENT, {}, agent.definition), [launch]))
    for key, tool, actions in entries:
        for action in actions:
            names = [action.tool, tool.name]
            writes = not tool.settings["readOnly"] if "readOnly" in tool.settings else action.writes
            asks = policy.ask_when(tool, names, changes_world=writes)
            if not policy.denial(tool, names, changes_world=writes) and not (asks and tool.kind.is_server_tool):
                label = " of ".join(map(quote, dict.fromkeys(names)))
                found[label] = Ability(key, action._replace(writes=writes), asks)
    return found


def _actions(tool: Declaration, written: Json, also_named: Collection[str]) -> Iterable[ToolAction]:
    kind = tool.kind
    if kind.action is None:
        return module_of(kind).actions(tool, written, also_named)
    value, folder = (quoted_value(written.get(key, UNSET), ("tools", tool.name, key)) for key in (kind.name, "folder"))
    identity = written.get(kind.name) if "{value}" in kind.action else None
    action = kind.action.format(value=value, folder=folder)
    return [ToolAction(tool.name, action, kind.is_risky, bool(tool.writes), identity=identity)]


def tool_changes(old: AgentSnapshot | None, new: AgentSnapshot) -> Iterator[Change]:
    chains = [*new.chain, *(old.chain if old else ())]
    own = {name for one in chains for name in one.definition.tools}
    named = sorted({item.value for one in chains for item in listed_names(one.definition.written)} - own)
    before, after = abilities(old, named) if old else {}, abilities(new, named)
    for label, now in after.items():
        whole_server = quote(now.key[1])
        was, causes = before.get(label) or before.get(whole_server), (now.key, *_POLICY_KEYS)
        is_same = was and (
            was.action.identity == now.action.identity if now.action.identity else was.action.words == now.action.words
        )
        # The line for the whole server covers each tool of it that is treated alike.
        if label != whole_server and whole_server in after and (not is_same or was == before.get(whole_server)):
            continue
        if (
            was is None
            and old
            and now.key[0] == "tools"
            and now.key[1] in old.definition.tools
            and not now.action.server
        ):
            text = f"The tool {label} was ruled out, and can now {now.action.words}. It {_asking(now.asks)}."
        elif not is_same and now.action.is_risky:
            subject = f"The tool {label} can now" if was else f"A new tool, {label}, can"
            effect = ", which may change something" * now.action.writes
            text = f"{subject} {now.action.words}{effect}. It {_asking(now.asks)}."
        elif was and _asks_less(was.asks, now.asks):
            text = f"The tool {label} now {_asking(now.asks)}. Before, it {_asking(was.asks, 'asked')}."
            yield Change("power", text, ((*now.key, "askWhen"), *causes), is_whole=True)
            continue
        elif was and was.action.writes and not now.action.writes and now.action.is_risky:
            text = f"The tool {label} is now taken to change nothing, though it can {now.action.words}."
        else:
            continue
        yield Change("power", text, causes)


def _asking(asks: bool | str, verb: str = "asks") -> str:
    if isinstance(asks, str):
        return f"{verb} for approval only when {quote(asks)}"
    return f"{'always' if asks else 'never'} {verb} for approval"


def _asks_less(old: bool | str, new: bool | str) -> bool:
    """A new condition counts unless it plainly holds whenever the old one did."""
    if old is False or new is True or "".join(str(old).split()) == "".join(str(new).split()):
        return False
    first, second = _THRESHOLD.fullmatch(str(old)), _THRESHOLD.fullmatch(str(new))
    if not first or not second or first[2] != second[2]:
        return True
    # The day's total is never less than this call's part in it.
    if second[1] not in (first[1], f"total.{first[1]}" if first[2] == ">" and float(second[4]) >= 0 else None):
        return True
    sign = 1 if first[2] == ">" else -1
    return (sign * float(second[4]), not second[3]) > (sign * float(first[4]), not first[3])
