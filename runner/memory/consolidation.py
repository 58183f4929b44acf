"""The periodic clean-up of one user's memories: fades weak ones, summarises clusters, resolves contradictions."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from runner.core.messages import Json
from runner.memory import mechanisms
from runner.memory.encoder import entities_in
from runner.memory.manager import MemoryIndex, MemoryManager
from runner.memory.traces import MONTH, Trace
from runner.memory.writer import retire

# From a task, its data and the fields of an answer, to a model's answer. None when there is none to be had.
Ask = Callable[[str, Any, Json], Awaitable[Json | None]]

_TRACES_PER_CYCLE = 500
_SMALLEST_CLUSTER, _LARGEST_CLUSTER = 5, 20
_SAME_SUBJECT, _MAY_CONFLICT = 0.6, 0.5
_SUMMARIES_PER_CYCLE, _PAIRS_PER_CYCLE, _MAX_SUBJECTS = 3, 20, 50
_CHARACTERS_SHOWN = 1000


async def consolidate(manager: MemoryManager, ask: Ask) -> None:
    traces = manager.unexpired(await manager.stored.least_recently_consolidated(_TRACES_PER_CYCLE))
    now, on = manager.now, manager.settings.mechanisms
    index = await manager.index()
    said = [one for one in traces if one.source == "user_statement" and index.position_of(one.number) is not None]
    await _resolve_contradictions(manager, index, said, ask)
    await _summarise_clusters(manager, index, [trace for trace in said if not trace.outdated], ask)
    gists = await _gists(mechanisms.due_for_gist(traces, now, on["temporalGist"]), ask) if "temporalGist" in on else {}
    # Read again, since other turns may have gone on while the model was asked.
    traces = list((await manager.numbered(trace.number for trace in traces)).values())
    for trace in traces:
        trace.tended_at = now
        if trace.status == "active" and trace.strength_at(now) < 0.05 and trace.emotion.intensity < 0.3:
            trace.status = "faded"
        # Only what has proved useful is reviewed, or nothing would ever fade.
        elif trace.status == "active" and trace.recalls and now - trace.accessed_at >= trace.review_interval:
            trace.reinforce(now)
        if trace.number in gists:
            mechanisms.shorten_to_gist(trace, None if trace.outdated else gists[trace.number], on["temporalGist"])
    if "sourceConfidenceDecay" in on:
        mechanisms.decay_by_source(traces, now, on["sourceConfidenceDecay"])
    if "emotionRegulation" in on:
        mechanisms.regulate(traces, on["emotionRegulation"])
    await manager.stored.save(traces)


def _clipped(trace: Trace) -> str:
    return trace.current_text[:_CHARACTERS_SHOWN]


def _likely_conflicts(said: Sequence[Trace], vectors: Any) -> list[tuple[Trace, Trace]]:
    """Pairs each new statement with the most similar older one, which comes first."""
    scored = [
        max((float(vectors[at] @ vectors[other]), other, at) for other in earlier)
        for at, new in enumerate(said)
        if not new.tended_at and not new.text.endswith(("?", "？"))
        if (earlier := [i for i, old in enumerate(said) if old.at < new.at and old.text != new.text])
    ]
    closest = sorted(scored)[-_PAIRS_PER_CYCLE:]
    return [(said[old], said[new]) for similarity, old, new in closest if similarity >= _MAY_CONFLICT]


async def _resolve_contradictions(manager: MemoryManager, index: MemoryIndex, said: Sequence[Trace], ask: Ask) -> None:
    """Asks the model about those that no pattern caught."""
    if not (pairs := await asyncio.to_thread(_likely_conflicts, said, index.vectors(trace.number for trace in said))):
        return
    task = (
        "Each pair holds two things that one person said. List the pairs in which the newer makes a fact in the older "
        "untrue, as a new address does an old one. Two events, or two things that can both hold, are no such pair. "
        "For each, copy from the older exactly the words that are no longer true."
    )
    found = {"pair": {"type": "integer"}, "words": {"type": "string"}}
    item = {"type": "object", "properties": found, "required": list(found), "additionalProperties": False}
    subject = [{"pair": at, "older": _clipped(old), "newer": _clipped(new)} for at, (old, new) in enumerate(pairs)]
    answer = await ask(task, subject, {"outdated": {"type": "array", "items": item}})
    for one in answer["outdated"] if answer else ():
        if 0 <= one["pair"] < len(pairs):
            (old, new), words = pairs[int(one["pair"])], one["words"].strip()
            if words and words in old.current_text:
                await retire(manager, old, words, words, new, new.text)


async def _summarise_clusters(manager: MemoryManager, index: MemoryIndex, said: Sequence[Trace], ask: Ask) -> None:
    import numpy as np

    subjects = list(manager.record.subjects)
    clustered = {number for subject in subjects for number in subject}
    loose = [trace for trace in said if trace.number not in clustered and trace.status == "active"]
    if len(loose) < _SMALLEST_CLUSTER:
        return
    vectors = index.vectors(trace.number for trace in loose)
    # Unlike @, einsum wakes no threads.
    alike = np.einsum("ik,jk->ij", vectors, vectors) >= _SAME_SUBJECT
    for _ in range(_SUMMARIES_PER_CYCLE):
        members = np.flatnonzero(alike[alike.sum(axis=1).argmax()])[:_LARGEST_CLUSTER]
        if len(members) < _SMALLEST_CLUSTER:
            break
        alike[members, :] = alike[:, members] = False
        cluster = [loose[at] for at in members]
        subjects.append([trace.number for trace in cluster])
        if "semantic" in manager.settings.types:
            await _summarise(manager, cluster, ask)
    await manager.stored.set_subjects(subjects[-_MAX_SUBJECTS:])


async def _summarise(manager: MemoryManager, cluster: Sequence[Trace], ask: Ask) -> None:
    task = "One person said these things. In under 50 words, say what they show about the person. Add nothing."
    answer = await ask(task, [_clipped(trace) for trace in cluster], {"summary": {"type": "string"}})
    if answer and (text := answer["summary"].strip()[:_CHARACTERS_SHOWN]):
        numbers = [trace.number for trace in cluster]
        # Dated by its oldest part, so that `keepDays` deletes it with that.
        summary = Trace(text, min(trace.at for trace in cluster), f"summary of {numbers[0]}", "semantic", "reflection")
        summary.strength, summary.stability, summary.accessed_at = 0.7, 2 * MONTH, manager.now
        summary.entities, summary.made_from = entities_in(text), numbers
        await manager.add([summary])


async def _gists(due: Sequence[Trace], ask: Ask) -> dict[int, str | None]:
    gists: dict[int, str | None] = dict.fromkeys(trace.number for trace in due)
    if long := [trace for trace in due if mechanisms.is_long(trace)]:
        task = "Shorten each of these texts to under 50 words, in order. Keep its point, and add nothing."
        fields = {"gists": {"type": "array", "items": {"type": "string"}}}
        answer = await ask(task, [_clipped(one) for one in long], fields)
        if answer and len(answer["gists"]) == len(long):
            gists.update(zip((trace.number for trace in long), answer["gists"], strict=True))
    return gists
