"""Stores new memories, and retires those that they contradict."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Sequence

from runner.memory import mechanisms
from runner.memory.facts import Fact, contradicts, facts_in
from runner.memory.facts.values import EMAIL
from runner.memory.manager import MemoryManager
from runner.memory.traces import Trace
from runner.search.content_words import content_words
from runner.search.words import terms

_MAX_RESTATEMENTS = 500
# A memory with no more content words than this beside an outdated fact has nothing left to say.
_FEW_WORDS = 1


async def remember(manager: MemoryManager, traces: Sequence[Trace]) -> list[Trace]:
    added = await manager.add(manager.unexpired(traces))
    if added and manager.record.subjects and (settings := manager.settings.mechanisms.get("schemaEncoding")):
        index, numbers = await manager.index(), [trace.number for trace in added]
        for trace, nearest in zip(added, index.similarity_to_clusters(numbers, manager.record.subjects), strict=False):
            mechanisms.fit_to_schema(trace, nearest, settings)
        await manager.stored.save(added)
    await manager.download_reranker(added)
    return added


async def reconcile_facts(manager: MemoryManager, subjects: Collection[str]) -> None:
    """Retires older facts on these subjects. It goes by when they were said, since an import may be out of order."""
    stating: defaultdict[str, list[Trace]] = defaultdict(list)
    for trace in manager.unexpired(await manager.stored.with_facts()) if subjects else ():
        for subject in trace.facts.keys() & subjects:
            stating[subject].append(trace)
    for subject, traces in stating.items():
        settled = set()
        for at, newer in reversed(list(enumerate(traces))):
            if subject not in newer.facts or (stated := newer.facts[subject][1]) in settled:
                continue
            facts = await asyncio.to_thread(facts_in, newer.text)
            fact = next((one for one in facts if one.subject == subject and one.replaces), None)
            if fact is None:
                continue
            settled.add(stated)
            for older in traces[:at]:
                if subject in older.facts and await _is_ruled_out(older, fact):
                    value, words = older.facts.pop(subject)
                    await retire(manager, older, words, value, newer, "" if fact.has_ended else fact.value)


async def _is_ruled_out(older: Trace, fact: Fact) -> bool:
    # It is read again, since earlier versions stored some things as facts that are none.
    return contradicts(fact, older.facts[fact.subject][0]) and any(
        one.subject == fact.subject for one in await asyncio.to_thread(facts_in, older.text)
    )


async def retire(manager: MemoryManager, older: Trace, words: str, value: str, newer: Trace, new_value: str) -> None:
    """Marks `words` of the older memory as no longer true. Whatever else it says stays."""
    older.outdated.append(words)
    older.gist, older.replaced_by = None, newer.number
    older.facts = {subject: fact for subject, fact in older.facts.items() if fact[1] not in words}
    rest = older.text
    for outdated in older.outdated:
        rest = rest.replace(outdated, "")
    if not older.facts and len(content_words(rest)) <= _FEW_WORDS:
        older.status = "retired"
    restatements = await _restatements(manager, value, new_value, newer)
    for restatement in restatements:
        restatement.status, restatement.replaced_by = "retired", newer.number
    await manager.stored.save([older, *restatements])


async def _restatements(manager: MemoryManager, value: str, new_value: str, newer: Trace) -> list[Trace]:
    """Earlier answers and summaries that repeat the old value, and would otherwise bring it back."""
    # Two e-mail addresses can have all their words in common, so only the whole counts.
    email = value.casefold() if EMAIL.fullmatch(value) else None
    old_terms = set(terms(value)) if email else set(content_words(value)) - set(content_words(new_value))
    if not old_terms:
        return []
    index = await manager.index()
    with index.lock:
        positions = (index.collection.holding(sorted(old_terms)) * 2 > len(old_terms)).nonzero()[0]
    found = await manager.numbered(index.numbers[at] for at in positions[-_MAX_RESTATEMENTS:])
    return [
        one
        for one in found.values()
        if one.source in ("agent_inference", "reflection") and one.at < newer.at
        if not email or email in EMAIL.findall(one.text.casefold())
    ]
