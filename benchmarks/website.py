"""The website's chat under a crowd and under kills.

1,000 visitors, each from an address of their own, ask at once under a daily cap that pays for about a third of them.
Then some visitors keep sending, as the bubble does, while the server is killed at random moments and started again.
"""

import asyncio
import json
import random
import resource
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Any

import click
from measuring import environment, loopback_model

SITE = "https://shop.example"
# What the loopback model reports for an answer, at the price below.
COST = (200 * 5 + 21 * 20) / 1_000_000
AGENT = """
model: openai:delay-200
price: {{input: 5, output: 20}}
maxTokens: 500
controls: {{maxDailyCostUSD: {cap:.4f}}}
channels: {{website: {{sites: [{site}], messagesPerMinute: 1000}}}}
"""
SENDERS = 10


class Server:
    def __init__(self, folder: Path, model_url: str, cap: float) -> None:
        (folder / "agents").mkdir(parents=True)
        (folder / "agents/a.yaml").write_text(AGENT.format(cap=cap, site=SITE))
        self._folder = folder
        self._env = environment(model_url, folder) | {"PYTHONPYCACHEPREFIX": ""}
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    async def start(self) -> None:
        command = [sys.executable, "-m", "runner", "serve", "--port", str(self.port), "--trust-proxy"]
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen(command, cwd=self._folder, env=self._env, stderr=log)
        while self._process.poll() is None:
            with suppress(OSError):
                await Visitor(self.port, 0).post("transcript")
                return
            await asyncio.sleep(0.05)
        sys.exit((self._folder / "log").read_text())

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()


class Visitor:
    """On bare sockets, to leave the cores to the server."""

    def __init__(self, port: int, number: int) -> None:
        self._port, self._key, self._address = port, secrets.token_hex(16), f"10.0.{number // 256}.{number % 256}"

    async def lines(self, route: str, **fields: str) -> AsyncIterator[bytes]:
        body = json.dumps({"visitor": self._key, **fields})
        head = f"POST /channels/a/website/{route} HTTP/1.0\r\nhost: localhost\r\norigin: {SITE}\r\n"
        reader, writer = await asyncio.open_connection("127.0.0.1", self._port, limit=2**22)
        try:
            writer.write(
                f"{head}x-forwarded-for: {self._address}\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()
            )
            if (status := await reader.readline())[9:10] != b"2":
                raise ConnectionError(status)
            async for line in reader:
                yield line
        finally:
            writer.close()

    async def post(self, route: str, **fields: str) -> Any:
        lines = [line async for line in self.lines(route, **fields)]
        try:
            return json.loads(lines[-1])
        except (ValueError, IndexError):
            raise ConnectionError("the reply was cut off") from None

    async def send(self, text: str) -> None:
        """Until it is acknowledged."""
        key = secrets.token_hex(16)
        while True:
            with suppress(OSError):
                await self.post("messages", id=key, text=text)
                return
            await asyncio.sleep(0.2)

    async def settled(self) -> list[Mapping[str, Any]]:
        """The entries, once none is being worked on."""
        while True:
            async with aclosing(self.lines("events")) as lines:
                async for line in lines:
                    entries = json.loads(line[6:]).get("entries") if line.startswith(b"data: ") else None
                    if entries is not None and all(entry["status"] != "working" for entry in entries):
                        return entries


async def crowd(server: Server, count: int, cap: float) -> bool:
    async def ask(visitor: Visitor) -> str:
        await visitor.send("Can I return a plant?")
        return str((await visitor.settled())[0]["status"])

    began = time.monotonic()
    endings = Counter(await asyncio.gather(*(ask(Visitor(server.port, n)) for n in range(count))))
    spent = endings["answered"] * COST
    print(f"{count:,} visitors in {time.monotonic() - began:.0f} s: {dict(endings)}. ${spent:.4f} of ${cap:.4f} spent.")
    return 0.9 * cap < spent <= cap and endings.keys() == {"answered", "unavailable"}


async def kills(server: Server, count: int) -> bool:
    is_over, rng = False, random.Random(1)

    async def converse(visitor: Visitor) -> Counter[str]:
        sent: list[str] = []
        while not is_over:
            sent.append(f"Message {len(sent)}")
            await visitor.send(sent[-1])
            await asyncio.sleep(rng.uniform(0, 0.4))
        entries = await visitor.settled()
        is_whole = [entry["text"] for entry in entries] == sent
        return Counter(["sent"] * len(sent) + [entry["status"] for entry in entries] + ["wrong"] * (not is_whole))

    talking = asyncio.gather(*(converse(Visitor(server.port, n)) for n in range(SENDERS)))
    for _ in range(count):
        await asyncio.sleep(rng.uniform(0, 1.5))
        server.kill()
        await server.start()
    is_over = True
    total = sum(await asyncio.wait_for(talking, 120), Counter[str]())
    print(
        f"{count} kills: {total['sent']} messages sent, {total['answered']} answered, "
        f"{total['wrong']} conversations with one lost, doubled or out of order."
    )
    return total["sent"] == total["answered"] and not total["wrong"]


async def measure(scratch: Path, url: str, visitors: int, kill_count: int) -> list[bool]:
    cap, passed = round(visitors * COST / 3, 4), []
    for name, limit, work in (
        ("crowd", cap, lambda server: crowd(server, visitors, cap)),
        ("kills", 100, lambda server: kills(server, kill_count)),
    ):
        server = Server(scratch / name, url, limit)
        try:
            await server.start()
            passed.append(await work(server))
        finally:
            server.kill()
    return passed


@click.command(help=__doc__)
@click.option("--visitors", default=1000, type=click.IntRange(100, 2000), show_default=True)
@click.option("--kills", "kill_count", default=10, type=click.IntRange(1, 40), show_default=True)
def main(visitors: int, kill_count: int) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (4 * visitors + 256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    with loopback_model() as url, tempfile.TemporaryDirectory() as scratch:
        if not all(asyncio.run(measure(Path(scratch), url, visitors, kill_count))):
            sys.exit("The targets are 90 to 100% of the cap spent, and every message stored once and answered.")


if __name__ == "__main__":
    main()
