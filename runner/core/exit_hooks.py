"""Work that is done as the process ends."""

import atexit
import threading
from collections.abc import Callable
from functools import cache
from importlib import import_module


@cache
def before_thread_pools_close(hook: Callable[[], object]) -> None:
    """Calls `hook` at exit, once, while it can still look up a host or use `to_thread`. `atexit` is too late."""
    # The last to register runs first.
    import_module("concurrent.futures.thread")
    getattr(threading, "_register_atexit", atexit.register)(hook)
