"""Routes that list the names of a project's keys and set them. No route gives a value back."""

from collections.abc import Iterable
from pathlib import Path

from runner.core.messages import Json
from runner.core.secrets import is_secret_name
from runner.definitions.environment import environment_of, is_overridden
from runner.server.auth import HttpError
from runner.server.endpoints import RouteCall, Routes, field, invalid
from runner.server.studio.history.commits import commit_options
from runner.server.studio.home.access import on_disk
from runner.server.studio.home.env_file import write_variables
from runner.server.studio.home.variable_names import provider_keys, variables_in, why_not_settable

routes = Routes()
# For each agent's file, the variables that it names, and whether it needs each.
_Named = dict[Path, dict[str, bool]]


def overridden_note(names: Iterable[str]) -> str:
    return " ".join(
        f"The server was started with a {name} of its own, which wins. This one is used once it is started without."
        for name in names
        if is_overridden(name)
    )


async def _named_by_agents(call: RouteCall) -> _Named:
    registry = call.context.host.registry
    files = {agent.path: agent.files for agent in (await registry.newest()).values()}
    files |= {path: looked_at for path, (looked_at, _) in registry.broken.items()}
    return await on_disk(lambda: {path: variables_in(one.sources.values()) for path, one in files.items()})


def _why_not_yours(call: RouteCall, name: str, named: _Named, is_set: bool) -> str:
    users = [path for path, names in named.items() if name in names]
    is_own = all(call.principal.may_use(path.name) for path in users) and (bool(users) or not is_set)
    if call.principal.agents is None or (is_own and name.upper() not in provider_keys()):
        return ""
    return f"{name} is not only for the agents that your link reaches, so ask whoever runs this server."


@routes.add("GET", "/api/studio/keys", "edit")
async def list_keys(call: RouteCall) -> Json:
    named, environment = await _named_by_agents(call), await on_disk(lambda: environment_of(call.context.host.root))
    mine = {path: names for path, names in named.items() if call.principal.may_use(path.name)}
    names = {name for one in mine.values() for name in one}
    if call.principal.agents is None:
        names |= {name for name in environment.places if not why_not_settable(name)}
        names |= {name for name in provider_keys() if environment.values.get(name)}

    def row(name: str) -> Json:
        is_set = bool(environment.values.get(name))
        return {
            "name": name,
            "isSet": is_set,
            "isNeeded": any(one.get(name) for one in mine.values()),
            "isOverridden": is_overridden(name),
            "usedBy": sorted(path.stem for path, one in mine.items() if name in one),
            "locked": why_not_settable(name) or _why_not_yours(call, name, named, is_set),
        }

    return {"keys": [row(name) for name in sorted(names)]}


@routes.add("PUT", "/api/studio/keys/{name}", "edit")
async def set_key(call: RouteCall) -> Json:
    root, name, body = call.context.host.root, call.part("name"), await call.json()
    if why := why_not_settable(name):
        raise invalid(why)
    is_set = name in (await on_disk(lambda: environment_of(root))).values
    if why := _why_not_yours(call, name, await _named_by_agents(call), is_set):
        raise HttpError(403, "permission_denied", why)
    if not (value := field(body, "value", str).strip()):
        raise invalid("Paste the value first.")
    commit = await on_disk(lambda: write_variables(root, {name: value}, commit_options(call.principal, body)))
    await call.context.host.registry.newest()
    notes = [f"{name} is saved.", overridden_note([name]), commit["message"] if commit else ""]
    if not is_secret_name(name):
        notes.append("Its name does not end in KEY, TOKEN, SECRET or PASSWORD, so it shows wherever an agent uses it.")
    return {"name": name, "isSet": True, "isOverridden": is_overridden(name), "message": " ".join(filter(None, notes))}
