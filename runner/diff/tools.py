"""What an agent's tools can do and when they ask, once every safety setting has had its say."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from runner.definitions.path_suggestions import read_named
from runner.definitions.problems import DefinitionError
from runner.definitions.tool_checks import SERVER_TOOLS
from runner.plugin.changes import Change, Key, quote
from runner.plugin.declaration import Declaration
from runner.plugin.setting_values import plain
from runner.plugin.snapshot import AgentSnapshot
from runner.tools.kinds import declarations
from runner.tools.openapi_file import operations_in
from runner.tools.permissions import listed_names, policy_of
from runner.tools.request_parts import READS

_POLICY_KEYS = (("security",), ("guardrails", "tier"), ("permissions",), ("hitl", "approvals"))
_THRESHOLD = re.compile(r"\s*([\w.]+)\s*([<>])(=?)\s*(-?\d+(?:\.\d+)?)\s*")
_BUILT_IN = {
    "readFile": "read files",
    "listFiles": "list files",
    "writeFile": "write files",
    "fetchPage": "open web pages",
    "webFetch": "open web pages",
    "webSearch": "search the web",
}


class Ability(NamedTuple):
    key: Key
    # Follows "can".
    action: str
    # Reading one fixed source is not, beyond the host that it contacts.
    is_power: bool
    changes_world: bool = False
    asks: bool | str = False
    # An address that is in an API's description, and so in no setting.
    server: str = ""
    # Tells actions apart where their wording hides a secret.
    exactly: Any = None


def abilities(worker: AgentSnapshot, also_named: Collection[str] = ()) -> dict[str, Ability]:
    """Of the tools that are offered. An MCP server's are not known, so those `also_named` are taken to be its."""
    found, policy = {}, policy_of(worker.chain)
    for tool in declarations(worker.definition):
        for name, ability in _offers(tool, worker.settings["tools"][tool.name], also_named):
            changes = not tool.settings["readOnly"] if "readOnly" in tool.settings else ability.changes_world
            asks = policy.ask_when(tool.settings, [name, tool.name], changes_world=changes)
            denied = policy.denial(tool.settings, [name, tool.name], changes_world=changes)
            if not denied and not (asks and tool.kind in SERVER_TOOLS):
                label = quote(name) if name == tool.name else f"{quote(name)} of {quote(tool.name)}"
                found[label] = ability._replace(asks=asks, changes_world=changes)
    name = "launch_agency"
    if worker.definition.options.get("agencies", {}).get("launch") and not policy.denial(
        {}, [name], changes_world=False
    ):
        asks = policy.ask_when({}, [name], changes_world=False)
        found[quote(name)] = Ability(("agencies", "launch"), "put a team of its own to work", True, asks=asks)
    return found


def _offers(tool: Declaration, written: dict[str, Any], also_named: Collection[str]) -> Iterator[tuple[str, Ability]]:
    key, kind = ("tools", tool.name), tool.kind
    value = written.get(kind)
    group = value if isinstance(value, dict) else {}

    def shown(value: Any, name: str) -> str:
        return quote(plain(value, (*key, name)))

    if kind == "openapi":
        with suppress(DefinitionError):
            file = tool.written.nearest("openapi", "path")
            for one in operations_in(read_named(file, tool.definition.files)) if isinstance(file.value, str) else ():
                if "allow" not in group or {one.id, one.name} & set(group["allow"]):
                    writes, base = one.method not in READS, group.get("baseUrl", one.server)
                    action = f"send {quote(one.method)} to {quote(base.rstrip('/') + one.path)}"
                    yield one.name, Ability(key, action, writes, writes, server=base)
    elif kind == "mcp":
        server = group.get("command") or group.get("url")
        where = shown(server, "command")
        for name in group.get("allow") or [tool.name, *also_named]:
            action = f"use {'any tool of ' * (name == tool.name)}the MCP server {where}"
            yield name, Ability(key, action, True, True, exactly=server)
    elif kind == "http":
        method, url = group.get("method", "GET"), group.get("url", value)
        writes = method not in READS
        yield tool.name, Ability(key, f"send {quote(method)} to {shown(url, 'url')}", writes, writes)
    elif kind in ("command", "python"):
        what = "program" if kind == "command" else "Python function"
        yield tool.name, Ability(key, f"run the {what} {shown(value, kind)}", True, True, exactly=value)
    elif kind in _BUILT_IN:
        where = f" in {shown(written['folder'], 'folder')}" if "folder" in written else ""
        yield tool.name, Ability(key, _BUILT_IN[kind] + where, True, kind == "writeFile")
    elif kind == "handledByCaller":
        yield tool.name, Ability(key, "ask the calling program to act", not written.get("readOnly"))
    else:
        yield tool.name, Ability(key, "be used", False)


def tool_changes(old: AgentSnapshot | None, new: AgentSnapshot) -> Iterator[Change]:
    chains = [*new.chain, *(old.chain if old else ())]
    own = {name for one in chains for name in one.definition.tools}
    named = sorted({item.value for one in chains for item in listed_names(one.definition)} - own)
    before, after = abilities(old, named) if old else {}, abilities(new, named)
    for label, now in after.items():
        whole_server = quote(now.key[1])
        was, causes = before.get(label) or before.get(whole_server), (now.key, *_POLICY_KEYS)
        is_same = was and (was.exactly == now.exactly if now.exactly else was.action == now.action)
        # The line for the whole server covers each tool of it that is treated alike.
        if label != whole_server and whole_server in after and (not is_same or was == before.get(whole_server)):
            continue
        if was is None and old and now.key[0] == "tools" and now.key[1] in old.definition.tools and not now.server:
            text = f"The tool {label} was ruled out, and can now {now.action}. It {_asking(now.asks)}."
        elif not is_same and now.is_power:
            subject = f"The tool {label} can now" if was else f"A new tool, {label}, can"
            effect = ", which may change something" * now.changes_world
            text = f"{subject} {now.action}{effect}. It {_asking(now.asks)}."
        elif was and _asks_less(was.asks, now.asks):
            text = f"The tool {label} now {_asking(now.asks)}. Before, it {_asking(was.asks, 'asked')}."
            yield Change("power", text, ((*now.key, "askWhen"), *causes), is_whole=True)
            continue
        elif was and was.changes_world and not now.changes_world and now.is_power:
            text = f"The tool {label} is now taken to change nothing, though it can {now.action}."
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
    if not first or not second or first.group(1, 2) != second.group(1, 2):
        return True
    sign = 1 if first[2] == ">" else -1
    return (sign * float(second[4]), not second[3]) > (sign * float(first[4]), not first[3])
