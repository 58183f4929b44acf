"""What Slack, Telegram and Discord do alike."""

import asyncio
import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import TypeVar
from weakref import WeakValueDictionary

from runner.channels.markup import Measure
from runner.channels.platform import ChannelError, Destination
from runner.channels.spans import Span, literal, spans_of
from runner.channels.splitter import split
from runner.core.messages import Json
from runner.net.retry import Retry

T = TypeVar("T")
# What the agent hears of a bare mention, or of Telegram's /start.
GREETING = "Hello!"
QUESTION = "Do you approve the request above?"
_ATTEMPTS, _ATTEMPTS_UNDER_A_LIMIT = 4, 10


class TransientError(ChannelError):
    """Worth another try. `wait` is the seconds that a rate limit asks for."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


def timeout_error(*loggers: str) -> None:
    """A library's log holds addresses and headers, and so tokens."""
    for name in loggers:
        logging.getLogger(name).handlers = [logging.NullHandler()]
        logging.getLogger(name).propagate = False


def wrong_token(setting: str, where: str) -> ChannelError:
    return ChannelError(f"'{setting}' was not accepted. Copy it again from {where}.", is_final=True)


def looks_like_token(text: str) -> bool:
    """Anything else makes a library fail before it asks."""
    return bool(re.fullmatch(r"[\w.:-]+", text, re.ASCII))


def seconds_in(retry_after: str | None) -> float:
    return float(retry_after) if retry_after and re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after) else 1


def buttons(approval: str) -> dict[str, str]:
    """Each label, and what a press sends back. Telegram allows 64 bytes for that, and Discord 100 characters."""
    return {"Approve": f"yes:{approval}", "Reject": f"no:{approval}"}


def press_of(value: str) -> tuple[str, bool]:
    answer, _, approval = value.partition(":")
    return approval, answer == "yes"


class Messenger(ABC):
    measure: Measure

    def __init__(self) -> None:
        # Nothing comes between the parts of a reply, or between a request and its buttons.
        self._turns: WeakValueDictionary[Destination, asyncio.Lock] = WeakValueDictionary()

    @abstractmethod
    async def _send(self, place: Destination, part: list[Span]) -> None: ...

    @abstractmethod
    async def _send_buttons(self, place: Destination, approval: str) -> Json: ...

    @abstractmethod
    def _explained(self, error: Exception) -> ChannelError | None:
        """The library's error in plain words, and without the token. None if it is a fault of ours."""

    async def _patiently(self, call: Callable[[], Awaitable[T]]) -> T:
        async for retry in Retry(_ATTEMPTS_UNDER_A_LIMIT):
            try:
                return await call()
            except Exception as error:
                if not (explained := self._explained(error)):
                    raise
                trouble = explained
            if not isinstance(trouble, TransientError) or (trouble.wait is None and retry.attempt >= _ATTEMPTS):
                break
            if trouble.wait is not None:
                retry.wait = trouble.wait
        raise trouble

    async def post(self, place: Destination, markdown: str) -> None:
        async with self._turns.setdefault(place, asyncio.Lock()):
            for part in split(spans_of(markdown), *self.measure):
                await self._send(place, part)

    async def ask(self, place: Destination, text: str, approval: str) -> Json:
        async with self._turns.setdefault(place, asyncio.Lock()):
            # As code, so that the approver sees each character as it is.
            for part in split(literal(text, "block"), *self.measure):
                await self._send(place, part)
            return await self._send_buttons(place, approval)
