"""Verifies the audit trail's hash chain: finds an event that was edited, removed or moved."""

from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field

from runner.core.messages import Json
from runner.store.trail import ERASED, PRUNED, Tip, Trail, chain_hash, payload_hash


@dataclass
class Verdict:
    # By position.
    problems: dict[int, str] = field(default_factory=dict)
    events: int = 0
    erased: int = 0
    without_content: int = 0
    # The position up to which `runs prune` has removed events.
    pruned: int = 0
    tip: Tip = field(default_factory=lambda: Tip(0, ""))


async def verify(
    events: AsyncIterator[Json], known: Mapping[Tip, str] | None = None, *, has_all_content: bool = True
) -> Verdict:
    """Checks events in order. `known` are tips that must be among them, each with who recorded it."""
    verdict, last = Verdict(), Tip(0, "")
    problems = verdict.problems
    wanted: dict[int, list[tuple[str, str]]] = {}
    for tip, recorder in (known or {}).items():
        wanted.setdefault(tip.position, []).append((tip.hash, recorder))
    # What an event further on may yet explain.
    gaps: dict[Tip, tuple[int, str]] = {}
    emptied: dict[int, str] = {}
    async for event in events:
        position = event.get("position")
        if not isinstance(position, int):
            problems.setdefault(last.position + 1, f"What comes after event {last.position} cannot be read.")
            continue
        verdict.events += 1
        name, previous = _name(event), str(event.get("previousHash"))
        is_sealed = chain_hash(event) == event.get("chainHash")
        if position <= last.position:
            problems[position] = f"{name} is out of order: it comes after event {last.position}."
            continue
        if not is_sealed:
            problems[position] = f"{name} was edited or moved: its kind, time, place or version is not as recorded."
        elif position > last.position + 1:
            gaps[Tip(position - 1, previous)] = (last.position + 1, f"before {name[0].lower()}{name[1:]}")
        elif previous != last.hash and last.position not in problems:
            problems[position] = f"{name} does not follow from the event before it. One of them was replaced."
        for their_hash, recorder in wanted.pop(position, ()):
            if their_hash != event.get("chainHash"):
                problems.setdefault(position, f"{name} is not the one that {recorder} has.")
        last = Tip(position, str(event.get("chainHash")))
        if event.get("payload") is None and event.get("runId"):
            emptied[position] = name
        elif payload_hash(event) != event.get("payloadHash"):
            problems.setdefault(position, f"{name} was edited: its content is not as recorded.")
        elif is_sealed and not event.get("runId"):
            _apply_own_event(event, verdict, gaps, emptied)
    for (end, _), (start, place) in gaps.items():
        problems.setdefault(start, f"{_span(start, end)} missing, {place}.")
    verdict.without_content = len(emptied)
    for position, name in emptied.items() if has_all_content else ():
        problems.setdefault(position, f"{name} has lost its content, and no forgetting of a user explains that.")
    if (end := max(wanted, default=0)) > last.position:
        missing = f"{_span(last.position + 1, end)} missing from the end, according to {wanted[end][0][1]}."
        problems.setdefault(last.position + 1, missing)
    verdict.problems, verdict.tip = dict(sorted(problems.items())), last
    return verdict


async def verify_store(trail: Trail, known: Mapping[Tip, str] | None = None) -> Verdict:
    # Read before the events, so that a run which is adding to the trail now is no problem.
    tips = {tip: f"the result of the run {run}" for tip, run in (await trail.tips_of_runs()).items()}
    tip = await trail.tip()
    verdict = await verify(trail.events(), {**({tip: "the store's count"} if tip else {}), **tips, **(known or {})})
    now = await trail.tip()
    if now is None or now.position < verdict.tip.position:
        verdict.problems.setdefault(verdict.tip.position, "The store's count of the events was removed or set back.")
    return verdict


def _apply_own_event(event: Json, verdict: Verdict, gaps: dict[Tip, tuple[int, str]], emptied: dict[int, str]) -> None:
    payload = event["payload"]
    if event["kind"] == PRUNED and gaps.pop(Tip(payload["position"], payload["chainHash"]), None):
        verdict.pruned = payload["position"]
    elif event["kind"] == ERASED:
        for position in payload["altered"]:
            name = emptied.get(position, f"Event {position}")
            verdict.problems.setdefault(position, f"{name} had been edited before its user was forgotten.")
        verdict.erased += sum(emptied.pop(position, None) is not None for position in payload["positions"])


def _name(event: Json) -> str:
    run = f" in the run {event['runId']}" if event.get("runId") else ""
    return f"Event {event['position']} ({event.get('kind')}{run})"


def _span(first: int, last: int) -> str:
    return f"Event {first} is" if first == last else f"Events {first} to {last} are"
