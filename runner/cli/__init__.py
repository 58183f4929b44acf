"""The `agentrun` command. Each command has a module, imported when it is used."""

import atexit
import gc
import io
import os
import signal
import sys
from typing import Any

from runner.core import collector


def __getattr__(name: str) -> Any:
    # On use, so that `main` can postpone the garbage collector before click is imported.
    if name != "cli":
        raise AttributeError(f"module 'runner.cli' has no attribute '{name}'")
    from runner.cli.root import cli

    return cli


def main() -> None:
    collector.postpone()
    # A collection on the way out is wasted.
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # What goes to a file or a program is the same on every system.
            stream.reconfigure(encoding="utf-8", errors="replace", newline=None if stream.isatty() else "\n")
    # Importing httpx loads its own command line, and with it rich and pygments. This marks that part as absent.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    # numpy's threads would otherwise spin for a twentieth of a second each, when it is imported and after each use.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    # Being told to end is handled like Ctrl-C, so that a run is stored as aborted and its programs are ended.
    signal.signal(signal.SIGTERM, _interrupt)
    from runner.cli.root import cli

    cli(prog_name="agentrun")


def _interrupt(*_: object) -> None:
    # A script's background job ignores Ctrl-C, and must still end when it is told to.
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        raise KeyboardInterrupt
    signal.raise_signal(signal.SIGINT)
