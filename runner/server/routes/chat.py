"""Routes for agents and their sessions."""

import hashlib
from typing import Any

from runner.agencies.diagram import diagram_of
from runner.build.compiled_agent import CompiledAgent
from runner.core.messages import Json, TextFile
from runner.core.principal import Principal
from runner.core.serialization import encode
from runner.core.text import shorten
from runner.definitions.loader import Definition
from runner.handover.settings import words_of
from runner.runtime.conversation import Conversation
from runner.runtime.deletion import delete_conversation
from runner.runtime.registry import ServedAgent
from runner.runtime.review_notes import is_reviewed
from runner.server.auth import HttpError
from runner.server.endpoints import RouteCall, Routes, invalid, rows_asked_for
from runner.server.routes.avatars import avatar_for
from runner.server.run_stream import unfinished_runs
from runner.server.serializers import readable_seats, result_for
from runner.store.conversations import StoredExchanges, TranscriptTurn, conversations_of
from runner.store.runs import Runs, result_so_far

routes = Routes()
SESSION = "/api/agents/{agent}/sessions/{session}"
_MAX_NAME_LENGTH = 200


@routes.add("GET", "/api/me", "any")
async def me(call: RouteCall) -> Json:
    principal, context = call.principal, call.context
    has_studio = context.has_studio and "edit" in principal.rights
    return {
        "user": principal.stored_user,
        "rights": list(principal.rights),
        "studio": has_studio,
        "maxBytes": context.max_bytes,
        **({"startsInStudio": True} if has_studio and context.starts_in_studio else {}),
    }


@routes.add("GET", "/api/agents", "any")
async def agents(call: RouteCall) -> list[Any]:
    return [_card(name, agent) for name, agent in sorted((await call.agents()).items())]


def _card(name: str, agent: ServedAgent) -> Json:
    compiled = agent.compiled
    return {
        "id": name,
        "name": compiled.name,
        "description": compiled.definition.options.get("description", "").strip(),
        "model": compiled.model.choice.id,
        "seats": list(compiled.definition.seats),
        "definition": compiled.identity,
        "avatar": avatar_for(name, compiled.definition),
        "voice": has_voice(agent),
        "reviewed": is_reviewed(compiled.definition),
        "stale": agent.stale is not None,
    }


@routes.add("GET", "/api/agents/{agent}/diagram", "approve")
async def diagram(call: RouteCall) -> Json:
    """An agent's boxes and edges. They quote its file, so they are not for someone who only chats."""
    compiled = (await call.agent()).compiled
    drawn = diagram_of(compiled.root, in_detail=False)
    boxes = [
        {"id": box.id, "kind": box.kind, "name": box.name, "about": box.about}
        | {"isSeat": box.is_seat, "when": box.when, "forEach": box.for_each}
        for box in drawn.boxes
    ]
    edges = [edge._asdict() for edge in drawn.edges]
    return {"name": compiled.name, "hash": compiled.identity["hash"], "boxes": boxes, "edges": edges}


def has_voice(agent: ServedAgent) -> bool:
    voice = agent.compiled.definition.options.get("voice", False)
    return voice if isinstance(voice, bool) else voice.get("enabled", True)


@routes.add("GET", "/api/agents/{agent}/sessions", "chat")
async def sessions(call: RouteCall) -> list[Any]:
    compiled = (await call.agent()).compiled
    found = await conversations_of(compiled.store, compiled.definition.id, call.principal.stored_user)
    return [
        {"id": name, "title": shorten(first, 80), "updatedAt": at, "waiting": is_waiting}
        for name, first, at, is_waiting in found
    ]


async def conversation_in(call: RouteCall) -> Conversation:
    check_session_name(session := call.part("session"))
    return call.context.host.conversation(await call.agent(), call.principal, session)


def run_id_for(conversation: Conversation, *key: str) -> str:
    """The same on every server, which is how a message that is sent again finds its run."""
    whose = [conversation.agent.compiled.definition.id, conversation.principal.stored_user, conversation.name]
    return hashlib.sha256(encode([*whose, *key]).encode()).hexdigest()[:16]


async def _exchanges(call: RouteCall) -> StoredExchanges:
    compiled = (await call.agent()).compiled
    return StoredExchanges(compiled.store, compiled.definition.id, call.principal, call.part("session"))


@routes.add("GET", SESSION, "chat")
async def transcript(call: RouteCall) -> list[Any]:
    """Every row, or those `after` a position. With `last`, only that many, unless an earlier turn is unfinished."""
    agent, exchanges = await call.agent(), await _exchanges(call)
    conversation = call.context.host.conversation(agent, call.principal, call.part("session"))
    after, last = rows_asked_for(call)
    turns = await exchanges.transcript(after, last)
    if last and len(turns) == last:
        runs = [run for run in await unfinished_runs(conversation) if run.shown_status != "interrupted"]
        earliest = min(filter(None, [await exchanges.position_of(run.id) for run in runs]), default=None)
        if earliest and earliest < min(turn.position for turn in turns):
            turns = await exchanges.transcript(max(after, earliest - 1))
    run_ids, rows = {turn.run_id for turn in turns}, []
    for turn in turns:
        if turn.kind != "turn":
            rows.append(_entry(agent.compiled.definition, turn))
            continue
        rows.append(await _turn(agent.compiled, call.principal, turn))
        if rows[-1]["result"]["status"] != "completed" and run_id_for(conversation, "retry", turn.run_id) in run_ids:
            rows[-1]["isRetried"] = True
    return rows


@routes.add("GET", f"{SESSION}/handover", "chat")
async def handover(call: RouteCall) -> Json:
    """Who has the conversation, and what staff have said in it."""
    definition, exchanges = (await call.agent()).compiled.definition, await _exchanges(call)
    after, _ = rows_asked_for(call)
    state = await exchanges.state()
    rows = await exchanges.transcript(after) if state and state.handed_over_at else []
    entries = [_entry(definition, row) for row in rows if row.kind not in ("turn", "customer")]
    return {"state": state.state if state else "agent", "entries": entries}


def _entry(definition: Definition, row: TranscriptTurn) -> Json:
    """A row without a run. The reason for a handover and the name of a member of staff are for staff alone."""
    said = {name: row.said[name] for name in ("text", "attachments", "textFiles")}
    sender = {"from": words_of(definition)["staff"]} if row.kind == "staff" else {}
    run = {"runId": row.run_id} if row.kind == "customer" else {}
    return {"kind": row.kind, "position": row.position, **said, **sender, **run, "sentAt": row.sent_at}


async def _turn(compiled: CompiledAgent, principal: Principal, turn: TranscriptTurn) -> Json:
    said, result, store = turn.said, turn.result, compiled.store
    for run in await Runs(store).find(turn.run_id) if turn.run_status == "running" else ():
        result = await result_so_far(store, run)
    return {
        "message": said["text"] + "".join(TextFile(**file).quotation for file in said["textFiles"]),
        **said,
        "sentAt": turn.sent_at,
        "runId": turn.run_id,
        "position": turn.position,
        "result": result_for(principal, result, readable_seats(compiled.definition)),
    }


@routes.add("DELETE", SESSION, "chat")
async def delete(call: RouteCall) -> Json:
    if not await delete_conversation((await call.agent()).compiled.store, await _exchanges(call)):
        raise HttpError(404, "not_found", "You have no conversation of that name.")
    return {"deleted": True}


def check_session_name(name: str) -> None:
    if len(name) > _MAX_NAME_LENGTH:
        raise invalid(f"The name of a session is longer than the limit of {_MAX_NAME_LENGTH} characters.")
