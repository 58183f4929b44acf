"""One agent in one channel: who may talk, who may approve, and the answers that are still owed."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, suppress
from functools import partial

from runner.channels.outbox import Sendings
from runner.channels.platform import ChannelError, Incoming, Place, Platform
from runner.channels.replies import WAITING, outcome_of, reply_for
from runner.core.events import ignore
from runner.core.messages import Json
from runner.core.rate_limit import Allowances
from runner.core.secrets import hide
from runner.core.text import described
from runner.definitions.problems import DefinitionError
from runner.frontend_settings.channels import EVERYONE
from runner.models.attachments import message_with_contents
from runner.runtime import resumption
from runner.runtime.host import Busy, House
from runner.runtime.registry import ServedAgent
from runner.store.approvals import Approvals
from runner.store.database import StoreError
from runner.store.deliveries import Deliveries, Owed
from runner.store.leases import lease
from runner.store.runs import RunRecord, Runs

_SECONDS_BETWEEN_LOOKS = 1.0
_SECONDS_OF_TYPING = 4.5
_DECIDE_ELSEWHERE = "Decide it on the page or the command line."


class Bridge:
    def __init__(
        self, house: House, agent: ServedAgent, kind: str, platform: Platform, tell: Callable[[str], None]
    ) -> None:
        self._house, self._agent, self._kind, self.platform, self._tell = house, agent, kind, platform, tell
        self._name = f"{agent.version.definition.id} {kind}"
        self._deliveries = Deliveries(house.store, self._name)
        self._allowances, self._refusals = Allowances(), Allowances()
        self._paying = asyncio.Lock()
        self._last_told = ""
        self.is_connected = False
        self.tasks: set[asyncio.Task[None]] = set()

    @property
    def settings(self) -> Json:
        """Today's, so that taking someone off a list counts at once."""
        channels: Json = dict(self._agent.version.definition.options.get("channels", {}))
        return dict(channels.get(self._kind, {}))

    def held_by_this_process(self) -> AbstractAsyncContextManager[str]:
        """A bot has one connection, however many processes serve its agent."""
        waiting = "Another process holds this channel. This one takes over if that one ends."
        return lease(self._house.store, f"channel {self._name}", lambda: self.tell(waiting))

    def _people(self, name: str) -> list[str]:
        listed = self.settings.get(name, [])
        return [listed] if isinstance(listed, str) else list(listed)

    def tell(self, message: str) -> None:
        if message != self._last_told:
            self._last_told = message
            self._tell(hide(f"{self._agent.path.stem} on {self._kind}: {message}", self._agent.version.secrets))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """One message's trouble must not take the channel down."""
        try:
            yield
        except (ChannelError, StoreError, DefinitionError, Busy, ValueError) as error:
            self.tell(str(error))
        except Exception as error:
            self.tell(f"agentrun itself has a fault ({type(error).__name__}).")

    def start(self, work: Awaitable[object]) -> None:
        async def reported() -> None:
            with self.reporting(), self._house.unfinished_work():
                await work

        task = asyncio.create_task(reported())
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

    def connected(self, name: str) -> None:
        self.is_connected = True
        self.tell(f"Connected as {name}.")

    async def heard(self, incoming: Incoming) -> None:
        with self.reporting():
            if await self._deliveries.is_new(incoming.event):
                await self._answer(incoming)

    async def _answer(self, incoming: Incoming) -> None:
        await self._house.roster.get(self._agent.path.stem)
        sender, place = incoming.sender, incoming.place
        if refusal := self._refusal_for(sender):
            # Answering every message of a flood would get the bot banned.
            if not self._refusals.seconds_to_wait(sender, 1):
                await self.platform.post(place, refusal)
            return
        conversation = self._house.conversation(self._agent, "/".join(place), f"{self._kind}:{sender}", self._kind)
        typing = asyncio.create_task(self._keep_typing(place))
        try:
            message = message_with_contents(incoming.text, await incoming.files())
            with self._house.one_more_run():
                result = await conversation.send(message, ignore)
        except (ValueError, Busy) as error:
            await self.platform.post(place, str(error))
            return
        finally:
            typing.cancel()
        if result.status != "waiting":
            try:
                await self._reply(place, result.to_json())
            except ChannelError as error:
                self.tell(f"The answer of run {result.run_id} could not be sent. {error} Trying again.")
                await self._deliveries.owe(result.run_id, place)
            return
        await self._deliveries.owe(result.run_id, place)
        await self.platform.post(place, WAITING)
        await self.pay_what_is_owed(result.run_id)

    def _refusal_for(self, sender: str) -> str | None:
        allowed = self._people("allow")
        if sender not in allowed and EVERYONE not in map(str.lower, allowed):
            self.tell(f"{sender} wrote, and is not under 'allow'.")
            if sender in self._people("approvers"):
                return (
                    "To decide a request, press Approve or Reject beneath it: what you write does not count. "
                    f"To talk to me as well, give my owner your id: `{sender}`"
                )
            return (
                f"You are not on the list of people who may talk to me. To be added, give my owner your id: `{sender}`"
            )
        most = self.settings["messagesPerMinute"]
        if wait := self._allowances.seconds_to_wait(sender, most):
            return f"That is more than the limit of {most} messages a minute. Send it again in {wait} seconds."
        return None

    async def _keep_typing(self, place: Place) -> None:
        with suppress(ChannelError):
            while True:
                await self.platform.show_typing(place)
                await asyncio.sleep(_SECONDS_OF_TYPING)

    async def _reply(self, place: Place, result: Json) -> None:
        if result["status"] in ("failed", "toolCalls"):
            self.tell(result.get("error", {}).get("message", "It asked for a tool that is left to the caller."))
        await self.platform.post(place, hide(reply_for(result), self._agent.version.secrets))

    async def pressed(self, sender: str, approval: str, approved: bool) -> str | None:
        with self.reporting():
            await self._house.roster.get(self._agent.path.stem)
            if sender not in self._people("approvers"):
                return "You are not among those who may approve."
            found = await Approvals(self._house.store).find(approval)
            # An approver of this channel has no say over runs that began elsewhere.
            if not found or found.request["runId"] not in [one.run_id for one in await self._deliveries.owed()]:
                return "This is no longer waiting."
            if found.decision is not None:
                return f"This has been decided already. {outcome_of(found.decision)}"
            decided = resumption.decision_on(found.request, approved) | {"by": f"{self._kind}:{sender}"}

            async def carry_on() -> None:
                await self._house.decide(found, decided, ignore)
                await self.pay_what_is_owed(found.request["runId"])

            self.start(carry_on())
            return None
        return "That could not be done just now."

    async def follow_what_is_owed(self) -> None:
        """A request may also be decided on the page or the command line, or run out of time."""
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            if self.is_connected:
                with self.reporting():
                    await self.pay_what_is_owed()

    async def pay_what_is_owed(self, only: str | None = None) -> None:
        if not await self._deliveries.owed():
            return
        async with self._paying, lease(self._house.store, f"paying {self._name}"):
            for owed in await self._deliveries.owed():
                for run in await Runs(self._house.store).find(owed.run_id) if only in (None, owed.run_id) else ():
                    with self.reporting():
                        await self._pay(owed, run)

    async def _pay(self, owed: Owed, run: RunRecord) -> None:
        sendings = Sendings(self._deliveries, owed)
        for approval in await Approvals(self._house.store).of_run(run.id):
            if approval.decision is not None:
                for buttons in await sendings.take_buttons(approval.request["id"]):
                    with self.reporting():
                        await self.platform.settle(buttons, outcome_of(approval.decision))
            elif run.status == "waiting":
                await self._ask(sendings, approval.request, run.user)
        # One that was interrupted will be carried on.
        if run.result and run.status not in ("waiting", "running", "aborted"):
            answer, reply = f"The answer of run {run.id}", partial(self._reply, Place(*owed.place), run.result)
            await self._try(sendings, answer, reply, f"To read it, run:  agentrun runs show {run.id}")
            if sendings.is_over(answer):
                await self._deliveries.paid(run.id)

    async def _ask(self, sendings: Sendings, request: Json, asker: str) -> None:
        """Never in the conversation itself, where the person who asked would see what is being held back."""
        key, chat, approvers = request["id"], self.settings.get("approvalsTo"), self._people("approvers")

        async def ask(to: str) -> None:
            place = Place(chat) if chat else await self.platform.private_place(to)
            text = f"For {asker or 'its schedule'}, {described(request)}"
            sendings.add_buttons(key, await self.platform.ask(place, text, key))

        if not approvers and sendings.is_due(key):
            self.tell(f"A request is waiting, and there are no 'approvers'. {_DECIDE_ELSEWHERE}")
            await sendings.done(key)
        # Each has a count of its own, so one that is added or put right in the file is asked at once.
        for to in [chat] if chat else approvers:
            await self._try(sendings, f"Request {key} for {to}", partial(ask, to), _DECIDE_ELSEWHERE)

    async def _try(self, sendings: Sendings, what: str, send: Callable[[], Awaitable[None]], or_else: str) -> None:
        if not sendings.is_due(what):
            return
        await sendings.begin(what)
        try:
            await send()
        except ChannelError as error:
            wait = await sendings.put_off(what)
            then = f"Trying again in {wait}." if wait else f"That was the last try. {or_else}"
            self.tell(f"{what} could not be sent. {error} {then}")
        else:
            await sendings.done(what)
