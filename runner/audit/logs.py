"""`logLevel`, `traceEvents` and the file of `usageLedger`."""

import datetime
import json
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

from runner.audit.hooks import as_sent
from runner.core.events import RunLogEntry
from runner.core.messages import Json

# All else may hold someone's words.
_WITHOUT_CONTENT = frozenset(
    {"agent", "fromAgent", "toAgent", "agentName", "model", "purpose", "stopReason", "status", "usage", "durationMs"}
    | {"toolName", "guardrailId", "on", "passed", "action", "id", "approved", "metric", "value", "limit", "from", "to"}
    | {"percent", "resetsOn"}
)


def log(level: str, run_id: str, entry: RunLogEntry) -> None:
    data, has_failed = entry.data, "error" in entry.data
    if not entry.is_new or (level == "error" and not has_failed):
        return
    # A tool's error is whatever the tool said.
    shown = _WITHOUT_CONTENT if entry.kind == "toolResult" else _WITHOUT_CONTENT | {"error"}
    kept = {name: value for name, value in data.items() if level == "debug" or name in shown}
    # As JSON, so that no value can start a line of its own or drive the terminal.
    fields = (f"{name}={json.dumps(value)}" for name, value in kept.items())
    when = datetime.datetime.fromtimestamp(entry.at).astimezone().isoformat(timespec="milliseconds")
    severity = logging.ERROR if has_failed else logging.INFO
    _write(" ".join([when, logging.getLevelName(severity), run_id, entry.kind, *fields]), severity, entry.kind, kept)


def trace(run_id: str, entry: RunLogEntry) -> None:
    if entry.is_new:
        data = as_sent(entry, run_id)
        _write(json.dumps(data), logging.INFO, entry.kind, data)


def ledger_line(entry: RunLogEntry, run_id: str, file: str) -> Json:
    """It names no user, since forgetting one cannot reach this file."""
    line = as_sent(entry, run_id) | {"file": file}
    return {
        name: line[name] for name in ("version", "timestamp", "runId", "file", "agent", "model", "purpose", "usage")
    }


def append_lines(path: Path, lines: Sequence[Json]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # One write, so that the lines of two processes do not mix.
    with path.open("ab", buffering=0) as file:
        file.write("".join(f"{json.dumps(line)}\n" for line in lines).encode())


def _write(line: str, level: int, kind: str, data: Json) -> None:
    """To the log of a command that keeps one, or else straight to standard error."""
    if any(handler.name == "agentrun" for handler in logging.getLogger("runner").handlers):
        logging.getLogger(__name__).log(level, kind, extra={"line": line, "data": data})
    else:
        sys.stderr.write(f"{line}\n")
        sys.stderr.flush()
