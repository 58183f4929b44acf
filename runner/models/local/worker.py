"""Heavy work in a process of its own: both ends of the pipe.

Native code cannot be interrupted, prints what it likes and aborts on a bad file. In another process, none of that
reaches the user, and stopping it is instant.
"""

import asyncio
import atexit
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable
from typing import IO, NoReturn

from runner.core.messages import Json
from runner.core.text import shorten
from runner.models.local.errors import LocalModelError

Report = Callable[[Json], None]

_POLL_SECONDS = 0.01
_MAX_LOG_BYTES = 20_000
_NEW_GROUP_ON_WINDOWS: int = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)


class WorkerStopped(Exception):
    def __init__(self, code: int, log: str) -> None:
        self.log = log
        lines = log.strip().splitlines()
        self.reason = shorten(lines[-1], 200) if lines else f"it stopped with code {code}"
        super().__init__(self.reason)


class Worker:
    """Runs `module`, which calls `work`. It belongs to no event loop, and never outlives this process."""

    def __init__(self, module: str, job: Json) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `stop`)
        self._process = subprocess.Popen(
            # The worker imports what we would, and not whatever lies in the user's folder.
            [sys.executable, "-P", "-m", module],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            bufsize=0,
            # Ctrl-C may be meant for one reply, so it must not reach the loaded model.
            start_new_session=True,
            creationflags=_NEW_GROUP_ON_WINDOWS,
        )
        assert self._process.stdin and self._process.stdout
        self._stdin = self._process.stdin
        self._lines: deque[bytes] = deque()
        atexit.register(self.stop)
        threading.Thread(target=self._listen, args=(self._process.stdout,), daemon=True).start()
        # Other users can read a command line, and a job may hold a key. `report` explains a worker that died at once.
        with contextlib.suppress(OSError):
            self._stdin.write(json.dumps(job).encode() + b"\n")

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    async def report(self) -> Json:
        """The worker's next report. A LocalModelError or an OSError that it met is raised here."""
        while not self._lines:
            await asyncio.sleep(_POLL_SECONDS)
        if not (line := self._lines.popleft()).endswith(b"\n"):
            code = self._process.wait()
            self._log.seek(max(self._log.seek(0, os.SEEK_END) - _MAX_LOG_BYTES, 0))
            raise WorkerStopped(code, self._log.read().decode(errors="replace"))
        report: Json = json.loads(line)
        if "problem" in report:
            raise LocalModelError(report["problem"], report["kind"])
        if "errno" in report:
            raise OSError(report["errno"], report["reason"])
        return report

    def stop(self) -> None:
        self._stdin.close()
        self._process.kill()
        self._process.wait()
        self._log.close()
        atexit.unregister(self.stop)

    def _listen(self, reports: IO[bytes]) -> None:
        with reports:
            for line in reports:
                self._lines.append(line)
        self._lines.append(b"")


def work(task: Callable[[Json, Report], None]) -> NoReturn:
    """The worker's end: read the job, do it, and leave without the clean-up in which native code can hang."""
    # Libraries get other streams than the two that we talk through.
    parent_pipe, reports = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    job = json.loads(parent_pipe.readline())

    def leave_with_parent() -> None:
        # The pipe closes however the parent ends, even when it is killed.
        parent_pipe.read()
        os._exit(0)

    def report(data: Json) -> None:
        reports.write(json.dumps(data).encode() + b"\n")

    threading.Thread(target=leave_with_parent, daemon=True).start()
    try:
        task(job, report)
    except LocalModelError as problem:
        report({"problem": problem.failure.message, "kind": problem.failure.kind})
    except OSError as error:
        report({"errno": error.errno, "reason": error.strerror or str(error)})
    os._exit(0)
