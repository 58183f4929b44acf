"""Telegram, by long polling."""

import re
import warnings
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import cached_property, partial
from typing import Any

from telegram import (
    Bot,
    CallbackQuery,
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    LinkPreviewOptions,
    Message,
    MessageEntity,
    error,
)
from telegram.request import BaseRequest, RequestData

from runner.channels import markup
from runner.channels.attachments import UNREADABLE, RemoteAttachment, check, fetch
from runner.channels.messenger import GREETING, QUESTION, Messenger, TooLarge, TransientError, buttons, parse_button
from runner.channels.platform import ChannelError, ChannelListener, Destination, IncomingMessage
from runner.channels.styled_text import Span, literal
from runner.core.errors import InputError
from runner.core.files import OutputFile
from runner.core.messages import Json
from runner.frontend_settings.channel_kinds import CHANNEL_KINDS
from runner.net.client import client_for

_SECONDS_TO_POLL, _SECONDS_TO_ANSWER = 25, 20
# answerCallbackQuery takes 0-200 characters.
_MAX_NOTICE_LENGTH = 200
_NO_PREVIEW = LinkPreviewOptions(is_disabled=True)


class _PooledRequest(BaseRequest):
    """Sends through our pools. The library's own would close with `listen`, and lose replies under way."""

    def __init__(self, base_url: str, env: Mapping[str, str]) -> None:
        self._base_url, self._env = base_url, env

    @property
    def read_timeout(self) -> float:
        return _SECONDS_TO_ANSWER

    async def initialize(self) -> None: ...

    async def shutdown(self) -> None: ...

    async def do_request(
        self, url: str, method: str, request_data: RequestData | None = None, *_: Any, **timeouts: Any
    ) -> tuple[int, bytes]:
        seconds = timeouts.get("read_timeout")
        async with client_for(self._base_url, self._env) as client:
            response = await client.request(
                method,
                url,
                data=request_data.json_parameters if request_data else None,
                files=request_data.multipart_data if request_data else None,
                timeout=seconds if isinstance(seconds, int | float) else _SECONDS_TO_ANSWER,
            )
        if response.status_code == 413:
            raise TooLarge
        return response.status_code, response.content


