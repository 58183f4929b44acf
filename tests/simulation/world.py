"""One seed's world: its processes, its store and its network, and the trace of what happened in it."""

import asyncio
import datetime
import random
import traceback
from collections import Counter
from contextvars import ContextVar

from runner.runtime.host import current_run
from tests.simulation.fakes import uninterrupted
from tests.simulation.loop import VirtualLoop, current_process
from tests.simulation.server import Died, Server
from tests.simulation.services import Provider, Shop

# The message that a task is sending. Its run is known by this from its first use of the store.
sending = ContextVar("sending", default=None)


class World:
    def __init__(self, scenario, root):
        self.scenario, self.root, self.loop = scenario, root, VirtualLoop()
        self.provider, self.shop = Provider(self), Shop(self)
        self.started, self.tokens = [], {}
        self.messages, self.runs, self.decisions = [], {}, []
        self.days, self.cap_stops = [], []
        # By day and user, how many runs a process was working on when it was killed.
        self.runs_at_kills = Counter()
        self.trace, self.counts, self.violations = [], Counter(), []
        # Nothing more goes wrong; and then, nothing more counts.
        self.is_calm = self.is_over = False
        # The version of the files on the disk, or None while they are broken, and when they last were.
        self.version, self.broken_at = None, -1.0
        self._rng = random.Random(f"world {scenario.seed}")
        self.loop.set_exception_handler(lambda _, context: self.on_exception(context.get("exception")))

    @property
    def now(self):
        return self.loop.time()

    @property
    def day(self):
        return datetime.date.fromtimestamp(self.scenario.start + self.now).isoformat()

    def note(self, kind, detail=None):
        self.counts[kind] += 1
        if detail is not None:
            process = current_process.get()
            self.trace.append(f"{self.now:10.4f} {process.name if process else '':3} {kind}: {detail}")

    def fail(self, invariant, detail):
        if not self.is_over:
            self.violations.append(f"{invariant}: {detail}")
            self.note("VIOLATION", self.violations[-1])

    def on_exception(self, error):
        self.fail("no internal fault", f"{error!r}\n{''.join(traceback.format_exception(error))}")

    def fault_rate(self, name):
        return 0 if self.is_calm else getattr(self.scenario, name)

    def save_files(self, version):
        for name, text in self.scenario.files(version).items():
            self._save(name, text)
        self.version = version.number

    def break_files(self):
        self._save("desk.yaml", "instructions: [")
        self.version, self.broken_at = None, self.now

    def _save(self, name, text):
        # As a new file, since two saves may come within one tick of the real clock.
        (draft := self.root / "draft").write_text(text)
        draft.replace(self.root / "agents" / name)

    def start_server(self):
        self.started.append(server := Server(self.loop, len(self.started) + 1, self.root))
        server.host.registry.scan()
        for _, error in server.host.registry.broken.values():
            raise error
        self.note("process", f"{server.name} starts")

    def kill(self, server, where):
        if not server.is_dead:
            self.note(f"kill {where}", server.name)
            self.runs_at_kills.update((self.day, self.runs[run_id].user) for run_id in server.unfinished_runs)
            server.kill()

    async def any_server(self):
        while not (alive := [server for server in self.started if not server.is_dead]):
            await asyncio.sleep(0.5)
        return self._rng.choice(alive)

    async def get(self, person, path):
        """What `person` reads at `path`, from whichever process lives to answer."""
        while True:
            try:
                return await (await self.any_server()).request(self.tokens[person], path)
            except Died:
                continue

    def current_message(self):
        return self.runs[current_run.get()[1]]

    async def route(self, request):
        if self.is_over:
            raise asyncio.CancelledError
        return await (self.shop if request.url.path == "/refunds" else self.provider).answer(request)

    async def use_store(self, statement, is_write):
        """Run a real statement. Other processes may act just before it, and this one may die on either side of it."""
        server, task = current_process.get(), asyncio.current_task()
        if server is None:
            return await statement()
        if self.is_over:
            raise asyncio.CancelledError
        if (message := sending.get()) and (run_id := current_run.get()[1]):
            self.runs.setdefault(run_id, message)
        server.note_run(current_run.get()[1], task)
        delay = self._rng.choice((0, 0, 0, 0, 0.001, 0.02))
        if message:
            message.statements_to_stop -= 1
            if message.statements_to_stop == 0:
                self.note("stop during a statement", message.name)
                message.stop.set()
                delay = 0.001

        async def run():
            if delay:
                await (asyncio.sleep if self.scenario.store_yields else server.block)(delay)
            if not is_write:
                return await statement()
            await self._edge(server, "before a write")
            changed = await statement()
            for request in (*self.provider.calls, *self.shop.refunds):
                if request.task is task and request.is_over and not request.could_be_stored:
                    request.stored_at = self.now
            await self._edge(server, "after a write")
            return changed

        return await (uninterrupted(run()) if delay and self.scenario.store_yields else run())

    async def _edge(self, server, where):
        if server.edges_left is not None and not self.is_calm:
            server.edges_left -= 1
            if server.edges_left <= 0:
                self.kill(server, where)
                await asyncio.Event().wait()

    def close(self):
        """Unwind what is left, killed processes included. They find no store and no network."""
        self.is_over = True
        for server in self.started:
            server.release()
        for _ in range(10):
            if not (tasks := asyncio.all_tasks(self.loop)):
                break
            for task in tasks:
                task.cancel()
            self.loop.run_until_complete(asyncio.wait(tasks, timeout=1))
        self.loop.run_until_complete(self.loop.shutdown_asyncgens())
        self.loop.close()
