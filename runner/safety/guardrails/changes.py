"""What `diff` says of guardrails that hold less than they did."""

from collections.abc import Iterator

from runner.plugin.changes import Change, quote
from runner.plugin.snapshot import AgentSnapshot
from runner.safety.guardrails.entries import entries_of, topics_of

_ACTIONS = ("warn", "redact", "block")
_CHECKED = {"input": "what people say", "output": "the answer", "tools": "tool calls"}


def _checks(agent: AgentSnapshot) -> dict[tuple[str, str, str], tuple[int, set[str]]]:
    """Each word, pattern, rule and ready-made check, with how hard it acts and the topics that it allows."""
    found: dict[tuple[str, str, str], tuple[int, set[str]]] = {}
    for entry in entries_of(agent.definition):
        own = entry.get(entry.id, "")
        topics = set(topics_of(entry, agent.definition)) if entry.id == "topicality" else set()
        strength = _ACTIONS.index(entry.action), topics
        for item in own if isinstance(own, list) else [own]:
            key = entry.on, entry.id, " ".join(str(item).split())
            found[key] = max(found.get(key, strength), strength, key=lambda one: one[0])
    return found


def guardrail_changes(old: AgentSnapshot | None, new: AgentSnapshot) -> Iterator[Change]:
    after, causes = _checks(new), (("guardrails",), ("description",))
    for key, (action, topics) in _checks(old).items() if old else ():
        on, kind, item = key
        name = f"against {quote(item)}" if kind in ("words", "patterns") else quote(item or kind)
        subject = f"The guardrail {name} on {_CHECKED.get(on, quote(on))}"
        if key not in after:
            yield Change("power", f"{subject} is removed{' or reworded' * (kind == 'rule')}.", causes)
        elif after[key][0] < action:
            text = f"{subject} now only {_ACTIONS[after[key][0]]}s, where it used to {_ACTIONS[action]}."
            yield Change("power", text, causes)
        elif more := sorted(after[key][1] - topics):
            yield Change("power", f"{subject} now also allows {quote(', '.join(more))}.", causes)
