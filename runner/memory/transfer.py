"""Import of memories from JSON lines, and export as JSON or Markdown."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from runner.core.errors import InputError
from runner.core.messages import Json
from runner.memory.emotions import Emotion
from runner.memory.encoder import MAX_CHARACTERS, encode
from runner.memory.manager import MemoryManager
from runner.memory.traces import DAY, Trace
from runner.memory.writer import reconcile_facts, remember

_BATCH = 256
_MAX_PROBLEMS = 10
_EXAMPLE = '{"text": "I live in Leeds.", "at": "2026-03-31"}'
_WHO = {"user_statement": "User", "agent_inference": "Agent", "reflection": "Summary", "external": "Task"}
_DATES = ("%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
_TIMES = ("", " %H:%M", " %H:%M:%S")
_LIKE_AT = re.compile(
    r"when|day|(?:created|updated|sent)(?:[ _-]?(?:at|on))?|(?:\w+[ _-])?(?:date|time|datetime|timestamp)"
)
_LIKE_USER = re.compile(r"(?:user|customer)(?:[ _-]?id)?")


class Line(NamedTuple):
    text: str
    at: float | None
    source: str
    # From an export: what was no longer true must not come back.
    outdated: Sequence[str] = ()
    is_retired: bool = False


def read_lines(lines: Iterable[str], user: str, now: float) -> list[Line]:
    """Parses an import. Raises InputError, which names the lines that are wrong."""
    read, problems = [], []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                read.append(_line(line, user, now))
        except InputError as error:
            problems.append(f"Line {number}: {error}")
            if len(problems) == _MAX_PROBLEMS:
                break
    if problems:
        raise InputError("\n".join([*problems, f"Nothing was imported. Each line should look like  {_EXAMPLE}"]))
    return read


def _line(line: str, user: str, now: float) -> Line:
    try:
        fields = {name.strip().lower(): value for name, value in json.loads(line).items()}
    except (ValueError, AttributeError, RecursionError):
        raise InputError("this is not one JSON object.") from None
    text, source = fields.get("text"), fields.get("source")
    if not isinstance(text, str) or not text.strip():
        raise InputError("it has no 'text'.")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"its text is longer than the limit of {MAX_CHARACTERS:,} characters.")
    for name, value in fields.items():
        if "at" not in fields and _LIKE_AT.fullmatch(name):
            raise InputError(f"write 'at' in place of '{name}'.")
        if _LIKE_USER.fullmatch(name) and value not in (None, "") and str(value) != user:
            other = str(value)[:40]
            raise InputError(f"its '{name}' is '{other}', which is not who --user names. Import one person at a time.")
    # A day's grace for time zones. A memory from the future would outrank all that is said until then.
    if (at := _time(fields.get("at"))) and at > now + DAY:
        raise InputError(f"'{fields['at']}' is in the future. 'at' is when the thing was said.")
    outdated = fields["outdated"] if isinstance(fields.get("outdated"), list) else []
    return Line(
        text,
        at,
        source if isinstance(source, str) and source in _WHO else "user_statement",
        [words for words in outdated if isinstance(words, str) and words and words in text],
        fields.get("status") == "retired",
    )


def _time(written: object) -> float | None:
    if written is None or written == "":
        return None
    if isinstance(written, int | float) and not isinstance(written, bool) and 1e8 < written < 1e14:
        # As seconds, a larger number would be thousands of years away.
        return written / 1000 if written > 1e11 else float(written)
    text = str(written).strip()
    for form in (None, *(date + time for date in _DATES for time in _TIMES)):
        try:
            moment = datetime.strptime(text.replace(",", ""), form) if form else datetime.fromisoformat(text.upper())
            if 1900 < moment.year < 3000:
                return moment.timestamp()
        except ValueError:
            continue
    raise InputError(f"'{text[:40]}' is not a date that can be read in only one way. Write year-month-day.")


async def import_lines(manager: MemoryManager, lines: Sequence[Line], report: Callable[[int], None]) -> int:
    """Stores the lines, and returns how many were new. Importing a file twice adds nothing."""
    added, subjects = 0, set[str]()
    # An export gives whole seconds, and not the origins by which its memories would be known again.
    held = {_origin(trace.text, int(trace.at)) async for trace in manager.everything()}
    for start in range(0, len(lines), _BATCH):
        batch = lines[start : start + _BATCH]
        traces = [_trace(manager, one) for one in batch if one.at is None or _origin(one.text, int(one.at)) not in held]
        subjects.update(subject for trace in traces if trace for subject in trace.facts)
        added += len(await remember(manager, [trace for trace in traces if trace]))
        report(min(start + _BATCH, len(lines)))
    await reconcile_facts(manager, subjects)
    while await manager.backfill_embeddings(_BATCH):
        pass
    return added


def _trace(manager: MemoryManager, line: Line) -> Trace | None:
    at = manager.now if line.at is None else line.at
    if trace := encode(line.text, at, _origin(line.text, line.at), line.source, Emotion(), manager.settings):
        trace.outdated, trace.status = list(line.outdated), "retired" if line.is_retired else "active"
        trace.facts = {
            subject: fact
            for subject, fact in trace.facts.items()
            if fact[1] in trace.current_text and not line.is_retired
        }
    return trace


def _origin(text: str, at: float | None) -> str:
    return hashlib.sha256(f"{at}\0{text}".encode(errors="replace")).hexdigest()[:24]


def moment_of(trace: Trace) -> str:
    return trace.when.isoformat(timespec="seconds")


def to_json(trace: Trace, now: float) -> Json:
    return {
        "text": trace.text,
        "at": moment_of(trace),
        "id": trace.number,
        "type": trace.type,
        "source": trace.source,
        "status": trace.status,
        "strength": round(trace.strength_at(now), 4),
        "recalls": trace.recalls,
        **({"gist": trace.gist} if trace.gist not in (None, trace.text) else {}),
        **({"outdated": trace.outdated} if trace.outdated else {}),
    }


def as_markdown(title: str, traces: Sequence[Trace]) -> Iterator[str]:
    yield f"# {_plain(title)}"
    if facts := {subject: value for trace in traces for subject, (value, _) in trace.facts.items() if value}:
        yield "\n## Facts\n"
        yield from (f"- {_plain(subject.capitalize())}: {_plain(value)}" for subject, value in sorted(facts.items()))
    for day, its in groupby(sorted(traces, key=lambda trace: trace.at), lambda trace: trace.when.astimezone().date()):
        yield f"\n## {day}\n"
        for trace in its:
            note = " (no longer true)" if trace.status == "retired" else " (partly out of date)" * bool(trace.outdated)
            yield f"- **{_WHO[trace.source]}**{note}: {_plain(trace.text)}"


def _plain(text: str) -> str:
    """Escapes a text to one line of Markdown with no link, image or HTML."""
    return " ".join(text.split()).translate({ord(mark): f"\\{mark}" for mark in "\\<[`"})
