"""Routes to list, search and read the conversations that staff may see, and to correct an answer."""

import datetime
from collections.abc import Mapping
from functools import partial

from runner.core.messages import Json
from runner.core.secrets import redact
from runner.core.text import listing, shorten
from runner.runtime.handover import agents_of_staff, staff_condition
from runner.runtime.registry import ServedAgent
from runner.server.auth import HttpError
from runner.server.endpoints import RouteCall, Routes, field, invalid, refuse_unknown_fields, rows_asked_for
from runner.server.review.question_groups import grouped
from runner.server.serializers import result_for
from runner.store.conversation_sums import figures_since
from runner.store.conversations import TranscriptTurn, transcript_of
from runner.store.leases import in_thread_under_lease
from runner.store.review import MAX_UNANSWERED, Reviews, Summary, Unanswered
from runner.store.runs import Runs

routes = Routes()
_ONE = "/api/conversations/{id}"
_DAYS = 30
_MAX_SEARCH, _MAX_QUESTION, _MAX_ANSWER = 200, 300, 2000
_MAX_GROUPS, _MAX_EXAMPLES = 100, 10
_FILTERS = {"all": Reviews.latest, "waiting": Reviews.waiting, "thumbsDown": Reviews.disliked}
_OF_A_RESULT = ("status", "text", "error", "sources", "cited", "showSources", "grounding", "usage")


async def _reviews(call: RouteCall) -> tuple[Reviews, dict[str, ServedAgent]]:
    """And the caller's agents, by what the store has them under."""
    agents = {agent.compiled.definition.id: agent for agent in (await call.agents()).values()}
    return Reviews(call.context.host.store, staff_condition(call.context.host, call.principal)), agents


async def _conversation(call: RouteCall) -> tuple[Reviews, Summary, dict[str, ServedAgent]]:
    reviews, agents = await _reviews(call)
    if not (found := await reviews.find(call.part("id"))) or found.agent not in agents:
        raise HttpError(404, "not_found", "There is no such conversation. It may be private, or have been deleted.")
    return reviews, found, agents


def _search_in(call: RouteCall) -> str:
    if len(search := call.request.query_params.get("search", "")) > _MAX_SEARCH:
        raise invalid(f"A search is longer than the limit of {_MAX_SEARCH} characters.")
    return search.replace("\0", " ")


def _cost(cost: float, is_partial: bool) -> Json:
    return {"costUSD": round(cost, 10), "costIsFloor": is_partial}


def _shown(one: Summary, agents: Mapping[str, ServedAgent]) -> Json:
    return {
        "id": one.id,
        "agent": agents[one.agent].path.stem,
        "channel": one.channel,
        "user": one.user,
        "name": one.customer_name or None,
        "email": one.customer_email or None,
        "address": one.address,
        "title": shorten(one.title, 140),
        "state": one.state,
        "since": one.state_since,
        "reason": one.reason,
        "updatedAt": one.used_at,
        "waiting": one.is_waiting,
        "handedOver": one.handed_over_at is not None,
        "thumbsDown": one.has_thumbs_down,
        "needsApproval": one.needs_approval,
        "foundNothing": one.has_unanswered,
        **_cost(one.cost, one.is_cost_partial),
        **({"position": one.position} if one.position else {}),
    }


@routes.add("GET", "/api/conversations", "review")
async def conversations(call: RouteCall) -> Json:
    given, (reviews, agents) = call.request.query_params, await _reviews(call)
    if not (page_of := _FILTERS.get(given.get("filter", "all"))):
        raise invalid(f"The filters are {listing(_FILTERS)}.")
    time, mark, name = given.get("after", "").partition("_")
    if time and not (mark and given["after"].isprintable()):
        raise invalid("'after' must be the 'next' of an earlier page.")
    page = await page_of(reviews, _search_in(call), (time, name) if time else None)
    rows = [_shown(one, agents) for one in page.rows if one.agent in agents]
    return {"conversations": rows, "next": page.next and "_".join(page.next)}


@routes.add("GET", "/api/review/waiting", "review")
async def waiting(call: RouteCall) -> Json:
    return {"waiting": await (await _reviews(call))[0].count_waiting()}


@routes.add("GET", "/api/review/figures", "review")
async def figures(call: RouteCall) -> Json:
    host, since = call.context.host, datetime.date.today() - datetime.timedelta(_DAYS - 1)
    # This takes up any edit of the files.
    await call.agents()
    found = await figures_since(host.store, since.isoformat(), *agents_of_staff(host, call.principal))
    counts = {"conversations": found.conversations, "settled": found.settled}
    return {"days": _DAYS, **counts, **_cost(found.cost, found.is_cost_partial)}


