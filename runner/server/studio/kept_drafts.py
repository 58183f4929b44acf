"""Routes that keep a person's unsaved drafts on the server, so that nothing of them is stored in a browser."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from runner.core.messages import Json
from runner.definitions.environment import environment_of
from runner.definitions.project import root_above
from runner.server.auth import HttpError
from runner.server.endpoints import RouteCall, Routes, invalid
from runner.server.studio.draft_changes import SOUL_TEXT
from runner.server.studio.draft_request import changes_in, target_of
from runner.server.studio.key_order import with_order
from runner.server.studio.secret_masks import SecretMasker
from runner.store.drafts import DraftStore, mask_salt
from runner.store.location import state_folder

routes = Routes()
_DRAFTS = "/api/studio/agents/{agent}/drafts"
T = TypeVar("T")


async def _with_store(call: RouteCall, use: Callable[[DraftStore, str, SecretMasker], T]) -> T:
    path = (await target_of(call)).path

    def work() -> T:
        root = root_above(path.parent)
        environment = environment_of(root)
        folder = state_folder(root, environment.values)
        masker = SecretMasker(mask_salt(folder))
        masker.add_secrets(environment.secrets)
        return use(DraftStore(folder, call.principal.stored_user), str(path.relative_to(root)), masker)

    try:
        return await asyncio.to_thread(work)
    except OSError as error:
        raise HttpError(507, "not_saved", f"The server cannot keep drafts: {error.strerror}.") from None


@routes.add("GET", _DRAFTS, "edit")
async def kept_drafts(call: RouteCall) -> list[Any]:
    return await _with_store(call, lambda store, agent, _: store.of_agent(agent))


@routes.add("PUT", _DRAFTS + "/{draft}", "edit")
async def keep_draft(call: RouteCall) -> Json:
    """A secret that was typed is kept as a mask that stands for nothing, so the person is asked for it again."""
    body = await call.json()
    rest = {name: body[name] for name in ("renames", "traits", "baseTraits", "extras") if name in body}

    def keep(store: DraftStore, agent: str, masker: SecretMasker) -> None:
        if (changes := changes_in(body)).values is None:
            raise invalid("A draft has 'values' and their 'base'.")
        settings = {"base": with_order(masker.mask(changes.base)), "values": with_order(masker.mask(changes.values))}
        soul = changes.soul and {
            "file": changes.soul.file,
            "base": masker.mask_text(changes.soul.base or "", SOUL_TEXT),
            "text": masker.mask_text(changes.soul.text, SOUL_TEXT),
        }
        store.put(agent, call.part("draft"), rest | settings | {"soul": soul})

    await _with_store(call, keep)
    return {}


@routes.add("DELETE", _DRAFTS + "/{draft}", "edit")
async def drop_draft(call: RouteCall) -> Json:
    await _with_store(call, lambda store, agent, _: store.delete(agent, call.part("draft")))
    return {}
