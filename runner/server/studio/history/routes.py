"""Routes to review a draft, to list versions and to restore one."""

import asyncio
from pathlib import Path

from runner.core.messages import Json
from runner.definitions.environment import environment_of
from runner.definitions.files import name_from
from runner.definitions.project import root_above
from runner.plugin.overrides import Overrides
from runner.server.auth import HttpError
from runner.server.endpoints import RouteCall, Routes, field, invalid
from runner.server.studio.disk import saving
from runner.server.studio.draft_request import draft_of, target_of
from runner.server.studio.history.commits import commit_options
from runner.server.studio.history.deleted import deleted_agents
from runner.server.studio.history.draft_review import review_of
from runner.server.studio.history.repository import GitError, Repository
from runner.server.studio.history.restore import Restoration
from runner.server.studio.history.start import keeping, start_history
from runner.server.studio.history.versions import versions_of
from runner.server.studio.other_agents import others_than, refuse_unreachable

routes = Routes()
_AGENT = "/api/studio/agents/{agent}"
_DELETED = "/api/studio/deleted"
_USUAL_COUNT, _MAX_COUNT = 10, 500


@routes.add("POST", f"{_AGENT}/review", "edit")
async def review(call: RouteCall) -> Json:
    draft = await draft_of(call)
    others = [path for path in others_than(call, draft.path) if call.principal.may_use(path.name)]
    return await asyncio.to_thread(lambda: review_of(draft, others) | {"history": keeping(draft.root, call.principal)})


@routes.add("POST", "/api/studio/history", "edit")
async def start(call: RouteCall) -> Json:
    root, options = call.context.host.root, commit_options(call.principal, await call.json())
    if call.principal.agents is not None:
        raise HttpError(403, "permission_denied", "That concerns every agent, and your link reaches only some.")

    def work() -> Json:
        with saving:
            is_new = keeping(root, call.principal)["status"] == "noRepository"
            return {
                "commit": start_history(root, options) if is_new else None,
                "history": keeping(root, call.principal),
            }

    return await asyncio.to_thread(work)


@routes.add("GET", f"{_AGENT}/versions", "edit")
async def versions(call: RouteCall) -> Json:
    path, count = (await target_of(call)).path, call.request.query_params.get("count", str(_USUAL_COUNT))
    if not (count.isdecimal() and len(count) < 9 and int(count)):
        raise invalid("'count' must be a whole number above 0.")

    def work() -> Json:
        history = keeping(root := root_above(path.parent), call.principal)
        if history["status"] != "kept":
            return {"history": history, "versions": [], "hasMore": False, "uncommitted": []}
        listed = versions_of(Repository(root), name_from(root, path), min(int(count), _MAX_COUNT))
        return {"history": history} | listed | {"hasMore": listed["hasMore"] and int(count) < _MAX_COUNT}

    return await asyncio.to_thread(work)


@routes.add("GET", f"{_AGENT}/versions/{{version}}/restore", "edit")
@routes.add("POST", f"{_AGENT}/versions/{{version}}/restore", "edit")
async def restore(call: RouteCall) -> Json:
    target = await target_of(call)
    return await _restore(call, root_above(target.path.parent), target.path, call.part("version"), target.overrides)


@routes.add("GET", _DELETED, "edit")
async def deleted(call: RouteCall) -> list[Json]:
    root = call.context.host.root

    def work() -> list[Json]:
        try:
            found = deleted_agents(Repository(root))
        except GitError:
            return []
        secrets = environment_of(root).secrets
        return [
            {"id": Path(one.file).stem, "deletion": one.deletion and one.deletion.to_json(secrets)}
            for one in found
            if call.principal.may_use(one.file)
        ]

    return await asyncio.to_thread(work)


@routes.add("GET", f"{_DELETED}/{{agent}}/restore", "edit")
@routes.add("POST", f"{_DELETED}/{{agent}}/restore", "edit")
async def bring_back(call: RouteCall) -> Json:
    root = call.context.host.root
    for one in await asyncio.to_thread(lambda: deleted_agents(Repository(root))):
        if Path(one.file).stem == call.part("agent") and call.principal.may_use(one.file):
            overrides = call.context.host.registry.overrides
            return await _restore(call, root, root / one.file, one.last_version, overrides)
    raise HttpError(404, "not_found", "No agent of that name has been deleted.")


async def _restore(call: RouteCall, root: Path, path: Path, version: str, overrides: Overrides) -> Json:
    """GET says what it would change. POST does it, unless that is no longer what the body's `stamp` was given for."""
    body = await call.json() if call.request.method == "POST" else None
    others = others_than(call, path)

    def planned() -> tuple[Restoration, Json]:
        plan = Restoration(Repository(root), name_from(root, path), version, others, overrides)
        refuse_unreachable(call, plan.affected)
        return plan, plan.preview()

    def work() -> Json:
        if body is None:
            return planned()[1] | {"history": keeping(root, call.principal)}
        with saving:
            plan, preview = planned()
            if field(body, "stamp", str, preview["stamp"]) != preview["stamp"]:
                raise HttpError(
                    409, "conflict", "Nothing was restored, because the files changed just now. Look again."
                )
            return {"commit": plan.carry_out(commit_options(call.principal, body)._replace(is_wanted=True))}

    answer = await asyncio.to_thread(work)
    await call.agents()  # So that an agent that is back is served at once.
    return answer
