"""How many threads a local model may use."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from runner.models.local.errors import LocalModelError

_MAX_THREADS = 512
_is_core_kept = False


def leave_a_core_free() -> None:
    """For a server, whose conversations must go on while a search model works through documents."""
    global _is_core_kept
    _is_core_kept = True


def thread_count(env: Mapping[str, str], *, is_background: bool = False) -> int:
    if written := env.get("AGENTRUN_THREADS", "").strip():
        if not (re.fullmatch("[0-9]{1,3}", written) and 1 <= int(written) <= _MAX_THREADS):
            raise LocalModelError(f"AGENTRUN_THREADS must be a whole number from 1 to {_MAX_THREADS}, not '{written}'.")
        return int(written)
    return max(_cores() - (is_background and _is_core_kept), 1)


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # A container sees every core of its host, and threads beyond its share spend it waiting for each other.
    with suppress(OSError, ValueError):
        share, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return max(min(cores, share // period), 1)
    return cores
