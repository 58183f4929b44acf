"""Python processes that start with the product imported, which is most of what a short one costs.

Each is a real child of the test's process, with streams, signals and an exit code of its own. A test of start-up
itself, such as of what a command imports, uses `subprocess`.
"""

import atexit
import ctypes
import json
import os
import socket
import subprocess
import sys
import threading
from functools import cache
from pathlib import Path

IS_AVAILABLE = sys.platform == "linux"
_PRELOADED = (
    *("runner.cli.commands.run", "runner.cli.one_shot", "runner.cli.commands.serve", "runner.runtime.conversation"),
    *("runner.server.http_server", "runner.server.application", "runner.channels.manager", "runner.channels.webhook"),
    *("runner.workers.scheduler", "runner.models.http_model", "runner.models.wire.chat", "runner.models.structured"),
    *(
        "runner.safety.approvals",
        "runner.safety.limits",
        "runner.definitions.sandbox",
        "runner.engine.delegation",
    ),
    *("httpcore", "anyio._backends._asyncio", "jsonschema", "uvicorn.protocols.http.auto", "watchfiles"),
    *("uvicorn.protocols.websockets.auto", "uvicorn.lifespan.on"),
)
_READ_AT_START_UP = ("PYTHON", "LC_", "LANG", "TZ")
_PR_SET_CHILD_SUBREAPER = 36
_lock = threading.Lock()


def popen(command, preload=(), **options):
    """`subprocess.Popen` for `python -m` or `python -c`. `preload` names more modules that it is known to need."""
    can_fork = options.keys() <= {"stdin", "stdout", "stderr", "cwd", "env", "text", "encoding", "start_new_session"}
    if IS_AVAILABLE and can_fork:
        return _Forked(command, preload, **options)
    return subprocess.Popen(command, **options)


def exit_code(command):
    with popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        return process.wait()


@cache
def _fork_server(modules, settings):
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    command = [sys.executable, Path(__file__).with_name("forkserver.py"), str(theirs.fileno()), *modules]
    env = {name: value for name, value in os.environ.items() if not name.startswith(_READ_AT_START_UP)}
    with theirs:
        server = subprocess.Popen(
            command,
            cwd="/",
            env=env | dict(settings),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
        )
    atexit.register(lambda: (ours.close(), server.wait()))
    return ours


class _Forked(subprocess.Popen):
    def __init__(self, command, preload, **options):
        self._modules, self._options = (*_PRELOADED, *preload), options
        super().__init__(command, **options)

    def _execute_child(self, command, *arguments):
        pipes = arguments[9:15]
        streams = [own if given == -1 else given for own, given in enumerate((pipes[0], pipes[3], pipes[5]))]
        env = dict(self._options.get("env") or os.environ)
        settings = frozenset(item for item in env.items() if item[0].startswith(_READ_AT_START_UP))
        request = {"arguments": command[1:], "cwd": os.path.abspath(self._options.get("cwd") or "."), "env": env}
        request["new_session"] = self._options.get("start_new_session", False)
        with _lock:
            server, prctl = _fork_server(self._modules, settings), ctypes.CDLL(None).prctl
            # Only for this moment, or the orphans of other processes would stay here as zombies.
            prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
            try:
                socket.send_fds(server, [json.dumps(request).encode()], streams)
                self.pid = int(server.recv(32))
                assert server.recv(32) == b"adopted"
            finally:
                prctl(_PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
        self._child_created = True
        self._close_pipe_fds(*pipes)
