"""`triggers`: what one makes of an event, its load-time checks, and what `diff` says of it."""

import base64
import datetime
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from runner.core.errors import InputError
from runner.core.messages import Json
from runner.core.text import listing, nearest, squash
from runner.definitions.expressions import EvaluationError, reason_for
from runner.definitions.files import path_from
from runner.definitions.loader import Definition
from runner.definitions.path_suggestions import suggest
from runner.definitions.problems import DefinitionError, Problem, collect_into, warning
from runner.definitions.setting import Setting
from runner.definitions.source import short_path
from runner.definitions.templates import TextTemplate
from runner.definitions.yaml.nodes import Scalar
from runner.frontend_settings.delivery import delivery_problems
from runner.frontend_settings.placement import queue_warnings, seat_problems
from runner.plugin.changes import Power, quote
from runner.plugin.feature import CheckContext, Feature
from runner.plugin.rules import UNSET, Rule
from runner.plugin.setting_values import value_text
from runner.plugin.snapshot import AgentSnapshot
from runner.safety.conditions import Condition

SCHEMES = ("bearer", "github", "stripe", "shopify", "standard")
FILE_FIELDS = ("name", "stem", "extension", "path", "size", "modified")
_SPELLINGS = {"standardwebhooks": "standard", "standardwebhook": "standard", "svix": "standard"}
_MIN_SECRET_LENGTH = 16
_EXAMPLE = "A condition looks like  event.priority == 'high'"


class Trigger:
    """One entry under `triggers`."""

    def __init__(self, definition: Definition, name: str) -> None:
        self.definition, self.name = definition, name
        self.written = definition.written.entries_at("triggers")[name]
        self.settings: Json = self.written.plain()

    @property
    def folder(self) -> Path | None:
        written = self.written.get("folder")
        return path_from(written.place, written.value) if written else None

    @property
    def secret(self) -> str:
        """Empty if it has none that can be used."""
        written = self.written.get("webhook", "secret")
        return "" if not written or written.unresolved else str(written.value).strip()

    @property
    def scheme(self) -> str:
        written = squash(self.settings.get("webhook", {}).get("scheme", "bearer"))
        return _SPELLINGS.get(written, written)

    def values(self, event: Any, today: datetime.date) -> dict[str, Any]:
        return self.definition.prompt.values(self.definition.variables, "", today) | {"event": event}

    def matches(self, event: Any, today: datetime.date) -> bool:
        """Whether `when` lets the event through. Raises InputError if that cannot be worked out."""
        when = self.written.get("when")
        if not when or isinstance(when.value, bool):
            return not when or when.value
        try:
            return Condition(when).evaluate(self.values(event, today))
        except EvaluationError as error:
            raise self._failure("when", event, str(error)) from None

    def message(self, event: Any, today: datetime.date) -> str:
        """What the agent is asked. Raises InputError."""
        if written := self.written.get("message"):
            try:
                text = _template(written).render(self.values(event, today))
            except DefinitionError as error:
                raise self._failure("message", event, reason_for(error)) from None
            if not text.strip():
                raise InputError(f"The 'message' of the trigger {self.name} is empty for this event.")
            return text
        if self.folder and isinstance(event, dict) and "name" in event:
            return f"A new file has arrived: {event['name']}"
        return event if isinstance(event, str) and event.strip() else json.dumps(event, ensure_ascii=False, indent=1)

    def _failure(self, key: str, event: Any, otherwise: str) -> InputError:
        written = self.written.entries[key]
        place = f"{short_path(written.place.source.path)}:{written.place.line}"
        reasons = (why for path in _paths_in(written.value) if (why := _missing_field(event, path)))
        reason = next(reasons, otherwise)
        return InputError(f"The '{key}' of the trigger {self.name} ({place}) cannot be worked out: {reason}")


def triggers_of(definition: Definition) -> dict[str, Trigger]:
    return {name: Trigger(definition, name) for name in definition.written.entries_at("triggers")}


def standard_key(secret: str) -> bytes:
    """The key in a secret of Standard Webhooks. Empty if it is not written in base64."""
    text = secret.removeprefix("whsec_").rstrip("=")
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        return b""


def _template(written: Setting) -> TextTemplate:
    assert isinstance(written.node, Scalar)
    return TextTemplate(written.value, written.node)


def _paths_in(text: str) -> list[list[str]]:
    """The fields of `event` that a template or condition uses, less those that it can do without."""
    uses = re.finditer(r"(?<![\w.])event((?:\.\w+)+)(\s*(?:\(|\|\s*d(?:efault)?\b|is\s+(?:not\s+|un)?defined))?", text)
    found = [(use[1].split(".")[1:], bool(use[2])) for use in uses]
    optional = [path for path, is_optional in found if is_optional]
    return [path[:-1] if path in optional else path for path, _ in found]


def _missing_field(event: Any, path: list[str]) -> str | None:
    for depth, name in enumerate(path):
        if name.isdigit() and isinstance(event, list):
            return None
        if not isinstance(event, Mapping) or name not in event:
            close = nearest(name, list(event)[:1000]) if isinstance(event, Mapping) else []
            hint = f" Did you mean '{close[0]}'?" if close else ""
            return f"the event has no field called '{'.'.join(path[: depth + 1])}'.{hint}"
        event = event[name]
    return None