@routes.add("GET", "/api/review/unanswered", "review")
async def unanswered(call: RouteCall) -> Json:
    reviews, agents = await _reviews(call)
    found, groups = await reviews.unanswered(_search_in(call)), []
    for file, agent in agents.items():
        if own := [one for one in found if one.agent == file]:
            groups += [_group(one, agent) for one in await grouped(own, agent.compiled.definition.env)]
    groups.sort(key=lambda group: (group["corrected"], -group["count"]))
    return {"groups": groups[:_MAX_GROUPS], "capped": len(found) == MAX_UNANSWERED or len(groups) > _MAX_GROUPS}


def _group(asked: list[Unanswered], agent: ServedAgent) -> Json:
    examples = [
        {"id": one.conversation, "position": one.position, "sentAt": one.sent_at, "text": shorten(one.question, 140)}
        for one in asked[:_MAX_EXAMPLES]
    ]
    # If it has found nothing again since, the correction did not help.
    is_corrected = any((one.corrected_at or "") > asked[0].sent_at for one in asked)
    return {"agent": agent.path.stem, "count": len(asked), "corrected": is_corrected, "questions": examples}


@routes.add("GET", _ONE, "review")
async def conversation(call: RouteCall) -> Json:
    reviews, found, agents = await _conversation(call)
    after, last = rows_asked_for(call)
    # In this order, a turn that arrives in between is not taken for a private one.
    turns = await transcript_of(call.context.host.store, found.id, after, last)
    if len(turns) == last:
        after = min(turn.position for turn in turns) - 1
    shown = await reviews.shown_turns(found.id, after)
    entries = [await _entry(call, one, shown[one.position]) for one in turns if one.position in shown]
    return _shown(found, agents) | {"entries": entries, "private": len(turns) - len(entries), "after": after}


async def _entry(call: RouteCall, turn: TranscriptTurn, corrected_at: str | None) -> Json:
    entry = {"position": turn.position, "kind": turn.kind, "sentAt": turn.sent_at, **turn.said}
    entry |= {"author": turn.author, "rating": turn.rating, "corrected": corrected_at is not None}
    if turn.kind != "turn":
        return entry
    result = result_for(call.principal, turn.result)
    for run in await Runs(call.context.host.store).find(turn.run_id) if turn.run_status == "running" else ():
        result = {"status": run.shown_status, "text": ""}
    tools = list(dict.fromkeys(one["name"] for one in result.get("toolCalls", ())))
    return entry | {"result": {name: result[name] for name in _OF_A_RESULT if name in result} | {"tools": tools}}


@routes.add("POST", f"{_ONE}/corrections", "edit")
async def correct(call: RouteCall) -> Json:
    from runner.server.review.correction import Correction, save_correction
    from runner.server.review.passage_text import printable

    host, body = call.context.host, await call.json()
    host.authorize(call.principal, "review")
    refuse_unknown_fields(body, "position", "question", "answer", "confirmed")
    question, answer = _typed(body, "question", _MAX_QUESTION), _typed(body, "answer", _MAX_ANSWER)
    reviews, found, agents = await _conversation(call)
    agent, position = agents[found.agent], body.get("position")
    if type(position) is not int or position not in await reviews.shown_turns(found.id):
        raise invalid("'position' must be that of an entry in this conversation.")
    question, answer = (redact(printable(text), agent.compiled.secrets) for text in (question, answer))
    if not question or not answer:
        raise invalid("Type both the question and the right answer.")
    results = (
        one.result for one in await transcript_of(host.store, found.id, position - 1) if one.position == position
    )
    misled_by = [source["source"] for source in next(results, {}).get("sources", ())]
    correction = Correction(" ".join(question.split()), answer, misled_by[:1])
    if not field(body, "confirmed", bool, False) and (details := correction.private_details(_known_of(found))):
        message = f"This seems to hold {listing(details)}. It would go into git, and could be told to other customers."
        raise HttpError(422, "private_details", message)
    others = [one.compiled.definition for one in host.registry.agents.values() if one not in agents.values()]
    save = partial(save_correction, agent.path, agent.overrides, correction, others)
    saved = await in_thread_under_lease(host.store, "corrections", save)
    await reviews.note_corrected(found.id, position, datetime.datetime.now().astimezone().isoformat())
    return saved


def _typed(body: Json, name: str, limit: int) -> str:
    if len(text := str(field(body, name, str))) > limit:
        raise invalid(f"The {name} is longer than the limit of {limit:,} characters. Shorten it.")
    return text


def _known_of(one: Summary) -> list[tuple[str, str]]:
    names = [("the customer's name", part) for part in (one.customer_name or "").split() if len(part) > 2]
    return [*names, *([("the address that the customer left", one.address)] if one.address else [])]
