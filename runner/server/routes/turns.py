"""Routes that begin a turn, follow it, stop it and try it again."""

import hashlib
import json
import os
from functools import partial

from starlette.responses import Response

from runner.core.messages import NO_CAPTION, Json, Message, TextFile
from runner.core.serialization import encode
from runner.runtime.conversation import Conversation
from runner.runtime.run_lookup import RunTaken
from runner.runtime.stopping import request_stop
from runner.server.attachments import text_and_files
from runner.server.auth import HttpError
from runner.server.endpoints import RouteCall, Routes, field, refuse_unknown_fields
from runner.server.live_runs import LiveRun
from runner.server.routes.chat import SESSION, conversation_in, run_id_for
from runner.server.run_stream import RunStream, exchanges_of, is_in, stored_run, unfinished_runs
from runner.store.conversations import TranscriptTurn, said_in
from runner.store.runs import RunRecord, Runs, result_so_far

routes = Routes()


def _belongs(run: LiveRun, conversation: Conversation) -> bool:
    its = run.conversation
    return is_in(conversation, its.agent.compiled.definition.id, its.principal, its.name)


def _live_runs(call: RouteCall, conversation: Conversation) -> list[LiveRun]:
    runs = call.context.live_runs
    return [run for run in runs if run.conversation.name == conversation.name and _belongs(run, conversation)]


def _stream(call: RouteCall, conversation: Conversation, run_id: str) -> Response:
    live = call.context.live_runs.find(run_id)
    return RunStream(call.context.host, conversation, run_id, live if live and _belongs(live, conversation) else None)


def _begin(call: RouteCall, conversation: Conversation, message: Message, run_id: str) -> Response:
    send = partial(call.context.host.send, conversation, message, run_id=run_id, admission=call.admission)
    call.context.live_runs.start(run_id, conversation, send, said_in(message))
    return _stream(call, conversation, run_id)


async def _begin_once(call: RouteCall, conversation: Conversation, message: Message, run_id: str) -> Response:
    runs = Runs(conversation.agent.compiled.store)

    async def refuse_repeat() -> None:
        if await runs.has_begun(run_id):
            raise RunTaken("This message has been sent already.")

    if await runs.has_begun(run_id) or call.context.live_runs.find(run_id):
        return _stream(call, conversation, run_id)
    # Another server may have been sent it at the same moment.
    conversation.before_turn = refuse_repeat
    return _begin(call, conversation, message, run_id)


@routes.add("POST", f"{SESSION}/messages", "chat")
async def send(call: RouteCall) -> Response:
    agent, conversation, body = await call.agent(), await conversation_in(call), await call.json()
    refuse_unknown_fields(body, "text", "attachments", "id")
    message = await agent.message(*text_and_files(body))
    if message_id := field(body, "id", str, ""):
        return await _begin_once(call, conversation, message, run_id_for(conversation, "message", message_id))
    return _begin(call, conversation, message, os.urandom(8).hex())


@routes.add("GET", f"{SESSION}/runs/{{run}}/events", "chat")
async def events(call: RouteCall) -> Response:
    return _stream(call, await conversation_in(call), call.part("run"))


@routes.add("GET", f"{SESSION}/state", "chat")
async def state(call: RouteCall) -> Json:
    """What a page polls. `version` changes with the transcript, and `answering` has what may not be in it yet."""
    conversation = await conversation_in(call)
    stored, unfinished = await exchanges_of(conversation).state(), await unfinished_runs(conversation)
    version = [stored and (stored.id, stored.revision), sorted((run.id, run.shown_status) for run in unfinished)]
    answering = [
        {"runId": run.id, "text": said["text"]}
        | {"attachments": [*(file["name"] for file in said["textFiles"]), *said["attachments"]]}
        for run in _live_runs(call, conversation)
        if (said := run.said)
    ]
    return {
        "version": hashlib.sha256(encode(version).encode()).hexdigest()[:16],
        "handover": stored.state if stored else "agent",
        "answering": answering,
    }


