"""MailBridge, which has each new mail of the inbox answered once.

A mail's id is also its run's, so a second try finds the first. The mail stays unread until the store has it.
"""

import asyncio
import logging
import time
import weakref
from contextlib import suppress
from functools import partial

from runner.channels.base_bridge import Bridge, when_admitted
from runner.channels.email.connection import Account, WrongPassword
from runner.channels.email.content import MAX_MAIL_BYTES, message_in
from runner.channels.email.dispatcher import Dispatcher
from runner.channels.email.imap import Imap
from runner.channels.email.inbox import Inbox
from runner.channels.email.intake import MAX_HEADER_BYTES, Intake
from runner.channels.platform import ChannelError, Destination
from runner.core.errors import user_message
from runner.core.events import ignore
from runner.core.principal import Identity, Principal
from runner.frontend_settings.mail import EMAIL
from runner.frontend_settings.mail_addresses import folded
from runner.net.retry import Retry
from runner.runtime.host import Admission, PermissionDenied, RateLimited
from runner.runtime.project_host import ProjectHost
from runner.runtime.registry import ServedAgent
from runner.runtime.run_lookup import RunTaken
from runner.store.database import StoreError
from runner.store.leases import lease
from runner.store.mails import Mail, Mails, Mark
from runner.store.runs import RunRecord, Runs

_HOUR = 3600
_BACKLOG_SECONDS = 7 * 24 * _HOUR
_AT_ONCE = 8
# The pause is this many times what a look took, so a server that is far off or busy is asked less often.
_PAUSE_FACTOR, _MIN_PAUSE, _MAX_PAUSE = 50, 0.2, 3.0
# A mail may be what kills the process, most likely through an attachment.
_TRIES_WITH_FILES, _MAX_TRIES = 3, 10
_CUT_SHORT = ("interrupted", "aborted")


