"""The audit trail as JSON lines: a header, and then one event a line."""

import json
import os
from collections.abc import AsyncIterator, Iterable
from pathlib import Path
from typing import NamedTuple

from runner.audit.logs import append_lines
from runner.core.errors import InputError
from runner.core.messages import Json
from runner.store.trail import VERSION, Tip, Trail

_FORMAT = "agentrun-audit"


class Header(NamedTuple):
    has_all_content: bool
    # A copy that goes on growing cannot say where it ends.
    tip: Tip | None


def without_content(event: Json) -> Json:
    """An event without its payload. The trail's own events keep theirs: it quotes nobody, and proves the rest."""
    return {name: one for name, one in event.items() if name not in ("salt", "payload") or not event["runId"]}


async def exported(trail: Trail, *, with_content: bool) -> AsyncIterator[Json]:
    tip = await trail.tip() or Tip(0, "")
    yield {"format": _FORMAT, "version": VERSION, "allContent": with_content, "tip": tip._asdict()}
    async for event in trail.events():
        if event["position"] <= tip.position:
            yield event if with_content else without_content(event)


async def extend_copy(trail: Trail, path: Path, content_of: str | None) -> None:
    """Appends what the file lacks, from every agent, so that its chain is whole. Only one agent's content goes in."""
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{path}.lock", timeout=5)
    with lock:
        copied = _parsed(_last_line(path)).get("position", 0)
    events = [one if one["agent"] == content_of else without_content(one) async for one in trail.events(copied)]
    with lock:
        # Another process may have copied some of them in the meantime.
        last = _last_line(path)
        copied = _parsed(last).get("position", 0)
        header: list[Json] = [] if last else [{"format": _FORMAT, "version": VERSION, "allContent": False}]
        append_lines(path, [*header, *(event for event in events if event["position"] > copied)])


def _last_line(path: Path) -> bytes:
    with path.open("a+b") as file:
        size, reach = file.seek(0, os.SEEK_END), 4096
        while True:
            file.seek(max(size - reach, 0))
            _, newline, line = file.read().rstrip().rpartition(b"\n")
            if newline or reach >= size:
                return line
            reach *= 8


def read_header(line: bytes) -> Header:
    """Parses the first line of an export. Raises InputError."""
    header = _parsed(line)
    if header.get("format") != _FORMAT:
        raise InputError("This is not an export of an audit trail, or its first line is gone.")
    if header.get("version") != VERSION:
        raise InputError("This export was written by another version of agentrun. Update this one to check it.")
    has_all_content = header.get("allContent") is not False
    match header.get("tip"):
        case {"position": int(position), "hash": str(last_hash)}:
            return Header(has_all_content, Tip(position, last_hash))
    return Header(has_all_content, None)


async def read_events(lines: Iterable[bytes]) -> AsyncIterator[Json]:
    """A line that cannot be read is an empty event."""
    for line in lines:
        if line.strip():
            yield _parsed(line)


def _parsed(line: bytes) -> Json:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
