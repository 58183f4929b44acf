"""Discord, over its gateway, with no privileged intent."""

import io
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import aiohttp
import discord
from discord.gateway import DiscordWebSocket
from discord.http import Route

from runner.channels import markup
from runner.channels.attachments import UNREADABLE, RemoteAttachment, fetch
from runner.channels.connector import Connector
from runner.channels.messenger import GREETING, QUESTION, Messenger, TooLarge, TransientError, buttons, parse_button
from runner.channels.platform import ChannelError, ChannelListener, Destination, IncomingMessage
from runner.channels.styled_text import Span, literal
from runner.core.errors import InputError
from runner.core.files import OutputFile
from runner.core.messages import Json
from runner.frontend_settings.channel_kinds import CHANNEL_KINDS
from runner.net.transport import unreachable_behind

T = TypeVar("T")
_FILE_HOSTS = ("https://cdn.discordapp.com", "https://media.discordapp.net")
# Without the message content intent, a bot still reads direct messages and those that mention it.
_INTENTS = discord.Intents(guilds=True, guild_messages=True, dm_messages=True)
_WITHHELD = "Discord did not show me that message. Mention me by name, not by role, or reply with the @ switched on."
_AUTHENTICATION_FAILED, _DEFERRED_UPDATE, _EPHEMERAL = 4004, 6, 1 << 6


class _Client(discord.Client):
    """A client with its own `apiUrl`. The library's is global, and could send one agent's token to another's."""

    def __init__(self, url: str, env: Mapping[str, str]) -> None:
        super().__init__(
            connector=Connector(env),
            intents=_INTENTS,
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,
        )
        request, ws_connect = self.http.request, self.http.ws_connect

        async def request_there(route: Route, **options: Any) -> Any:
            route.url = url + route.url.removeprefix(Route.BASE)
            return await request(route, **options)

        async def connect_there(address: str, **options: Any) -> aiohttp.ClientWebSocketResponse:
            base, _, query = address.partition("?")
            try:
                if base == str(DiscordWebSocket.DEFAULT_GATEWAY):
                    base = (await self.http.request(Route("GET", "/gateway")))["url"]
                return await ws_connect(f"{base}?{query}", **options)
            except (aiohttp.ClientError, OSError, discord.HTTPException) as error:
                # The library resumes a session, with what was missed, but trips over having none.
                if self.ws:
                    raise
                raise ChannelError(f"Discord could not be reached. {unreachable_behind(error) or ''}".strip()) from None

        self.http.request, self.http.ws_connect = request_there, connect_there  # type: ignore[method-assign,assignment]