async def _stop(call: RouteCall, live: list[LiveRun], stored: list[RunRecord]) -> Json:
    for run in live:
        run.stop()
    here = {run.id for run in live if run.said or run.has_begun}
    elsewhere = [run for run in stored if run.is_being_worked_on and run.id not in here]
    for record in elsewhere:
        await request_stop(call.context.host.store, record.id)
    return {"stopped": bool(live or elsewhere)}


@routes.add("POST", f"{SESSION}/stop", "chat")
async def stop_conversation(call: RouteCall) -> Json:
    conversation = await conversation_in(call)
    stored = await unfinished_runs(conversation)
    return await _stop(call, _live_runs(call, conversation), stored)


@routes.add("POST", "/api/runs/{id}/stop", "chat")
async def stop_run(call: RouteCall) -> Json:
    """For the person who asked, and for the owner."""
    run_id, by = call.part("id"), call.principal
    stored = [run for run in await Runs(call.context.host.store).find(run_id) if run.id == run_id]
    live = [run for run in call.context.live_runs if run.id == run_id]
    found = [(run.agent, run.principal, run.session) for run in stored]
    found += [(its.agent.path.name, its.principal, its.name) for its in (run.conversation for run in live)]
    for agent, asker, session in found:
        if by.may_use(agent) and (by.kind == "owner" or (asker.id == by.id and not asker.channel)):
            if asker.channel or not session:
                raise HttpError(409, "not_stoppable", "Only a run in a conversation of the page can be stopped here.")
            return await _stop(call, live, stored)
    raise HttpError(404, "not_found", "You have no run with that id.")


@routes.add("POST", f"{SESSION}/runs/{{run}}/retry", "chat")
async def retry(call: RouteCall) -> Response:
    """Send a failed turn's message again. One that changed something is carried on instead, which repeats nothing."""
    conversation, run_id, live_runs = await conversation_in(call), call.part("run"), call.context.live_runs
    runs, again = Runs(store := conversation.agent.compiled.store), run_id_for(conversation, "retry", run_id)
    if not (record := await stored_run(conversation, run_id)) or await runs.is_discarded(run_id):
        raise HttpError(404, "not_found", "This message is no longer on record, so please write it again.")
    if await runs.has_begun(again) or live_runs.find(again):
        return _stream(call, conversation, again)
    if record.shown_status not in ("failed", "interrupted"):
        # It has been tried again already, perhaps in another tab.
        return _stream(call, conversation, run_id)
    exchanges = exchanges_of(conversation)
    rows = await exchanges.transcript((await exchanges.position_of(run_id) or 1) - 1)
    turn = next((row for row in reversed(rows) if row.kind in ("turn", "customer")), None)
    if turn and turn.run_id != run_id:
        raise HttpError(409, "not_latest", "The conversation has moved on, so please write that message again.")
    if any(write["outcome"] != "failed" for write in (await result_so_far(store, record)).get("writes", ())):
        if not live_runs.find(run_id):
            live_runs.start(
                run_id, conversation, partial(call.context.host.resume, call.principal, conversation, record)
            )
        return _stream(call, conversation, run_id)
    # Otherwise the model would read the message twice.
    conversation.rows_at_start = exchanges.trim([turn.position] if turn else [])
    return await _begin_once(call, conversation, _message_of(await runs.texts_of(record), turn), again)


def _message_of(texts: list[str], turn: TranscriptTurn | None) -> Message:
    """A run's message as it was sent, with its files."""
    stored = Message.from_json(json.loads(texts[1])[0])
    quoted = tuple(TextFile(**file) for file in turn.said["textFiles"]) if turn else ()
    text = "" if stored.attachments and stored.text == NO_CAPTION else stored.text
    return Message("user", text, attachments=stored.attachments, quoted=quoted)
