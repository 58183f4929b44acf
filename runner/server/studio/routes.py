"""Routes to open an agent, check a draft of it, and save the draft."""

import asyncio
from pathlib import Path
from typing import Any, NamedTuple

from starlette.responses import JSONResponse, Response

from runner.core.messages import Json
from runner.definitions.files import Files
from runner.definitions.problems import DefinitionError, errors_in
from runner.definitions.shape import schema_file
from runner.plugin.overrides import Overrides
from runner.server.auth import HttpError
from runner.server.endpoints import RouteCall, Routes, field, invalid
from runner.server.openai_compat.errors import error_object
from runner.server.studio import views
from runner.server.studio.disk import saving, version_of, write_all
from runner.server.studio.draft import Changes, Draft
from runner.server.studio.soul_text import TRAITS
from runner.server.studio.yaml_editor import ABSENT, CannotEdit

routes = Routes()
_AGENT = "/api/studio/agents/{agent}"
_MAX_EDITS = 500


class _Target(NamedTuple):
    path: Path
    overrides: Overrides
    # What the server last looked at for it, and why it could not start that.
    files: Files
    failure: DefinitionError | None
    agents: views.Agents
    # The files of agents that the caller's link does not reach.
    barred: frozenset[Path]

    @property
    def stamp(self) -> str:
        """It changes when any of the agent's files does."""
        return version_of(repr([(path, stamp) for path, stamp in sorted(self.files.stamps.items())]))


async def _target(call: RouteCall) -> _Target:
    registry, name = call.context.host.registry, call.part("agent")
    agents = await call.agents()
    barred = frozenset(
        path for other, one in registry.agents.items() if other not in agents for path in one.files.sources
    )
    for path, (files, error) in registry.broken.items():
        if path.stem == name and name not in agents and call.principal.may_use(path.name):
            overrides = next((one.overrides for one in registry.agents.values()), Overrides())
            return _Target(path, overrides, files, error, agents, barred)
    agent = await call.agent()
    return _Target(agent.path, agent.overrides, agent.files, agent.stale, agents, barred)


@routes.add("GET", "/api/studio/schemas", "edit")
async def schemas(call: RouteCall) -> Json:
    return {name: schema_file(name) for name in ("agent.schema.json", "soul.schema.json")}


@routes.add("GET", "/api/studio/agents", "edit")
async def agent_list(call: RouteCall) -> list[Any]:
    """Lists the agents, including those that are not served because their files are broken."""
    registry = call.context.host.registry
    working = {name: agent.stale is None for name, agent in (await call.agents()).items()}
    found = {path.stem: False for path in registry.broken if call.principal.may_use(path.name)} | working
    return [{"id": name, "works": works} for name, works in sorted(found.items())]


@routes.add("GET", _AGENT, "edit")
async def open_agent(call: RouteCall) -> Json:
    return await _opened(call)


async def _opened(call: RouteCall) -> Json:
    target = await _target(call)
    view = await asyncio.to_thread(
        lambda: views.opened(Draft(target.path, target.overrides), target.agents, target.failure)
    )
    return view | {"stamp": target.stamp}


@routes.add("GET", f"{_AGENT}/stamp", "edit")
async def stamp(call: RouteCall) -> Json:
    return {"stamp": (await _target(call)).stamp}


@routes.add("POST", f"{_AGENT}/check", "edit")
async def check_draft(call: RouteCall) -> Json:
    target, changes = await _target(call), _changes_in(await call.json())

    def work() -> Json:
        draft = Draft(target.path, target.overrides)
        try:
            draft.apply(changes)
        except CannotEdit as error:
            return views.refused(draft, error)
        return views.examined(draft, draft.examine(), target.agents)

    return await asyncio.to_thread(work)


@routes.add("POST", f"{_AGENT}/save", "edit")
async def save_draft(call: RouteCall) -> Response | Json:
    target, body = await _target(call), await call.json()
    if objections := await asyncio.to_thread(_save, target, _changes_in(body), field(body, "versions", dict)):
        refusal = HttpError(422, "invalid_draft", "Nothing was saved, because there is a problem to put right first.")
        return JSONResponse(error_object(refusal) | objections, refusal.status)
    return await _opened(call)


def _save(target: _Target, changes: Changes, versions: Json) -> Json | None:
    """Saves the changes, or else returns what is wrong with the draft."""
    with saving:
        draft = Draft(target.path, target.overrides)
        _refuse_conflict([name for name, now in draft.versions.items() if versions.get(name, now) != now])
        try:
            draft.apply(changes)
        except CannotEdit as error:
            return views.refused(draft, error)
        if shared := [draft.name_of(path) for path in draft.changed if path in target.barred]:
            message = f"Nothing was saved, because {shared[0]} is also part of an agent that your link does not reach."
            raise HttpError(403, "permission_denied", message)
        findings = draft.examine()
        if errors_in(findings.problems):
            return views.examined(draft, findings, target.agents)
        # Checking takes a moment, in which an editor may have saved.
        now = {draft.name_of(path): _version_on_disk(path) for path in draft.changed}
        _refuse_conflict([name for name, one in now.items() if not versions.get(name) == one == draft.versions[name]])
        try:
            write_all(draft.changed)
        except OSError as error:
            raise HttpError(507, "not_saved", f"Nothing was saved: {error.strerror}.") from None
    return None


def _version_on_disk(path: Path) -> str:
    try:
        return version_of(Files().read(path).text)
    except DefinitionError:
        return ""


def _refuse_conflict(names: list[str]) -> None:
    if names:
        message = f"Nothing was saved, because {' and '.join(names)} changed after you opened this agent."
        raise HttpError(409, "conflict", message)


def _changes_in(body: Json) -> Changes:
    edits, soul, traits = (
        field(body, "edits", list, []),
        field(body, "soul", dict, None),
        field(body, "traits", dict, {}),
    )
    if len(edits) > _MAX_EDITS:
        raise invalid(f"That is more than the limit of {_MAX_EDITS} changes at once.")
    settings = []
    for edit in edits:
        setting = field(edit, "setting", list)
        if not setting or type(setting[0]) is not str or any(type(step) not in (str, int) for step in setting):
            raise invalid("'setting' must be a list of keys, and of numbers of items.")
        if ("value" in edit) == field(edit, "remove", bool, False):
            raise invalid("An edit has either 'value' or 'remove'.")
        settings.append((tuple(setting), _with_whole_numbers(edit.get("value", ABSENT))))
    if any(name not in TRAITS or type(level) not in (int, float) for name, level in traits.items()):
        raise invalid(f"'traits' must give numbers for some of {', '.join(TRAITS)}.")
    return Changes(
        settings, (field(soul, "file", str), field(soul, "text", str)) if soul else None, _with_whole_numbers(traits)
    )


def _with_whole_numbers(value: Any) -> Any:
    """Turns 1.0 into 1 throughout, since JSON does not tell them apart."""
    if isinstance(value, dict):
        return {name: _with_whole_numbers(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_whole_numbers(item) for item in value]
    if isinstance(value, int | float) and not abs(value) < 2**53:
        raise invalid("That number is too large.")
    return int(value) if isinstance(value, float) and value.is_integer() else value