class Telegram(Messenger):
    kind, measure = CHANNEL_KINDS["telegram"], markup.TELEGRAM
    # The token is part of every address, and httpx logs addresses.
    loggers = ("telegram", "httpx")

    def __init__(self, settings: Json, env: Mapping[str, str]) -> None:
        super().__init__(settings, env)
        self._url = settings.get("apiUrl", "https://api.telegram.org").rstrip("/")
        self._next_update: int | None = None

    @cached_property
    def _bot(self) -> Bot:
        request = _PooledRequest(self._url, self._env)
        return Bot(self._token(), f"{self._url}/bot", f"{self._url}/file/bot", request, request)

    def _translate_error(self, failure: Exception) -> ChannelError | None:
        if isinstance(failure.__cause__, TooLarge):
            return failure.__cause__
        if isinstance(failure, error.InvalidToken):
            return self._wrong_token()
        if isinstance(failure, error.RetryAfter):
            # The library warns that this number is to become a timedelta.
            with warnings.catch_warnings(action="ignore"):
                wait = failure.retry_after
            return TransientError(
                "Telegram's rate limit did not lift.", wait.total_seconds() if isinstance(wait, timedelta) else wait
            )
        if isinstance(failure, error.Conflict):
            return ChannelError("Another program is collecting this bot's messages. Stop it, or make another bot.")
        if isinstance(failure, error.BadRequest | error.Forbidden | error.ChatMigrated):
            is_closed = isinstance(failure, error.Forbidden) or "chat not found" in failure.message.lower()
            hint = " A bot can write only to its own groups, and to people who have written to it." * is_closed
            return ChannelError(f"Telegram said no ({failure.message.replace(self._token(), '')[:200]}).{hint}")
        return TransientError("Telegram could not be reached.") if isinstance(failure, error.TelegramError) else None

    async def _sign_in(self) -> tuple[str, None]:
        return f"@{(await self._with_retry(self._bot.get_me)).username}", None

    async def listen(self, listener: ChannelListener) -> None:
        me = await self._with_retry(self._bot.get_me)
        poll = partial(self._bot.get_updates, allowed_updates=["message", "callback_query"])
        # The first look does not wait, so that a clash with another program shows before "Connected".
        seconds = 0
        while True:
            # Asking from the next update on is what acknowledges the earlier ones.
            updates = await self._with_retry(partial(poll, self._next_update, timeout=seconds))
            if not seconds:
                listener.on_connected(f"@{me.username}")
            seconds = _SECONDS_TO_POLL
            for update in updates:
                if update.callback_query:
                    await self._on_button(listener, update.callback_query)
                elif update.message and (incoming := self._incoming(update.message)):
                    await listener.on_message(incoming)
                self._next_update = update.update_id + 1
            if not updates:
                # After a week with none, the numbering starts afresh at random.
                self._next_update = None

    def _incoming(self, message: Message) -> IncomingMessage | None:
        sender, text, name = message.from_user, message.text or message.caption or "", self._bot.username
        # A join or a pin has neither text nor attachment.
        if not sender or sender.is_bot or message.sender_chat or not (text or message.effective_attachment):
            return None
        text, mentions = re.subn(rf"(?i)(?:^(/\w+)|(?<![\w/]))@{name}\b", r"\1", text)
        earlier = message.reply_to_message
        # In a forum, every message counts as a reply to the start of its topic.
        is_reply = (
            earlier and earlier.from_user and earlier.from_user.id == self._bot.id and not earlier.forum_topic_created
        )
        if not (message.chat.type == "private" or mentions or is_reply):
            return None
        text = GREETING if re.match(r"/start(\s|$)", text) else re.sub(r"^/ask(\s|$)", "", text).strip()
        place = Destination(str(message.chat.id), str(message.message_thread_id) if message.is_topic_message else "")
        # Each bot numbers a person's messages from 1.
        event = f"{self._bot.id}:{place.chat}:{message.message_id}"
        text = text or ("" if message.effective_attachment else GREETING)
        return IncomingMessage(event, str(sender.id), place, text, _files_in(message))

    async def fetch_files(self, files: Sequence[Json]) -> list[tuple[str, bytes]]:
        if not files:
            return []
        if not (sent := files[0]):
            raise InputError(UNREADABLE)
        file = RemoteAttachment(name := sent["name"], sent["kind"], sent["size"], "")
        # getFile refuses more than 20 MB, which is our limit too.
        check(file)
        try:
            found = await self._with_retry(partial(self._bot.get_file, sent["id"]))
        except ChannelError:
            raise InputError(f"I could not fetch {name}. Please send it again.") from None
        return await fetch([file._replace(url=found.file_path or "")], [self._url], self._env)

    async def _on_button(self, listener: ChannelListener, press: CallbackQuery) -> None:
        refusal = await listener.on_button(str(press.from_user.id), *parse_button(press.data or ""))
        answer = partial(press.answer, refusal and refusal[:_MAX_NOTICE_LENGTH], show_alert=bool(refusal))
        listener.start(self._with_retry(answer))

    async def _post(
        self, place: Destination, part: list[Span], keyboard: InlineKeyboardMarkup | None = None
    ) -> Message:
        text, entities = markup.for_telegram(part)
        return await self._with_retry(
            lambda: self._bot.send_message(
                place.chat,
                text,
                entities=[MessageEntity(**entity) for entity in entities],
                message_thread_id=int(place.thread) if place.thread else None,
                link_preview_options=_NO_PREVIEW,
                reply_markup=keyboard,
            )
        )

    async def _send(self, place: Destination, part: list[Span]) -> None:
        await self._post(place, part)

    async def _upload(self, place: Destination, file: OutputFile) -> None:
        thread = int(place.thread) if place.thread else None
        await self._with_retry(
            lambda: self._bot.send_document(place.chat, file.data, filename=file.name, message_thread_id=thread)
        )

    async def _send_buttons(self, place: Destination, approval: str) -> Json:
        row = [InlineKeyboardButton(label, callback_data=value) for label, value in buttons(approval).items()]
        sent = await self._post(place, literal(QUESTION), InlineKeyboardMarkup([row]))
        return {"chat_id": sent.chat.id, "message_id": sent.message_id}

    async def settle(self, asked: Json, outcome: str) -> None:
        # An edit that names no buttons removes them.
        text, _ = markup.for_telegram(literal(outcome))
        await self._with_retry(lambda: self._bot.edit_message_text(text, **asked, link_preview_options=_NO_PREVIEW))

    async def private_place(self, person: str) -> Destination:
        return Destination(person)

    async def show_typing(self, place: Destination) -> None:
        thread = int(place.thread) if place.thread else None
        await self._with_retry(lambda: self._bot.send_chat_action(place.chat, "typing", thread))


def _files_in(message: Message) -> list[Json]:
    """A message has one at most. It is empty for a kind that cannot be read, such as a sticker."""
    if not (sent := message.photo[-1] if message.photo else message.document):
        return [{}] if message.effective_attachment else []
    name, kind = getattr(sent, "file_name", "photo.jpg") or "file", getattr(sent, "mime_type", "") or ""
    return [{"id": sent.file_id, "name": name, "kind": kind, "size": sent.file_size or 0}]