def _check(context: CheckContext) -> Iterator[Problem]:
    definition = context.node.definition
    yield from seat_problems(definition, "triggers", "The whole agency runs")
    if len(context.chain) > 1:
        return
    yield from queue_warnings(definition, "triggers", "triggers")
    for name, trigger in triggers_of(definition).items():
        entry = trigger.written
        if not re.fullmatch(r"\w[\w-]*", name):
            hint = f"Call it {re.sub(r'[^a-zA-Z0-9]+', '_', name).strip('_') or 'new_ticket'}."
            yield Problem(entry.key_place, "A trigger's name has only letters, digits, _ and -.", hint)
        if len(entry.entries.keys() & {"webhook", "folder"}) != 1 and not entry.has_errors:
            hint = 'Write  webhook: {secret: "${DESK_SECRET}"}  or  folder: ../incoming/'
            yield Problem(entry.key_place, "A trigger has either 'webhook' or 'folder'.", hint)
        yield from _webhook_problems(trigger)
        yield from _folder_problems(trigger)
        yield from _text_problems(trigger)
        if target := entry.get("deliverTo"):
            yield from delivery_problems(definition, target)


def _webhook_problems(trigger: Trigger) -> Iterator[Problem]:
    scheme, written = trigger.written.get("webhook", "scheme"), trigger.written.get("webhook", "secret")
    if scheme and not scheme.unresolved and trigger.scheme not in SCHEMES:
        message, hint = f"There is no scheme called '{scheme.value}'.", f"Choose from {listing(SCHEMES, 'or')}."
        yield suggest(scheme, message, nearest(trigger.scheme, SCHEMES), hint)
    if not written or written.unresolved:
        return
    if not (secret := trigger.secret):
        yield Problem(written.key_place, "The secret is empty.", "Give it a long value that only the sender knows.")
    elif secret == trigger.definition.env.get("AGENTRUN_TOKEN", "").strip():
        message = "This is the server's own token, which would give the sender every right."
        yield Problem(written.key_place, message, "Give the trigger a secret of its own.")
    elif trigger.scheme == "standard" and secret.startswith("whsec_") and not standard_key(secret):
        yield Problem(written.key_place, "This secret is damaged.", "Copy the whole of it from the sender again.")
    elif len(secret) < _MIN_SECRET_LENGTH:
        yield warning(
            written.key_place, "This secret could be guessed.", f"Use {_MIN_SECRET_LENGTH} characters or more."
        )


def _folder_problems(trigger: Trigger) -> Iterator[Problem]:
    written, folder = trigger.written.get("folder"), trigger.folder
    if not written or not folder or written.unresolved:
        return
    # Not through `Files`, or each new file would reload the agent.
    at_root = trigger.definition.root / written.value
    if trigger.definition.path.is_relative_to(folder):
        yield Problem(written.place, "This folder holds the agent itself.", "Give new files a folder of their own.")
    elif folder.is_file() or "*" in written.value:
        yield Problem(written.place, "This must be a folder.", "To choose files, add  when: event.extension == 'pdf'")
    elif not folder.is_dir() and at_root.is_dir():
        message = f"This means {short_path(folder)}, since a path starts from this file's folder."
        yield warning(written.place, message, f"For {short_path(at_root)}, write  folder: ../{written.value}")


def _text_problems(trigger: Trigger) -> list[Problem]:
    found: list[Problem] = []
    known = trigger.values(None, datetime.date.today())
    for key in ("when", "message"):
        written = trigger.written.get(key)
        if not written or written.unresolved or isinstance(written.value, bool):
            continue
        with collect_into(found):
            if not written.value.strip():
                raise DefinitionError([Problem(written.key_place, f"'{key}' is empty.")])
            names = (Condition(written, _EXAMPLE) if key == "when" else _template(written)).names
            for name in sorted({*names} - known.keys()):
                close = nearest(name, known, cutoff=0.75)
                hint = f"Did you mean '{close[0]}'?" if close else f"For a field of the event, write  event.{name}"
                hint += "" if close or key == "message" else f"\nText needs quotes:  '{name}'"
                found.append(Problem(written.place, f"There is nothing called '{name}' here.", hint))
        for path in filter(None, _paths_in(written.value)) if trigger.folder else ():
            if reason := _missing_field(dict.fromkeys(FILE_FIELDS), path[:1]):
                found.append(Problem(written.place, f"For a file, {reason}", f"It has {listing(FILE_FIELDS)}."))
    return found


def _powers(agent: AgentSnapshot) -> Iterator[Power]:
    for name, entry in agent.settings.get("triggers", {}).items():
        causes, called = (("triggers", name),), f"the trigger {quote(name)}"
        texts = []
        if "webhook" in entry:
            texts.append(f"Any app that has the secret can now start it, with nobody asking, through {called}.")
        if "folder" in entry:
            texts.append(f"Whoever can put a file in {quote(entry['folder'])} can now start it, through {called}.")
        if entry.get("deliverTo"):
            target = quote(value_text(entry["deliverTo"], ("triggers", name, "deliverTo")))
            texts.append(f"The answers of {called} now go to {target}.")
        yield from (Power(text, text, causes) for text in texts)


FEATURE = Feature(
    check=_check,
    powers=_powers,
    rules=(
        Rule(
            r"triggers\.[^.]+\.when",
            lambda old, new: old is not UNSET and new is not UNSET,
            "Other events may start it",
        ),
    ),
)
