"""A switch that makes checks and readers act as the first release's did, to replay a recording that it made."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_is_on = ContextVar("is_first_release", default=False)


def is_first_release() -> bool:
    return _is_on.get()


@contextmanager
def as_first_release() -> Iterator[None]:
    token = _is_on.set(True)
    try:
        yield
    finally:
        _is_on.reset(token)