class MailBridge(Bridge):
    account_noun = "mailbox"

    def __init__(self, host: ProjectHost, agent: ServedAgent) -> None:
        super().__init__(host, agent, EMAIL)
        self._account = Account(self.settings, agent.compiled.definition)
        self._mails, self._inbox = Mails(host.store, self._name), Inbox()
        self._intake = Intake(host, agent, self._account, self._mails, self)
        self._dispatcher = Dispatcher(host, agent, self._account, self._mails, self)
        self._slots, self._is_owing = asyncio.Semaphore(_AT_ONCE), asyncio.Event()
        self._threads: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()
        # Of the runs that are owed a mail: those that this process has carried on, or has said are waiting.
        self._resumed: set[str] = set()
        self._announced: set[str] = set()
        self._has_signed_in = False

    @property
    def accounts(self) -> set[str]:
        return {f"{folded(self._account.username)} at {self._account.servers['imap']}"}

    async def listen(self) -> None:
        for mail in await self._mails.begun():
            # It may have been read or moved since, and would then not be offered again.
            await self._deliveries.add_pending(mail.id, _place_of(mail))
        imap = Imap(self._account)
        try:
            async with imap:
                self._has_signed_in = True
                await self._watch(imap)
        except WrongPassword as error:
            # Trying a wrong one again and again gets an account locked.
            raise ChannelError(str(error), is_final=not self._has_signed_in) from None
        finally:
            if imap.failed_on:
                self._inbox.note_failure(imap.failed_on)

    async def _watch(self, imap: Imap) -> None:
        address, tasks = folded(self._account.address), set[asyncio.Task[None]]()
        since = await self._mails.answered_since(address, time.time() - _BACKLOG_SECONDS)
        await self._inbox.connect(imap, since)
        self.on_connected(self._account.address)
        try:
            while not self._host.is_closing:
                began = time.monotonic()
                news = await self._inbox.news(imap)
                pause = min(max(_PAUSE_FACTOR * (time.monotonic() - began), _MIN_PAUSE), _MAX_PAUSE)
                for uid in news:
                    head = await imap.fetch(uid, MAX_HEADER_BYTES, "HEADER")
                    is_wanted = head and self._inbox.is_wanted(head, since)
                    if head and is_wanted and (mail := await self._intake.screen(head, partial(imap.fetch, uid))):
                        tasks.add(task := asyncio.create_task(self._take(imap, uid, mail)))
                        task.add_done_callback(tasks.discard)
                    else:
                        self._inbox.close(uid)
                # So that a start need not go through all that was ever left unread.
                if self._inbox.is_empty and since < time.time() - _BACKLOG_SECONDS - _HOUR:
                    await self._mails.set_answered_since(address, since := time.time() - _BACKLOG_SECONDS)
                await asyncio.sleep(pause)
            await asyncio.Event().wait()
        finally:
            for task in tasks:
                task.cancel()

    def _principal(self, mail: Mail) -> Principal:
        address, rights = folded(mail.address), ("chat",) * self._intake.may_talk(mail.address, mail.trust)
        who = Identity(mail.user, address) if mail.trust == "vouched" else Identity("", name=f"{address} (unverified)")
        return Principal("channel", rights, mail.user, EMAIL, identity=who)

    async def _take(self, imap: Imap, uid: int, mail: Mail) -> None:
        """It ends with its connection, after which the mail is offered again. A run that has begun goes on."""
        async with self._threads.setdefault(mail.thread, asyncio.Lock()):
            async for _ in Retry(max_wait=60):
                with self.reporting():
                    if mark := await self._mails.mark_of(mail.id) or await self._try(imap, uid, mail):
                        if mark == "taken":
                            await imap.mark_read(uid)
                        self._inbox.close(uid)
                        return

    async def _try(self, imap: Imap, uid: int, mail: Mail) -> Mark | None:
        while True:
            try:
                admission = self._host.admit(self._principal(mail), "chat", self._agent)
                break
            except RateLimited as error:
                await asyncio.sleep(error.retry_after)
            except PermissionDenied:
                await self._mails.finish(mail.id, "left")
                return "left"
        async with self._slots:
            if not (whole := await imap.fetch(uid, MAX_MAIL_BYTES)):
                return "left"
            if not self._host.is_closing:
                await asyncio.shield(self.start(self._answer(mail, whole.data, admission)))
        return await self._mails.mark_of(mail.id)

    async def _answer(self, mail: Mail, data: bytes, admission: Admission) -> None:
        # The bridge from before an edit to the file may still be at it.
        async with lease(self._host.store, f"mail {mail.thread}"):
            if await self._mails.mark_of(mail.id):
                return
            try:
                await self._run(mail, data, admission)
            except StoreError:
                raise
            except Exception as error:
                message = f"A mail from {mail.address} could not be answered, and is left unread."
                self.log(f"{message} {user_message(error)}", logging.ERROR, error)
                await self._mails.finish(mail.id, "left")

    async def _run(self, mail: Mail, data: bytes, admission: Admission) -> None:
        principal, runs, place = self._principal(mail), Runs(self._host.store), _place_of(mail)
        if earlier := await runs.find(mail.id):
            await self._carry_on(earlier[0])
        else:
            reads_files = await self._count_try(mail.id) <= _TRIES_WITH_FILES
            vision = self._agent.compiled.model.info.vision
            message = await asyncio.to_thread(message_in, data, vision=vision, reads_files=reads_files)
            conversation = self._host.conversation(self._agent, principal, "/".join(place))
            send = partial(self._host.send, conversation, message, ignore, run_id=mail.id, admission=admission)
            result = await when_admitted(send)
            if result.handover == "stored":
                await self._mails.finish(mail.id, "taken")
                return
        for run in await runs.find(mail.id):
            if run.status not in ("running", "aborted"):
                mark = await self._dispatcher.mark_for(run)
                await self._mails.finish(mail.id, mark, self._deliveries.owe(run.id, place))
                self._is_owing.set()

    async def _count_try(self, mail_id: str) -> int:
        if (tries := await self._mails.count_try(mail_id)) > _MAX_TRIES:
            raise ChannelError(f"It was begun {_MAX_TRIES} times, and never finished.")
        return tries

    async def _carry_on(self, run: RunRecord) -> None:
        if run.shown_status in _CUT_SHORT:
            await self._count_try(run.id)
            principal = run.principal._replace(rights=("chat",))
            conversation = self._host.conversation(self._agent, principal, run.session)
            with suppress(RunTaken):
                await when_admitted(partial(self._host.resume, principal, conversation, run, ignore))

    async def poll_pending(self) -> None:
        """Also while the inbox cannot be reached, which says nothing of the other server."""
        while True:
            self._is_owing.clear()
            with self.reporting():
                owed = {pending.run_id for pending in await self._deliveries.pending()}
                self._resumed &= owed
                self._announced &= owed
                if owed:
                    # An edit to the file must not cut a mail off between its mark and its final dot.
                    await asyncio.shield(self.start(self._dispatcher.send_pending(self._follow)))
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await self._is_owing.wait()

    async def send_pending(self, only: str | None = None) -> None:
        await self._dispatcher.send_pending(lambda run: None, only)

    def _follow(self, run: RunRecord) -> None:
        """Carry on an unfinished run or, if it needs a decision, say so in the log."""
        if run.shown_status in _CUT_SHORT and run.principal.channel == EMAIL and run.id not in self._resumed:
            self._resumed.add(run.id)
            self.start(self._carry_on(run))
        elif run.status == "waiting" and run.id not in self._announced:
            self._announced.add(run.id)
            where = f"{self._host.url}/#/approvals" if self._host.url else "To see it, run:  agentrun approvals list"
            self.log(f"The run {run.id} is waiting for an approval, and nothing is mailed until then. {where}")


def _place_of(mail: Mail) -> Destination:
    return Destination(folded(mail.address), mail.thread)
