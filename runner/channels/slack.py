"""Slack, over Socket Mode."""

import asyncio
import html
import io
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.web.async_client import AsyncWebClient

from runner.channels import markup
from runner.channels.attachments import RemoteAttachment, fetch
from runner.channels.connector import Connector
from runner.channels.messenger import GREETING, QUESTION, Messenger, TooLarge, TransientError, buttons, parse_button
from runner.channels.platform import NEW_CONVERSATION, ChannelError, ChannelListener, Destination, IncomingMessage
from runner.channels.styled_text import Span, literal
from runner.core.files import OutputFile
from runner.core.messages import Json
from runner.frontend_settings.channel_kinds import CHANNEL_KINDS
from runner.net.proxies import proxy_variable
from runner.net.transport import unreachable_behind

_FILE_HOSTS = ("https://files.slack.com", "https://files.slack-gov.com")
# Slack allows no command in a thread.
_NEW_IN_A_CHANNEL = "Here, each thread is its own conversation. To start one afresh, write my @name and /new in it."
_BAD_TOKEN = (
    "invalid_auth",
    "not_authed",
    "account_inactive",
    "token_revoked",
    "token_expired",
    "not_allowed_token_type",
)
_HINTS = {
    "not_in_channel": "Invite the app to the channel.",
    "channel_not_found": "Check 'approvalsTo', and invite the app to that channel.",
    "missing_scope": "Give the app the permissions in docs/slack-manifest.json, and install it again.",
}
# Any other kind is an edit, a join, or the like.
_WRITTEN_BY_A_PERSON = (None, "file_share", "thread_broadcast")
_NO_PARSING_OR_PREVIEWS = {"parse": "none", "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
_THREADS_REMEMBERED, _SECONDS_TO_CONNECT, _SECONDS_TO_UPLOAD = 5000, 30, 120


class _Socket(SocketModeClient):
    async def connect_to_new_endpoint(self, force: bool = False) -> None:
        """Only disconnect. The library would retry in silence for ever, even with a revoked token."""
        await self.disconnect()  # type: ignore[no-untyped-call]


class Slack(Messenger):
    kind, measure, loggers = CHANNEL_KINDS["slack"], markup.SLACK, ("slack_sdk",)

    def __init__(self, settings: Json, env: Mapping[str, str]) -> None:
        # Slack's library takes HTTP_PROXY for its secure addresses too, and those who set only that rely on it.
        is_named = proxy_variable(env, "HTTPS_PROXY") or proxy_variable(env, "ALL_PROXY")
        super().__init__(settings, env if is_named else {**env, "HTTPS_PROXY": proxy_variable(env, "HTTP_PROXY")})
        self._url = settings.get("apiUrl", AsyncWebClient.BASE_URL).rstrip("/") + "/"
        self._me = ""
        self._is_in_thread: dict[Destination, bool] = {}

    def _translate_error(self, error: Exception) -> ChannelError | None:
        if isinstance(error, ChannelError):
            return error
        if isinstance(error, aiohttp.ClientError | OSError):
            return TransientError("Slack could not be reached.")
        if not isinstance(error, SlackApiError):
            return None
        answer = getattr(error.response, "data", None)
        if getattr(error.response, "status_code", 0) == 429:
            return TransientError.rate_limit("Slack", error.response.headers.get("Retry-After"))
        if not isinstance(answer, dict) or "error" not in answer or error.response.status_code >= 500:
            return TransientError("Slack did not answer properly.")
        code, is_opening = answer["error"], error.response.api_url.endswith("apps.connections.open")
        if code in _BAD_TOKEN or (is_opening and code == "missing_scope"):
            return self._wrong_token("appToken" if is_opening else "botToken")
        if code in ("file_upload_size_restricted", "file_too_large"):
            return TooLarge()
        return ChannelError(f"Slack said no ({code}). {_HINTS.get(code, '')}".strip())

    async def _call(self, method: str, setting: str = "botToken", **arguments: Any) -> Any:
        # Methods that only read do not take JSON.
        body: Json = {"json" if method.startswith("chat.") else "params": arguments}
        timeout = aiohttp.ClientTimeout(_SECONDS_TO_CONNECT)
        async with aiohttp.ClientSession(connector=Connector(self._env), timeout=timeout) as session:
            web = AsyncWebClient(self._token(setting), self._url, session=session, retry_handlers=[])
            web.proxy = None
            return await self._with_retry(lambda: web.api_call(method, **body))

    async def _bot(self) -> Any:
        bot = await self._call("auth.test")
        if not bot.get("bot_id"):
            raise self._wrong_token("botToken")
        return bot

    async def _socket_url(self) -> str:
        return str((await self._call("apps.connections.open", "appToken"))["url"])

    async def _sign_in(self) -> tuple[str, str]:
        return f"@{(await self._bot())['user']}", await self._socket_url()

    async def listen(self, listener: ChannelListener) -> None:
        bot = await self._bot()
        self._me = bot["user_id"]
        while True:
            address = await self._socket_url()
            socket = _Socket(self._tokens["appToken"], auto_reconnect_enabled=False)
            await socket.aiohttp_client_session.close()
            socket.aiohttp_client_session = aiohttp.ClientSession(connector=(connector := Connector(self._env)))
            socket.wss_uri, socket.proxy = address, None
            socket.socket_mode_request_listeners.append(partial(self._receive, listener))
            try:
                async with asyncio.timeout(_SECONDS_TO_CONNECT):
                    await socket.connect()  # type: ignore[no-untyped-call]
                listener.on_connected(f"@{bot['user']}")
                await asyncio.sleep(1)
                while await socket.is_connected():
                    await asyncio.sleep(0.25)
            except TimeoutError:
                why = unreachable_behind(connector.failure) or ""
                raise ChannelError(f"Slack could not be reached. {why}".strip()) from None
            finally:
                await socket.close()  # type: ignore[no-untyped-call]

    async def _receive(
        self, listener: ChannelListener, socket: AsyncBaseSocketModeClient, request: SocketModeRequest
    ) -> None:
        listener.start(self._take(listener, socket, request))

    async def _take(
        self, listener: ChannelListener, socket: AsyncBaseSocketModeClient, request: SocketModeRequest
    ) -> None:
        """Slack sends again whatever is not acknowledged within 3 seconds, so it is stored first."""
        acknowledgement: Json = {"envelope_id": request.envelope_id}
        if request.type == "slash_commands" and request.payload.get("command") == NEW_CONVERSATION:
            command = request.payload
            if command.get("channel_name") == "directmessage":
                sender, place = command["user_id"], Destination(command["channel_id"])
                await listener.on_message(IncomingMessage(command["trigger_id"], sender, place, NEW_CONVERSATION))
            else:
                acknowledgement["payload"] = {"text": _NEW_IN_A_CHANNEL}
        elif request.type == "events_api":
            await self._on_message(listener, request.payload["event"])
        elif request.payload.get("type") == "block_actions":
            await self._on_button(listener, request.payload)
        # If the connection has gone meanwhile, the message comes again and is known.
        with suppress(aiohttp.ClientError, OSError):
            await socket.send_socket_mode_response(acknowledgement)

    async def _on_message(self, listener: ChannelListener, event: Json) -> None:
        if event["type"] not in ("message", "app_mention") or event.get("subtype") not in _WRITTEN_BY_A_PERSON:
            return
        if event.get("bot_id") or event.get("edited") or event.get("user") in (None, self._me, "USLACKBOT"):
            return
        text, mentions = re.subn(rf"<@{self._me}(\|[^<>]*)?>", "", event.get("text") or "")
        is_direct = event.get("channel_type") == "im"
        place = Destination(event["channel"], event.get("thread_ts") or ("" if is_direct else event["ts"]))
        if mentions:
            self._remember_thread(place, True)
        # In a thread, what begins with another's name is meant for them.
        elif not is_direct and ("thread_ts" not in event or text.startswith("<@") or not await self._takes_part(place)):
            return
        files = [
            RemoteAttachment(
                one.get("name") or "The file", one.get("mimetype", ""), one.get("size", 0), one.get("url_private", "")
            )._asdict()
            for one in event.get("files", ())
        ]
        text = _plain(text) or ("" if files else GREETING)
        # A mention comes both as `message` and as `app_mention`, with different event ids.
        await listener.on_message(IncomingMessage(f"{place.chat}:{event['ts']}", event["user"], place, text, files))

    async def fetch_files(self, files: Sequence[Json]) -> list[tuple[str, bytes]]:
        bearer = {"authorization": f"Bearer {self._tokens['botToken']}"}
        return await fetch((RemoteAttachment(**one) for one in files), (*_FILE_HOSTS, self._url), self._env, bearer)

    def _remember_thread(self, thread: Destination, is_in: bool) -> None:
        self._is_in_thread[thread] = self._is_in_thread.pop(thread, False) or is_in
        if len(self._is_in_thread) > _THREADS_REMEMBERED:
            del self._is_in_thread[next(iter(self._is_in_thread))]

    async def _takes_part(self, thread: Destination) -> bool:
        if thread not in self._is_in_thread:
            found = await self._call("conversations.replies", channel=thread.chat, ts=thread.thread, limit=200)
            self._remember_thread(
                thread, any(self._me in (one.get("user"), *one.get("reply_users", ())) for one in found["messages"])
            )
        return self._is_in_thread[thread]

    async def _on_button(self, listener: ChannelListener, payload: Json) -> None:
        person = payload["user"]["id"]
        if refusal := await listener.on_button(person, *parse_button(payload["actions"][0].get("value", ""))):
            text = html.escape(refusal, quote=False)
            listener.start(self._call("chat.postEphemeral", channel=payload["channel"]["id"], user=person, text=text))

    async def _post(self, place: Destination, message: Json) -> Any:
        thread = {"thread_ts": place.thread} if place.thread else {}
        return await self._call(
            "chat.postMessage", **{"channel": place.chat, **thread, **message, **_NO_PARSING_OR_PREVIEWS}
        )

    async def _send(self, place: Destination, part: list[Span]) -> None:
        await self._post(place, markup.for_slack(part))

    async def _place_for_files(self, place: Destination, asker: str | None) -> Destination:
        # The id of a direct message starts with D.
        return place if place.chat.startswith("D") else await super()._place_for_files(place, asker)

    async def _upload(self, place: Destination, file: OutputFile) -> None:
        slot = await self._call("files.getUploadURLExternal", filename=file.name, length=len(file.data))
        timeout = aiohttp.ClientTimeout(_SECONDS_TO_UPLOAD)
        async with aiohttp.ClientSession(connector=Connector(self._env), timeout=timeout) as session:

            async def send() -> None:
                # The address is its own key, so the token does not go there.
                async with session.post(slot["upload_url"], data=io.BytesIO(file.data)) as response:
                    if response.status == 413:
                        raise TooLarge
                    if not response.ok:
                        kind = TransientError if response.status >= 500 else ChannelError
                        raise kind(f"Slack said no ({response.status}).")

            await self._with_retry(send)
        thread = {"thread_ts": place.thread} if place.thread else {}
        files = json.dumps([{"id": slot["file_id"], "title": file.name}])
        await self._call("files.completeUploadExternal", files=files, channel_id=place.chat, **thread)

    async def _send_buttons(self, place: Destination, approval: str) -> Json:
        elements = [
            {"type": "button", "action_id": label, "text": {"type": "plain_text", "text": label}, "value": value}
            for label, value in buttons(approval).items()
        ]
        message = markup.for_slack(literal(QUESTION))
        message["blocks"].append({"type": "actions", "elements": elements})
        sent = await self._post(place, message)
        return {"channel": sent["channel"], "ts": sent["ts"]}

    async def settle(self, asked: Json, outcome: str) -> None:
        await self._call("chat.update", **asked, **markup.for_slack(literal(outcome)), parse="none")

    async def private_place(self, person: str) -> Destination:
        return Destination((await self._call("conversations.open", users=person))["channel"]["id"])

    async def show_typing(self, place: Destination) -> None:
        """Slack has no such sign for an ordinary app."""


def _plain(text: str) -> str:
    def unwrapped(found: re.Match[str]) -> str:
        target, _, label = found[1].partition("|")
        if target.startswith(("@", "#", "!")):
            return target[0].replace("!", "@") + (label.lstrip("@") or target[1:])
        return label if label and target.endswith(label) else f"{label} ({target})" if label else target

    # Slack escapes these three and no others.
    return re.sub("<([^<>]+)>", unwrapped, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()
