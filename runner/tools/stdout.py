"""Keep what the writer's Python prints out of standard output, which holds only the answer."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_diverted = ContextVar("diverted", default=False)
_lock = threading.Lock()


class _Switch:
    """A stdout that writes to stderr in some contexts only, as an answer may stream while a function prints."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr if _diverted.get() else self._stream, name)


@contextmanager
def prints_to_standard_error() -> Iterator[None]:
    with _lock:
        # It stays in place afterwards: a function that timed out may still be running.
        if not isinstance(sys.stdout, _Switch):
            sys.stdout = _Switch(sys.stdout)
    token = _diverted.set(True)
    try:
        yield
    finally:
        _diverted.reset(token)
