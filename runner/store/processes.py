"""Name this process in a store, so that others can tell when it has gone."""

import os
import socket
from functools import cache

# A claim that names no process, so that a run which has it shows as interrupted.
NOBODY = "nobody 0 0/0"
# What this process has claimed and is still working on.
held: set[str] = set()


@cache
def _name(process_id: int) -> str:
    # A process id alone comes round again, at once in a container.
    return f"{socket.gethostname()} {process_id} {os.urandom(4).hex()}"


def this_process() -> str:
    return _name(os.getpid())


def new_claim() -> str:
    held.add(claim := f"{this_process()}/{os.urandom(4).hex()}")
    return claim


def is_running_here(process: str) -> bool:
    """Whether the process runs on this computer. In doubt, the journal still keeps a write from repeating."""
    host, number, _ = process.rsplit(" ", 2)
    if host != socket.gethostname() or int(number) == os.getpid():
        return process == this_process()
    if os.name != "posix":
        import ctypes

        kernel = ctypes.windll.kernel32  # type: ignore[attr-defined]
        synchronize, timed_out = 0x100000, 0x102
        handle = kernel.OpenProcess(synchronize, False, int(number))
        try:
            return bool(handle) and kernel.WaitForSingleObject(handle, 0) == timed_out
        finally:
            kernel.CloseHandle(handle)
    try:
        os.kill(int(number), 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return not _is_zombie(number)


def _is_zombie(number: str) -> bool:
    """Whether it is a zombie: killed, but not yet reaped by its parent."""
    try:
        with open(f"/proc/{number}/stat") as file:
            return file.read().rpartition(")")[2].split()[0] == "Z"
    except (OSError, IndexError):
        return False
