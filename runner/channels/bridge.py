"""ChannelBridge, which passes one chat platform's messages and decisions to the host, and sends the replies."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from runner.channels.base_bridge import Bridge, when_admitted
from runner.channels.intake import Answering, Incoming, Intake
from runner.channels.outbox import Outbox
from runner.channels.platform import NEW_CONVERSATION, ButtonPress, ChannelError, Destination, IncomingMessage, Platform
from runner.channels.replies import REVIEWED, STARTED_AFRESH, WAITING, entry_message, post_answer, reply_for
from runner.core.approvals import ApprovalRequest
from runner.core.descriptions import describe_approval, describe_asker, describe_decision
from runner.core.errors import InputError
from runner.core.events import ignore
from runner.core.messages import Json
from runner.core.principal import Principal
from runner.core.rate_limit import RateLimiter
from runner.core.results import Result
from runner.core.secrets import redact
from runner.frontend_settings.channel_kinds import CHANNEL_KINDS, EVERYONE
from runner.frontend_settings.delivery import has_staff
from runner.runtime import run_lookup
from runner.runtime.handover_notices import Owed, find_owed
from runner.runtime.host import PermissionDenied, RateLimited, TooManyRuns
from runner.runtime.origin_notices import recipient_notice, staff_notice
from runner.runtime.project_host import ProjectHost
from runner.runtime.registry import ServedAgent
from runner.runtime.review_notes import is_reviewed
from runner.store.approvals import Approvals
from runner.store.conversations import StoredExchanges
from runner.store.database import StoreError
from runner.store.deliveries import PendingReply, is_owed_to_staff
from runner.store.files import StoredFiles
from runner.store.handovers import NOTICE
from runner.store.leases import lease
from runner.store.review import was_told_of_review
from runner.store.runs import RunRecord, Runs

_POLL_SECONDS = 1.0
_SECONDS_OF_TYPING = 4.5
_CUT_SHORT = ("interrupted", "aborted", "failed")
_UNFINISHED = ("waiting", *_CUT_SHORT)
_DECIDE_ELSEWHERE = "Decide it on the page or the command line."


class ChannelBridge(Bridge):
    def __init__(self, host: ProjectHost, agent: ServedAgent, kind: str, platform: Platform) -> None:
        super().__init__(host, agent, kind)
        self.platform = platform
        self._refusals = RateLimiter()
        self._sending = asyncio.Lock()
        self._intake = Intake(self, host, agent, self._name, self._handle)

    @property
    def accounts(self) -> set[str]:
        return {self.settings[name] for name in CHANNEL_KINDS[self._kind].tokens if name in self.settings}

    async def listen(self) -> None:
        await self.platform.listen(self)

    def _principal(self, sender: str) -> Principal:
        allowed = self.people("allow")
        rights = ["chat"] if sender in allowed or EVERYONE in map(str.lower, allowed) else []
        rights += ["approve"] if sender in self.people("approvers") else []
        return Principal("channel", tuple(rights), f"{self._kind}:{sender}", self._kind)

    async def on_message(self, incoming: IncomingMessage) -> None:
        await self._intake.accept_patiently(incoming, self._principal(incoming.sender))

    async def accept(self, incoming: IncomingMessage) -> Answering | None:
        return await self._intake.accept(incoming, self._principal(incoming.sender))

    async def is_with_staff(self, incoming: IncomingMessage) -> bool:
        agent, principal = self._agent.compiled.definition.id, self._principal(incoming.sender)
        state = await StoredExchanges(self._host.store, agent, principal, "/".join(incoming.place)).state()
        return state is not None and state.state != "agent"

    async def _handle(self, incoming: Incoming, run_id: str, is_retry: bool) -> None:
        """Raises StoreError if it is to be tried again."""
        await self._host.registry.get(self._agent.path.stem)
        if isinstance(incoming, ButtonPress):
            await self._decide(incoming, is_retry)
        else:
            await self._answer(incoming, run_id, is_retry)

    async def _answer(self, incoming: IncomingMessage, run_id: str, is_retry: bool) -> None:
        sender, place, principal = incoming.sender, incoming.place, self._principal(incoming.sender)
        if is_retry and await Runs(self._host.store).has_begun(run_id):
            await self._carry_on(run_id, principal, place)
            return
        try:
            admission = self._host.admit(principal, "chat", self._agent)
        except (PermissionDenied, RateLimited) as error:
            refusal = str(error) if isinstance(error, RateLimited) else self._not_allowed(sender)
            # Answering every message of a flood would get a bot banned. A program must know which to send again.
            is_program_waiting = isinstance(error, RateLimited) and CHANNEL_KINDS[self._kind].inbound_route
            if is_program_waiting or not self._refusals.retry_after(sender, 1):
                await self.platform.post(place, refusal)
            return
        conversation = self._host.conversation(self._agent, principal, "/".join(place))
        typing = asyncio.create_task(self._keep_typing(incoming))
        try:
            if incoming.text.strip().lower() == NEW_CONVERSATION:
                await self._host.clear_history(conversation, ignore, admission)
                await self.platform.post(place, STARTED_AFRESH)
                return
            message = await self._agent.message(incoming.text, await self.platform.fetch_files(incoming.files))
            await self._tell_of_review(principal, place)
            result = await self._host.send(conversation, message, ignore, run_id=run_id, admission=admission)
        except (InputError, TooManyRuns) as error:
            await self.platform.post(place, str(error))
            return
        finally:
            typing.cancel()
        _raise_if_unstored(result)
        if result.handover and result.handover != "unavailable" and result.status == "completed":
            # Whatever is to be said was stored with the handover.
            await self.send_pending(place=place)
            return
        if result.status != "waiting":
            try:
                await self._reply(place, result.to_json(), principal)
            except ChannelError as error:
                self.log(f"The answer of run {result.run_id} could not be sent. {error} Trying again.")
                await self._deliveries.add_pending(result.run_id, place)
            return
        await self._deliveries.add_pending(result.run_id, place)
        await self.platform.post(place, WAITING)
        await self.send_pending(result.run_id)

    async def _carry_on(self, run_id: str, principal: Principal, place: Destination) -> None:
        """Finish the run of an earlier try. A message that went to staff has none."""
        for run in await Runs(self._host.store).find(run_id):
            await self._deliveries.add_pending(run_id, place)
            if run.shown_status in _CUT_SHORT and "chat" in principal.rights:
                conversation = self._host.conversation(self._agent, principal, "/".join(place))
                # Someone else has taken it on.
                with suppress(InputError):
                    _raise_if_unstored(await self._host.resume(principal, conversation, run, ignore))
        await self.send_pending(place=place)

    async def _tell_of_review(self, principal: Principal, place: Destination) -> None:
        """Once for each person in a conversation, and again if review has been off in between."""
        if is_reviewed(definition := self._agent.compiled.definition):
            conversation = await StoredExchanges(self._host.store, definition.id, principal, "/".join(place)).state()
            is_silent = conversation and conversation.state != "agent"
            if not (
                is_silent
                or await was_told_of_review(
                    self._host.store, conversation.id if conversation else None, principal.stored_user
                )
            ):
                # The answer is tried again if it cannot be sent, so this must not keep it from being made.
                with self.reporting():
                    await self.platform.post(place, REVIEWED)

    def _not_allowed(self, sender: str) -> str:
        self.log(f"{sender} wrote, and is not under 'allow'.")
        if sender in self.people("approvers"):
            return (
                "To decide a request, press Approve or Reject beneath it: what you write does not count. "
                f"To talk to me as well, give my owner your id: `{sender}`"
            )
        return f"You are not on the list of people who may talk to me. To be added, give my owner your id: `{sender}`"

    async def _keep_typing(self, incoming: IncomingMessage) -> None:
        with suppress(ChannelError, StoreError):
            while not await self.is_with_staff(incoming):
                await self.platform.show_typing(incoming.place)
                await asyncio.sleep(_SECONDS_OF_TYPING)

    async def _reply(self, place: Destination, result: Json, asker: Principal) -> None:
        if result["status"] in ("failed", "toolCalls"):
            self.log(result.get("error", {}).get("message", "It asked for a tool that is left to the caller."))
        text = redact(reply_for(result), self._agent.compiled.secrets)
        sender = asker.stored_user.removeprefix(f"{self._kind}:") if asker.channel == self._kind else None
        await post_answer(self.platform, place, text, await StoredFiles(self._host.store).of_result(result), sender)

    async def on_button(self, sender: str, approval: str, approved: bool) -> str | None:
        with self.reporting():
            try:
                await self.accept_press(ButtonPress(os.urandom(8).hex(), sender, approval, approved))
            except InputError as refusal:
                return str(refusal)
            return None
        return "That could not be done just now."

    async def accept_press(self, press: ButtonPress) -> Answering | None:
        """Store a press and begin to carry it out. Raises InputError with the reason why not, or StoreError."""
        await self._host.registry.get(self._agent.path.stem)
        try:
            self._host.authorize(principal := self._principal(press.sender), "approve")
        except PermissionDenied:
            raise InputError("You are not among those who may approve.") from None
        if earlier := await self._intake.retry(press):
            return earlier
        found = await Approvals(self._host.store).find(press.approval)
        # An approver of this channel has no say over runs that began elsewhere.
        if not found or not await self._deliveries.owes(found.request["runId"]):
            raise InputError("This is no longer waiting.")
        if found.decision is not None:
            raise InputError(f"This has been decided already. {describe_decision(found.to_json())}")
        decided = run_lookup.decision_on(found.request, press.approved, fingerprint=press.fingerprint)
        self._host.check_decision(principal, self._kind, self._agent, found, decided)
        return await self._intake.accept(press, principal)

    async def _decide(self, press: ButtonPress, is_retry: bool) -> None:
        host, principal = self._host, self._principal(press.sender)
        if not (found := await Approvals(host.store).find(press.approval)):
            return
        conversation, run_id = await host.conversation_of(found), found.request["runId"]
        # Another decision came first, or whoever has the run finds this one. The buttons then say which.
        with suppress(run_lookup.AlreadyDecided, run_lookup.RunTaken):
            if found.decision is None:
                decided = run_lookup.decision_on(found.request, press.approved, fingerprint=press.fingerprint)
                decide = partial(host.decide, principal, conversation, found, decided, ignore, via=self._kind)
                _raise_if_unstored(await when_admitted(decide))
            elif is_retry and (run := await run_lookup.find_run(host.store, run_id)).shown_status in _UNFINISHED:
                _raise_if_unstored(await when_admitted(partial(host.resume, principal, conversation, run, ignore)))
        await self.send_pending(run_id)

    async def poll_pending(self) -> None:
        """Keep sending pending replies, since a request may also be decided elsewhere or run out of time."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if self.is_connected:
                with self.reporting():
                    await self._intake.retry_unattended()
                    await self.send_pending()

    async def send_pending(self, only: str | None = None, place: Destination | None = None) -> None:
        """Send what is due: everything, or only that of one run, or that for one place."""
        if not await self._deliveries.pending():
            return
        async with self._sending, lease(self._host.store, f"paying {self._name}"):
            entries = []
            for pending in await self._deliveries.pending():
                if only not in (None, pending.run) or place not in (None, tuple(pending.place)):
                    continue
                if runs := await Runs(self._host.store).find(pending.run):
                    with self.reporting():
                        await self._deliver(pending, runs[0])
                elif owed := await find_owed(self._host.store, pending.run_id):
                    entries.append((owed, pending))
                else:
                    await self._deliveries.remove_pending(pending.run_id)
            await self._deliver_entries(entries)

    async def _deliver_entries(self, entries: list[tuple[Owed, PendingReply]]) -> None:
        """Staff's words and notices. One that fails holds back the later ones of its conversation."""
        definition, held = self._agent.compiled.definition, set()
        for owed, pending in sorted(entries, key=lambda one: one[0].entry.position):
            if (line := (owed.conversation.id, pending.run_id.endswith(NOTICE))) in held:
                continue
            what, place, text = entry_message(self._host, definition, self._kind, pending, owed)
            outbox = Outbox(self._deliveries, pending)
            with self.reporting():
                await self._try(outbox, what, partial(self.platform.post, place, text), f"See {owed.link(self._host)}")
            if outbox.is_over(what):
                await self._deliveries.remove_pending(pending.run_id)
            else:
                held.add(line)

    async def _deliver(self, pending: PendingReply, run: RunRecord) -> None:
        outbox, is_for_staff = Outbox(self._deliveries, pending), pending.run_id != run.id
        # A scheduled or triggered run may owe two chats, and its requests go out through the one for staff.
        is_asked_here = (
            is_for_staff or "origin" not in run.input or not await is_owed_to_staff(self._host.store, run.id)
        )
        is_unseen = "origin" in run.input and is_asked_here and not has_staff(self.settings)
        for approval in await Approvals(self._host.store).of_run(run.id) if is_asked_here else ():
            if approval.outcome == "pending":
                continue
            if approval.decision is not None:
                for buttons in await outbox.take_buttons(approval.request["id"]):
                    with self.reporting():
                        await self.platform.settle(buttons, describe_decision(approval.to_json()))
            elif run.shown_status in ("waiting", "interrupted", "aborted"):
                await self._ask(outbox, approval.request, run)
        if run.status == "waiting" and is_unseen and not is_for_staff:
            waiting = partial(self.platform.post, Destination(*pending.place), self._notice(recipient_notice, run))
            await self._try(outbox, f"The notice that run {run.id} is waiting", waiting, _DECIDE_ELSEWHERE)
        # One that was interrupted will be carried on.
        if run.result and run.status not in ("waiting", "running", "aborted"):
            if is_for_staff:
                await self._tell_staff(outbox, pending, run)
                return
            answer, place = f"The answer of run {run.id}", Destination(*pending.place)
            reply = partial(self._reply, place, run.result, run.principal)
            if "origin" in run.input and run.status != "completed":
                # Staff's own chat gets the reason as well, and one message is enough.
                is_staff_chat = place.chat == self.settings.get("approvalsTo")
                reply = partial(
                    self.platform.post, place, self._notice(staff_notice if is_staff_chat else recipient_notice, run)
                )
            await self._try(outbox, answer, reply, f"To read it, run:  agentrun runs show {run.id}")
            if outbox.is_over(answer):
                await self._deliveries.remove_pending(run.id)

    def _notice(self, wording: Callable[[str, RunRecord], str], run: RunRecord) -> str:
        compiled = self._agent.compiled
        return redact(wording(compiled.definition.name, run), compiled.secrets)

    async def _tell_staff(self, outbox: Outbox, pending: PendingReply, run: RunRecord) -> None:
        """Say why a scheduled or triggered run has no answer, unless a person has decided that it should have none."""
        assert run.result
        chat = self.settings.get("approvalsTo")
        is_news = run.status != "completed" and run.result.get("error", {}).get("kind") != "rejected"
        # `place` has the chat of `deliverTo`, if that is on this channel.
        recipients = [] if not is_news or chat == pending.place[0] else [chat] if chat else self.people("approvers")

        async def tell(to: str) -> None:
            place = Destination(chat) if chat else await self.platform.private_place(to)
            await self.platform.post(place, self._notice(staff_notice, run))

        notices = {to: f"The notice of run {run.id} for {to}" for to in recipients}
        for to, what in notices.items():
            await self._try(outbox, what, partial(tell, to), f"To read it, run:  agentrun runs show {run.id}")
        if all(map(outbox.is_over, notices.values())):
            await self._deliveries.remove_pending(pending.run_id)

    async def _ask(self, outbox: Outbox, request: ApprovalRequest, run: RunRecord) -> None:
        """Ask the approvers. Never in the conversation itself, where the asker would see what is held back."""
        key, chat, approvers = request["id"], self.settings.get("approvalsTo"), self.people("approvers")
        asker, origin = run.principal, run.input.get("origin")
        started_by = f"the trigger `{origin['name']}`" if origin and origin["kind"] == "trigger" else "its schedule"

        async def ask(to: str) -> None:
            place = Destination(chat) if chat else await self.platform.private_place(to)
            text = f"For {asker.id or started_by}, {describe_approval(request)}"
            text += f"\n{describe_asker(request)}" if asker.id and "message" in request else ""
            outbox.add_buttons(key, await self.platform.ask(place, text, key))

        if not approvers and outbox.is_due(key):
            self.log(f"A request is waiting, and there are no 'approvers'. {_DECIDE_ELSEWHERE}")
            await outbox.done(key)
        # Each has a count of its own, so one that is added or put right in the file is asked at once.
        for to in [chat] if chat else approvers:
            await self._try(outbox, f"Request {key} for {to}", partial(ask, to), _DECIDE_ELSEWHERE)

    async def _try(self, outbox: Outbox, what: str, send: Callable[[], Awaitable[None]], or_else: str) -> None:
        if not outbox.is_due(what):
            return
        await outbox.begin(what)
        try:
            await send()
        except ChannelError as error:
            wait = await outbox.put_off(what)
            then = f"Trying again in {wait}." if wait else f"That was the last try. {or_else}"
            self.log(f"{what} could not be sent. {error} {then}")
        else:
            await outbox.done(what)


def _raise_if_unstored(result: Result) -> None:
    if result.error and result.error.kind == StoreError.kind:
        raise StoreError(result.error.message)
