"""Routes that make, copy, rename and delete agents. With "preview", each only says what it would do."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from runner.core.messages import Json
from runner.core.text import listing, shorten
from runner.definitions.files import name_from
from runner.scaffold.starters import DEFAULT, starters
from runner.server.auth import HttpError
from runner.server.endpoints import RouteCall, Routes, field, invalid
from runner.server.studio.home import agent_changes
from runner.server.studio.home.access import agent_files, name_in, on_disk, require_whole_project
from runner.server.studio.home.change import Change, carry_out, is_preview, settings_in
from runner.server.studio.home.soul_files import add_soul, soul_called
from runner.server.studio.yaml_editor import ABSENT, value_at
from runner.store.agent_rename import has_records, has_waiting_runs, rename_agent

routes = Routes()
_AGENT = "/api/studio/agents/{agent}"


async def _file_of(call: RouteCall) -> Path:
    await call.context.host.registry.newest()
    if path := agent_files(call).get(call.part("agent")):
        return path
    raise HttpError(404, "model_not_found", f"There is no agent called '{shorten(call.part('agent'), 60)}'.")


async def add_agent(call: RouteCall, body: Json, plan: Callable[[], Change]) -> Json:
    """Carries out a change that writes a new agent to agents/."""
    root, registry = call.context.host.root, call.context.host.registry
    if await registry.newest() and not (root / "agents").is_dir():
        raise invalid(
            "This project keeps its agents outside a folder called agents, and a new one there would hide them. "
            "Copy one of them instead."
        )

    def planned() -> Change:
        change = plan()
        if change.id in map(str.lower, agent_files(call)):
            raise invalid(f"There is already an agent called {change.id}. Choose another name.")
        change.is_new_project = not any(root.glob("agents/[!.]*"))
        return change

    return await carry_out(call, body, planned)


@routes.add("POST", "/api/studio/agents", "edit")
async def make(call: RouteCall) -> Json:
    root, name = require_whole_project(call), name_in(body := await call.json())
    known = await on_disk(starters)
    if (starter := known.get(field(body, "starter", str, DEFAULT))) is None:
        raise invalid(f"'starter' must be {listing(known, 'or')}.")
    return await add_agent(call, body, partial(agent_changes.from_starter, root, starter, name))


@routes.add("POST", f"{_AGENT}/copy", "edit")
async def copy(call: RouteCall) -> Json:
    path, root, name = await _file_of(call), require_whole_project(call), name_in(body := await call.json())
    return await carry_out(call, body, partial(agent_changes.copied, root, path, name, agent_files(call)))


async def _require_idle(call: RouteCall, path: Path) -> None:
    host = call.context.host
    if path.stem in host.stats and host.stats[path.stem].in_progress:
        raise HttpError(409, "in_use", "It is answering someone just now. Try again in a moment.")
    if await has_waiting_runs(host.store, name_from(host.root, path)):
        raise HttpError(409, "in_use", "It is waiting for an approval. Decide that first, under Approvals.")


@routes.add("POST", f"{_AGENT}/rename", "edit")
async def rename(call: RouteCall) -> Json:
    path, root, name = await _file_of(call), require_whole_project(call), name_in(body := await call.json())
    in_chat, store = field(body, "inChat", bool, False), call.context.host.store
    plan = partial(agent_changes.renamed, root, path, name, agent_files(call), in_chat=in_chat)
    planned = await carry_out(call, body | {"preview": True}, plan)
    old, new = name_from(root, path), name_from(root, path.with_stem(planned["id"]))
    if new == old:
        return await carry_out(call, body, plan)
    await _require_idle(call, path)
    if await has_records(store, new):
        raise invalid(f"An earlier agent was called {planned['id']}, and its records remain. Choose another name.")
    if is_preview(body):
        return planned
    # The records go first, so that the agent is never served under its new name without its spending.
    await rename_agent(store, old, new)
    try:
        return await carry_out(call, body, plan)
    except Exception:
        await rename_agent(store, new, old)
        raise


@routes.add("POST", f"{_AGENT}/delete", "edit")
async def remove(call: RouteCall) -> Json:
    path, root = await _file_of(call), require_whole_project(call)
    await _require_idle(call, path)
    return await carry_out(call, await call.json(), partial(agent_changes.deleted, root, path))


@routes.add("POST", f"{_AGENT}/soul", "edit")
async def give_soul(call: RouteCall) -> Json:
    """Gives it the project's `soul`, or a new one called `name`."""
    path, root, body = await _file_of(call), require_whole_project(call), await call.json()
    existing = field(body, "soul", str, "")
    name = "" if existing else name_in(body)

    def plan() -> Change:
        change = Change(
            root, f"Give {path.stem} the {'soul' if existing else 'new soul'} {existing or name}", path.stem
        )
        soul_id = soul_called(root, existing).id if existing else add_soul(change, name)
        settings = settings_in(path)
        if value_at(settings, ("soul", "content")) is not ABSENT:
            change.notes.append("The soul that is written in the agent's own file is replaced.")
        has_path = value_at(settings, ("soul", "path")) is not ABSENT
        change.edit(path, [(("soul", "path") if has_path else ("soul",), soul_id)])
        return change

    return await carry_out(call, body, plan)
