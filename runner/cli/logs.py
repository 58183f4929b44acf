"""Where the records of the `runner` loggers go, and in what form."""

import datetime
import io
import json
import logging
import os
import select
import sys
import threading
from contextlib import suppress
from copy import copy
from typing import Any, TextIO

import click

from runner.core.errors import AgentrunError, user_message
from runner.core.text import count, strip_control_codes
from runner.runtime.host import current_run

log_format_option = click.option(
    "--log-format", type=click.Choice(["text", "json"]), default="text", help="json logs one object a line."
)


class _Formatter(logging.Formatter):
    """A record may have the extras `agent`, `status`, `data`, and `line`, which stands for all of it in text."""

    def __init__(self, log_format: str) -> None:
        super().__init__()
        self._format = log_format

    def format(self, record: logging.LogRecord) -> str:
        extra, message, (agent, run_id) = vars(record), record.getMessage(), current_run.get()
        if self._format != "json" and "line" in extra:
            return str(extra["line"])
        if record.exc_info and (error := record.exc_info[1]):
            if not record.name.startswith("runner."):
                # The rest of a library's message may quote the exception, and so a secret.
                message = " ".join([*message.splitlines()[:1], user_message(error)])
            if "--debug" in sys.argv and not isinstance(error, AgentrunError):
                message += f"\n{self.formatException(record.exc_info)}"
        if self._format == "plain":
            return strip_control_codes(message)
        time = datetime.datetime.fromtimestamp(record.created).astimezone().isoformat(timespec="milliseconds")
        head = {"time": time, "level": record.levelname, "agent": extra.get("agent", agent), "runId": run_id}
        if self._format == "json":
            rest = {"logger": record.name, "message": message, "status": extra.get("status"), "data": extra.get("data")}
            return json.dumps({name: value for name, value in (head | rest).items() if value is not None})
        # Only a record's first line starts at the margin, so no text can pass for another record.
        lines = " ".join([*filter(None, head.values()), message]).splitlines()
        return strip_control_codes("\n    ".join(lines))


class _Handler(logging.StreamHandler[TextIO]):
    """Drops records while nobody reads the pipe that it writes to, because waiting would stall every answer."""

    _dropped = 0

    def emit(self, record: logging.LogRecord) -> None:
        # Windows cannot ask a pipe, and a test's stream has no descriptor.
        with suppress(OSError, ValueError):
            if not select.select([], [self.stream], [], 0 if self._dropped else 1)[1]:
                self._dropped += 1
                return
        if self._dropped:
            message = f"Nothing was reading this log, so it lacks {count(self._dropped, 'line')}."
            super().emit(logging.LogRecord("runner", logging.WARNING, "", 0, message, None, None))
            self._dropped = 0
        super().emit(record)


class _StderrToLog(io.RawIOBase):
    """Logs what is printed to standard error: a hook's notice, a warning, a library's own log, a tool's output."""

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 2

    def write(self, data: Any) -> int:
        if text := bytes(data).decode(errors="replace").rstrip():
            logging.getLogger("runner.stderr").warning(text)
        return len(data)


def log_to_stderr(log_format: str) -> None:
    """Log until the command ends: as text, json, or plain, which is bare messages and no line at a run's end."""
    is_json, logger, last_resort = log_format == "json", logging.getLogger("runner"), logging.lastResort
    handler = _Handler(_take_stderr() if is_json else sys.stderr)
    handler.name, handler.formatter = "agentrun", _Formatter(log_format)
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    if log_format == "plain":
        handler.addFilter(lambda record: not hasattr(record, "status"))
    else:
        # Libraries that are kept quiet have a handler of their own, which one on the root logger would go past.
        logging.lastResort, logging.raiseExceptions = copy(handler), False
        logging.lastResort.setLevel(logging.WARNING)
        sys.stderr = io.TextIOWrapper(_StderrToLog(), "utf-8", "replace", line_buffering=True)

    def restore() -> None:
        sys.stderr, logging.lastResort = handler.stream, last_resort
        logger.handlers, logger.propagate = [], True

    # JSON lasts as long as the process does, to cover the error that ends it.
    if not is_json:
        click.get_current_context().call_on_close(restore)


def _take_stderr() -> io.TextIOWrapper:
    """The real standard error. What programs and C libraries write to it from now on is logged instead."""
    real, (reading, writing) = os.dup(2), os.pipe()
    os.dup2(writing, 2)
    threading.Thread(target=_StderrToLog().writelines, args=[os.fdopen(reading, "rb")], daemon=True).start()
    return os.fdopen(real, "w", encoding="utf-8")
