"""Messenger, the base class of the adapters for chat apps: tokens, retries, long messages and buttons."""

import asyncio
import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Self, TypeVar
from weakref import WeakValueDictionary

from runner.channels.markup import Measure
from runner.channels.platform import ChannelError, Destination
from runner.channels.replies import not_sent, sent_privately
from runner.channels.splitter import split
from runner.channels.styled_text import Span, literal, spans_of
from runner.core.files import OutputFile
from runner.core.messages import Json
from runner.frontend_settings.channel_kinds import ChannelKind
from runner.net.reach import reach
from runner.net.retry import Retry
from runner.net.transport import unreachable_behind

logger = logging.getLogger(__name__)
T = TypeVar("T")
# What the agent hears of a bare mention, or of Telegram's /start.
GREETING = "Hello!"
QUESTION = "Do you approve the request above?"
_ATTEMPTS, _RATE_LIMITED_ATTEMPTS = 4, 10


class TransientError(ChannelError):
    """A failure that is worth another try. `wait` is the seconds that a rate limit asks for."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait

    @classmethod
    def rate_limit(cls, platform: str, retry_after: str | None) -> Self:
        is_number = re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after or "")
        return cls(f"{platform}'s rate limit did not lift.", float(is_number[0]) if is_number else 1)


class TooLarge(ChannelError):
    def __init__(self) -> None:
        super().__init__("It is too large.")


def buttons(approval: str) -> dict[str, str]:
    """Each label, and what a press sends back. Telegram allows 64 bytes for that, and Discord 100 characters."""
    return {"Approve": f"yes:{approval}", "Reject": f"no:{approval}"}


def parse_button(value: str) -> tuple[str, bool]:
    answer, _, approval = value.partition(":")
    return approval, answer == "yes"


class Messenger(ABC):
    kind: ChannelKind
    measure: Measure
    # These are silenced: a library's log holds addresses and headers, and so tokens.
    loggers: tuple[str, ...]

    def __init__(self, settings: Json, env: Mapping[str, str]) -> None:
        self._env, self._attempts = env, _RATE_LIMITED_ATTEMPTS
        for name in self.loggers:
            logging.getLogger(name).handlers = [logging.NullHandler()]
            logging.getLogger(name).propagate = False
        self._tokens: dict[str, str] = {name: settings[name].strip() for name in self.kind.tokens}
        # Nothing comes between the parts of a reply, or between a request and its buttons.
        self._send_locks: WeakValueDictionary[Destination, asyncio.Lock] = WeakValueDictionary()

    @abstractmethod
    async def _send(self, place: Destination, part: list[Span]) -> None: ...

    @abstractmethod
    async def _send_buttons(self, place: Destination, approval: str) -> Json: ...

    @abstractmethod
    async def _upload(self, place: Destination, file: OutputFile) -> None: ...

    @abstractmethod
    async def private_place(self, person: str) -> Destination: ...

    @abstractmethod
    async def _sign_in(self) -> tuple[str, str | None]:
        """Tries each token. Returns the bot's name, and the address of its websocket if it has one."""

    @abstractmethod
    def _translate_error(self, error: Exception) -> ChannelError | None:
        """The library's error in plain words, and without the token. None if it is a fault of ours."""

    def _token(self, setting: str = "token") -> str:
        """The token, refused here if it has characters that would make a library fail before it asks."""
        if not re.fullmatch(r"[\w.:-]+", self._tokens[setting], re.ASCII):
            raise self._wrong_token(setting)
        return self._tokens[setting]

    def _wrong_token(self, setting: str = "token") -> ChannelError:
        source = self.kind.tokens[setting].source
        return ChannelError(f"'{setting}' was not accepted. Copy it again from {source}.", is_final=True)

    async def check(self) -> str:
        self._attempts = 1
        name, socket_url = await self._sign_in()
        if socket_url:
            # It is not opened, since it would take messages from a server that is running.
            await reach(socket_url, self._env)
        return f"It signs in as {name}."

    async def _with_retry(self, call: Callable[[], Awaitable[T]]) -> T:
        async for retry in Retry(self._attempts):
            try:
                return await call()
            except Exception as error:
                if not (explained := self._translate_error(error)):
                    raise
                failure = explained
                if unreachable := unreachable_behind(error):
                    kind = ChannelError if unreachable.permanent else TransientError
                    failure = kind(f"{self.kind.title} could not be reached. {unreachable}")
            if not isinstance(failure, TransientError) or (failure.wait is None and retry.attempt >= _ATTEMPTS):
                break
            if failure.wait is not None:
                retry.wait = failure.wait
        raise failure

    async def post(self, place: Destination, markdown: str) -> None:
        async with self._send_locks.setdefault(place, asyncio.Lock()):
            for part in await asyncio.to_thread(lambda: list(split(spans_of(markdown), *self.measure))):
                await self._send(place, part)

    async def post_with_files(
        self, place: Destination, markdown: str, files: Sequence[OutputFile], asker: str | None
    ) -> None:
        """Others can read a room, so there the files go to the asker in a direct message."""
        await self.post(place, markdown)
        notes = []
        for file in files:
            to = None
            try:
                to = await self._place_for_files(place, asker)
                await self._upload(to, file)
            except ChannelError as error:
                logger.warning(f"A file of {len(file.data):,} bytes could not be sent on {self.kind.title}. {error}")
                notes.append(not_sent(file, self._why_not_sent(error, is_in_place=to == place)))
            else:
                notes += [sent_privately(file)] * (to != place)
        if notes:
            await self.post(place, "\n\n".join(notes))

    async def _place_for_files(self, place: Destination, asker: str | None) -> Destination:
        private = await self.private_place(asker) if asker else place
        return place if private.chat == place.chat else private

    def _why_not_sent(self, error: ChannelError, *, is_in_place: bool) -> str:
        if isinstance(error, TooLarge):
            return f"It is too large for {self.kind.title}."
        if is_in_place or isinstance(error, TransientError):
            return f"{self.kind.title} did not take it. My owner can see why."
        return "I send files only in a direct message, and that failed. Write to me directly, and ask again there."

    async def ask(self, place: Destination, text: str, approval: str) -> Json:
        async with self._send_locks.setdefault(place, asyncio.Lock()):
            # As code, so that the approver sees each character as it is.
            for part in split(literal(text, "block"), *self.measure):
                await self._send(place, part)
            return await self._send_buttons(place, approval)