class Discord(Messenger):
    kind, measure, loggers = CHANNEL_KINDS["discord"], markup.DISCORD, ("discord",)

    def __init__(self, settings: Json, env: Mapping[str, str]) -> None:
        super().__init__(settings, env)
        self._url = settings.get("apiUrl", Route.BASE).rstrip("/")
        self._client: _Client | None = None

    def _translate_error(self, error: Exception) -> ChannelError | None:
        if isinstance(error, discord.LoginFailure) or (
            isinstance(error, discord.ConnectionClosed) and error.code == _AUTHENTICATION_FAILED
        ):
            return self._wrong_token()
        if isinstance(error, discord.HTTPException):
            # The library waits out Discord's own rate limits, but not those of what stands in front of it.
            if error.status == 429:
                return TransientError.rate_limit("Discord", error.response.headers.get("Retry-After"))
            if error.status == 413:
                return TooLarge()
            hint = " Check 'approvalsTo', and that the bot may write and attach files there." * (
                error.status in (403, 404)
            )
            return ChannelError(
                f"Discord said no ({error.text.replace(self._token(), '')[:200] or error.status}).{hint}"
            )
        if isinstance(error, aiohttp.ClientError | OSError | discord.ConnectionClosed):
            return TransientError("Discord could not be reached.")
        return None

    async def _call(self, call: Callable[[_Client], Awaitable[T]]) -> T:
        async def once() -> T:
            if self._client and not self._client.is_closed():
                return await call(self._client)
            # A reply does not need the gateway, so it goes out between two connections too.
            async with _Client(self._url, self._env) as client:
                await client.login(self._token())
                return await call(client)

        return await self._with_retry(once)

    async def _sign_in(self) -> tuple[str, str]:
        async def ask(client: _Client) -> tuple[str, str]:
            return str(client.user), (await client.http.request(Route("GET", "/gateway")))["url"]

        return await self._call(ask)

    async def listen(self, listener: ChannelListener) -> None:
        await self._with_retry(partial(self._stay_connected, listener))

    async def _stay_connected(self, listener: ChannelListener) -> None:
        async with _Client(self._url, self._env) as client:

            @client.event
            async def on_connect() -> None:
                listener.on_connected(str(client.user))

            @client.event
            async def on_message(message: discord.Message) -> None:
                if client.user:
                    listener.start(self._on_message(listener, message, client.user.id))

            @client.event
            async def on_interaction(interaction: discord.Interaction) -> None:
                if interaction.type is discord.InteractionType.component:
                    listener.start(self._on_button(listener, interaction))

            await client.login(self._token())
            self._client = client
            await client.connect()

    async def _on_message(self, listener: ChannelListener, message: discord.Message, me: int) -> None:
        if (
            message.author.bot
            or message.webhook_id
            or message.type not in (discord.MessageType.default, discord.MessageType.reply)
        ):
            return
        earlier = message.reference and message.reference.resolved
        is_reply = isinstance(earlier, discord.Message) and earlier.author.id == me
        # The list of names offers the bot's role beside the bot.
        is_named = any(user.id == me for user in message.mentions) or any(
            role.tags and role.tags.bot_id == me for role in message.role_mentions
        )
        if not (isinstance(message.channel, discord.DMChannel) or is_named or is_reply):
            return
        text = re.sub(f"<@!?{me}>", "", message.content).strip() or ("" if message.attachments else GREETING)
        place = Destination(str(message.channel.id))
        await listener.on_message(
            IncomingMessage(str(message.id), str(message.author.id), place, text, _files_in(message))
        )

    async def fetch_files(self, files: Sequence[Json]) -> list[tuple[str, bytes]]:
        if files and "refusal" in files[0]:
            raise InputError(files[0]["refusal"])
        return await fetch((RemoteAttachment(**one) for one in files), (*_FILE_HOSTS, self._url), self._env)

    async def _on_button(self, listener: ChannelListener, press: discord.Interaction) -> None:
        async def respond(path: str, owner: int, body: Json) -> None:
            # The library's own way to respond would pass `apiUrl` by.
            where: Json = {"webhook_id": owner, "webhook_token": press.token}
            await self._call(lambda client: client.http.request(Route("POST", path, **where), json=body))

        button: Json = dict(press.data or {})
        refusal = await listener.on_button(str(press.user.id), *parse_button(button["custom_id"]))
        # Without this within 3 seconds, Discord tells the person that the press failed.
        await respond("/interactions/{webhook_id}/{webhook_token}/callback", press.id, {"type": _DEFERRED_UPDATE})
        if refusal:
            body = {
                "content": markup.for_discord(literal(refusal)),
                "flags": _EPHEMERAL,
                "allowed_mentions": {"parse": []},
            }
            await respond("/webhooks/{webhook_id}/{webhook_token}", press.application_id, body)

    async def _post(self, place: Destination, content: str, **more: Any) -> discord.Message:
        return await self._call(lambda client: _chat(client, place.chat).send(content, suppress_embeds=True, **more))

    async def _send(self, place: Destination, part: list[Span]) -> None:
        await self._post(place, markup.for_discord(part))

    async def _upload(self, place: Destination, file: OutputFile) -> None:
        await self._call(
            lambda client: _chat(client, place.chat).send(file=discord.File(io.BytesIO(file.data), file.name))
        )

    async def _send_buttons(self, place: Destination, approval: str) -> Json:
        view = discord.ui.View(timeout=None)
        for label, value in buttons(approval).items():
            view.add_item(discord.ui.Button(label=label, custom_id=value))
        # Presses come through on_interaction, which needs nothing remembered over a restart.
        view.stop()
        return {"chat": place.chat, "message": (await self._post(place, QUESTION, view=view)).id}

    async def settle(self, asked: Json, outcome: str) -> None:
        content = markup.for_discord(literal(outcome))
        await self._call(
            lambda client: (
                _chat(client, asked["chat"]).get_partial_message(asked["message"]).edit(content=content, view=None)
            )
        )

    async def private_place(self, person: str) -> Destination:
        return Destination(str((await self._call(lambda client: client.create_dm(discord.Object(person)))).id))

    async def show_typing(self, place: Destination) -> None:
        await self._call(lambda client: client.http.send_typing(place.chat))


def _files_in(message: discord.Message) -> list[Json]:
    if message.stickers or message.poll or message.message_snapshots:
        return [{"refusal": UNREADABLE}]
    if not (message.content or message.attachments):
        return [{"refusal": _WITHHELD if message.guild else UNREADABLE}]
    return [
        RemoteAttachment(one.filename, one.content_type or "", one.size, one.url)._asdict()
        for one in message.attachments
    ]


def _chat(client: _Client, chat: str) -> discord.PartialMessageable:
    if not chat.isdecimal():
        raise ChannelError("'approvalsTo' must be a channel's id, which is a long number.")
    return client.get_partial_messageable(int(chat))
