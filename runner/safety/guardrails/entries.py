"""The items under `guardrails`, and what can be wrong with them."""

from collections.abc import Iterator
from typing import Any

from runner.core.records import record
from runner.core.text import listing
from runner.definitions.loader import Definition
from runner.definitions.problems import Problem, errors_in, warning
from runner.definitions.setting import Setting

_KINDS = ("id", "words", "patterns", "rule")
_JUDGED = ("ml-classifiers", "topicality", "hard-limits", "rule")
_REDACTING = ("pii-redaction", "toxicity-filter", "words", "patterns")


@record
class Entry:
    on: str
    written: Setting

    def get(self, name: str, otherwise: Any = None) -> Any:
        setting = self.written.entries.get(name)
        return setting.plain() if setting else otherwise

    @property
    def id(self) -> str:
        """That of a ready-made check, or else words, patterns or rule."""
        if isinstance(self.written.value, str):
            return self.written.value
        return str(self.get("id") or next((kind for kind in _KINDS if kind in self.written.entries), ""))

    @property
    def action(self) -> str:
        return str(self.get("action", "redact" if self.id == "pii-redaction" else "block"))

    @property
    def needs_model(self) -> bool:
        return self.id in _JUDGED


def entries_of(definition: Definition) -> list[Entry]:
    group = definition.written.entries.get("guardrails")
    if group is None:
        return []
    lists = {"output": group} if isinstance(group.value, list) else group.entries
    return [Entry(on, item) for on, items in lists.items() if isinstance(items.value, list) for item in items.value]


def problems_of(entry: Entry, definition: Definition) -> Iterator[Problem]:
    written, settings = entry.written, entry.written.entries
    kinds = [name for name in settings if name in _KINDS]
    if len(kinds) > 1:
        message = f"A guardrail is one check, but this one has {listing(map(repr, kinds))}."
        yield Problem(settings[kinds[1]].key_place, message, "Start each on a line of its own, with a dash.")
        return
    if written.has_errors or written.unresolved:
        return
    if not entry.id:
        hint = "Give it 'id', 'words', 'patterns' or 'rule'. For example:  - words: [guarantee]"
        yield Problem(written.place, "This guardrail does not say what to check.", hint)
        return
    yield from _misplaced(entry)
    yield from _lacking(entry, definition)
    if entry.id in ("words", "patterns"):
        yield from _unusable(entry.id, settings[entry.id])


def _misplaced(entry: Entry) -> Iterator[Problem]:
    settings = entry.written.entries
    if "topics" in settings and entry.id != "topicality":
        hint = "Remove it, or add a guardrail with  id: topicality"
        yield Problem(settings["topics"].key_place, f"'topics' does nothing for '{entry.id}'.", hint)
    if "model" in settings and not entry.needs_model:
        hint = f"Remove it. A model is used by {listing(_JUDGED)}."
        yield Problem(settings["model"].key_place, f"'model' does nothing here: '{entry.id}' asks no model.", hint)
    if entry.action == "redact" and entry.id not in _REDACTING:
        message = f"'{entry.id}' cannot redact, because it cannot tell exactly which words to take out."
        yield Problem(settings["action"].place, message, "Use block or warn.")
    if "message" in settings and entry.action == "warn" and not entry.needs_model:
        message = "'message' is shown when a guardrail blocks, and this one only warns."
        yield warning(settings["message"].key_place, message, "Remove it, or write  action: block")


def _lacking(entry: Entry, definition: Definition) -> Iterator[Problem]:
    place = entry.written.nearest("rule" if entry.id == "rule" else "id").place
    if entry.id == "rule" and not entry.get("rule").strip():
        yield Problem(place, "This rule is empty.", "For example:  rule: Never give medical advice.")
    if entry.id == "topicality" and not topics_of(entry, definition):
        hint = "Give the agent a 'description', or write:  - {id: topicality, topics: [plants, orders]}"
        yield Problem(place, "'topicality' needs to know what may be talked about.", hint)
    if entry.id == "hard-limits" and not definition.prompt.soul.hard_limits:
        # A soul that failed to load may well have them.
        if "soul" in definition.written.entries and not definition.prompt.soul.body and errors_in(definition.problems):
            return
        hint = "List them under 'hardLimits' at the top of the soul, or write a guardrail with 'rule'."
        yield Problem(place, "'hard-limits' checks the hardLimits of the agent's soul, but there are none.", hint)


def _unusable(kind: str, items: Setting) -> Iterator[Problem]:
    from runner.safety.guardrails.findings import fold
    from runner.safety.guardrails.patterns import pattern_problem

    for item in items.value:
        if item.unresolved:
            continue
        if kind == "words" and not fold(item.value).text.strip():
            yield Problem(item.place, "This word is empty.", "Remove it.")
        elif kind == "patterns" and (flaw := pattern_problem(item.value)):
            yield Problem(item.place, *flaw)


def topics_of(entry: Entry, definition: Definition) -> list[str]:
    topics = entry.get("topics") or [definition.options.get("description", "")]
    return [topic.strip() for topic in topics if topic.strip()]
