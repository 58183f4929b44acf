"""Keep every agent's channels connected as the files change. Each fails on its own."""

import asyncio
import time
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from runner.channels.bridge import ChannelBridge
from runner.channels.platform import ChannelError
from runner.core.extras import how_to_install
from runner.core.messages import Json
from runner.frontend_settings.channels import missing_library
from runner.net.retry import Retry
from runner.runtime.host import AgentHost
from runner.runtime.registry import ServedAgent

_POLL_SECONDS = 0.5
_LONGEST_WAIT, _SECONDS_WITHOUT_A_STORE = 300, 10
# A change to any other setting needs a new connection.
_READ_EACH_TIME = ("allow", "approvers", "approvalsTo", "messagesPerMinute")


class _Connection(NamedTuple):
    agent: ServedAgent
    connection: Json
    bridge: ChannelBridge
    task: asyncio.Task[None]


class ChannelManager:
    def __init__(self, host: AgentHost, log: Callable[[str], None]) -> None:
        self._host, self._log = host, log
        self._lines: dict[tuple[str, str], _Connection] = {}
        self._broken: set[str] = set()

    async def bridge_for(self, agent: str, kind: str) -> ChannelBridge | None:
        if agent in self._host.registry.agents:
            await self._host.registry.get(agent)
        self._update()
        return self._lines[agent, kind].bridge if (agent, kind) in self._lines else None

    async def follow(self) -> None:
        try:
            while True:
                self._update()
                await asyncio.sleep(_POLL_SECONDS)
        finally:
            tasks = [line.task for line in self._lines.values()]
            for task in tasks:
                task.cancel()
            if tasks:
                await asyncio.wait(tasks, timeout=5)

    def _update(self) -> None:
        wanted = {}
        for name, agent in self._host.registry.agents.items():
            channels: Json = dict(agent.compiled.definition.options.get("channels", {}))
            for kind, settings in channels.items():
                connection = {key: value for key, value in settings.items() if key not in _READ_EACH_TIME}
                if kind not in self._broken and not missing_library(kind):
                    wanted[name, kind] = agent, connection
        for key, line in list(self._lines.items()):
            if wanted.get(key) != (line.agent, line.connection):
                self._lines.pop(key).task.cancel()
        for (name, kind), (agent, connection) in wanted.items():
            if (name, kind) not in self._lines:
                try:
                    platform = import_module(f"runner.channels.{kind}").open_platform(connection)
                except ImportError:
                    self._broken.add(kind)
                    self._log(f"{name} on {kind}: Its library is only partly installed. {how_to_install(kind)}")
                    continue
                bridge = ChannelBridge(self._host, agent, kind, platform, self._log)
                tokens = {value for key, value in connection.items() if key.lower().endswith("token")}
                twin = next((one for one, line in self._lines.items() if tokens & {*line.connection.values()}), None)
                self._lines[name, kind] = _Connection(
                    agent, connection, bridge, asyncio.create_task(_keep_up(bridge, twin))
                )


async def _keep_up(bridge: ChannelBridge, twin: tuple[str, str] | None) -> None:
    if twin:
        bridge.log(f"It is not connected, because {twin[0]} uses the same bot. Give each agent a bot of its own.")
        return
    async for _ in Retry(first_wait=_SECONDS_WITHOUT_A_STORE, max_wait=_SECONDS_WITHOUT_A_STORE):
        with bridge.reporting():
            async with bridge.held_by_this_process():
                await _stay_connected(bridge)
                return


async def _stay_connected(bridge: ChannelBridge) -> None:
    polling = asyncio.create_task(bridge.poll_pending())
    try:
        async for retry in Retry(max_wait=_LONGEST_WAIT):
            began = time.monotonic()
            with bridge.reporting():
                try:
                    await bridge.platform.listen(bridge)
                except ChannelError as error:
                    if not error.is_final:
                        raise ChannelError(f"{error} Trying again.") from None
                    bridge.log(f"{error} It stays off until its settings change.")
                    return
            bridge.is_connected = False
            if time.monotonic() - began > _LONGEST_WAIT:
                # The connection was sound for a while, so the backoff starts afresh.
                retry.attempt = retry.wait = 1
    finally:
        polling.cancel()
