"""Call a local model, in this process or in one of its own."""

import asyncio
import os
import subprocess
import sys
from dataclasses import dataclass

from runner.core.messages import Message
from runner.core.model import Reply, Request
from runner.models.connect import plan
from runner.models.settings import Settings
from tests.support.project import CHECKOUT

HELLO = Request((Message("user", "Hello"),))


@dataclass
class Called:
    reply: Reply
    events: list

    @property
    def notices(self):
        return [event.data["message"] for event in self.events if event.type == "notice"]

    @property
    def problem(self):
        return self.reply.error.message


def model(name, **settings):
    settings = Settings(model=name, **{"max_tokens": 4} | settings)
    return plan(settings, os.environ).connect(look_up_prices=False)


async def call(name, request=HELLO, **settings):
    events = []
    return Called(await model(name, **settings).call(request, events.append), events)


def ask(name, request=HELLO, **settings):
    return asyncio.run(call(name, request, **settings))


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


def start(name, max_tokens=4):
    """A process that prints each event on a line, and then how the reply ended."""
    command = [sys.executable, "-u", "-m", __name__, name, str(max_tokens)]
    return subprocess.Popen(command, cwd=CHECKOUT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def read_until(process, words):
    line = next((line for line in process.stdout if words in line), None)
    assert line, process.stderr.read()


if __name__ == "__main__":
    try:
        print(asyncio.run(model(sys.argv[1], max_tokens=int(sys.argv[2])).call(HELLO, print)).stop_reason)
    except KeyboardInterrupt:
        sys.exit(130)
