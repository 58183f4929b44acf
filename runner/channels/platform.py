"""Platform, which a channel's adapter implements, and ChannelListener, which it calls."""

from collections.abc import Awaitable, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from runner.core.errors import AgentrunError
from runner.core.files import OutputFile
from runner.core.messages import Json

NEW_CONVERSATION = "/new"


class Destination(NamedTuple):
    """Where a message goes. It is also the session."""

    chat: str
    thread: str = ""


class IncomingMessage(NamedTuple):
    # The same whenever the platform delivers this message again.
    event: str
    sender: str
    place: Destination
    # Plain text, without the mention of the bot.
    text: str
    # What the platform's `fetch_files` needs. It is stored as JSON.
    files: Sequence[Json] = ()


class ButtonPress(NamedTuple):
    """A decision on a request for approval. It is stored as JSON."""

    event: str
    sender: str
    approval: str
    approved: bool
    fingerprint: str | None = None


class ChannelError(AgentrunError):
    """The platform said no, or cannot be reached. The message is for whoever runs the server."""

    def __init__(self, message: str, *, is_final: bool = False) -> None:
        super().__init__(message)
        # Trying again will not help until the file changes, as with a wrong token.
        self.is_final = is_final


class ChannelListener(Protocol):
    """Takes what arrives."""

    def start(self, work: Awaitable[object]) -> object:
        """Run `work` in the background, where it outlives a lost connection."""

    def on_connected(self, name: str) -> None:
        """Call it once messages can be sent. `name` is the bot's."""

    async def on_message(self, incoming: IncomingMessage) -> None:
        """Returns once it is stored, however long the store is away. Acknowledge it only then."""

    async def on_button(self, sender: str, approval: str, approved: bool) -> str | None:
        """Returns once the decision is stored, or else why not, for that person's eyes alone. Acknowledge it then."""


class Platform(Protocol):
    """A channel's adapter. Its constructor takes its settings and the variables. Whatever fails raises ChannelError."""

    async def listen(self, listener: ChannelListener) -> None:
        """Pass messages and button presses to `listener` until cancelled. If it ends, it is called again."""

    async def fetch_files(self, files: Sequence[Json]) -> list[tuple[str, bytes]]:
        """Each one's name and content. It is called only for someone who may talk, and may raise InputError."""

    async def post(self, place: Destination, markdown: str) -> None:
        """Send a message in the platform's markup, split to its limit, waiting out a rate limit, pinging nobody."""

    async def ask(self, place: Destination, text: str, approval: str) -> Json:
        """Send plain text, whole, with buttons to approve and reject. Returns what `settle` needs."""

    async def settle(self, asked: Json, outcome: str) -> None:
        """Put `outcome` in place of the buttons."""

    async def private_place(self, person: str) -> Destination: ...

    async def show_typing(self, place: Destination) -> None: ...


@runtime_checkable
class FilePlatform(Protocol):
    """A Platform that can send files. On any other, the answer says that its files could not be sent."""

    async def post_with_files(
        self, place: Destination, markdown: str, files: Sequence[OutputFile], asker: str | None
    ) -> None:
        """Like `post`, with files that only `asker` may get. Without one, as on a schedule, they are for `place`.

        After a ChannelError all of it is sent again, so a file that cannot go is named in a message instead.
        """
