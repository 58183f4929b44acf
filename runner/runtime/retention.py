"""When `conversations.keepDays` is applied: regularly by a process that keeps running, and otherwise before a turn."""

import asyncio
import logging
import time
from collections.abc import Iterable

from runner.core.errors import user_message
from runner.core.text import count
from runner.definitions.loader import Definition
from runner.runtime.live_agent import LiveAgent
from runner.runtime.registry import AgentRegistry
from runner.store.database import Database
from runner.store.leases import lease
from runner.store.retention import Retention, erase_leftovers, has_leftovers

logger = logging.getLogger(__name__)
_SECONDS_BETWEEN_PASSES = 3600


async def erase_expired(store: Database, definitions: Iterable[Definition]) -> None:
    periods = [(one, one.options.get("conversations", {}).get("keepDays")) for one in definitions]
    policies = [(one.path.stem, days, Retention(store, one.id, days)) for one, days in periods if days]
    if not any([await retention.is_due() for _, _, retention in policies]) and not await has_leftovers(store):
        return
    # A process that had to wait finds nothing left to do.
    async with lease(store, "keepDays"):
        for name, days, retention in policies:
            if any(erased := await retention.erase()):
                what = f"{count(erased.conversations, 'conversation')} and {count(erased.runs, 'run')}"
                message = f"{name}: Erased {what}, not used for {count(days, 'day')} (conversations.keepDays)."
                message += f" {erased.waiting:,} of them still waited for a person." * bool(erased.waiting)
                logger.log(logging.WARNING if erased.waiting else logging.INFO, message, extra={"agent": name})
        await erase_leftovers(store)


async def keep_erasing(store: Database, registry: AgentRegistry) -> None:
    while True:
        try:
            await erase_expired(store, registry.definitions())
        except Exception as error:
            logger.error(f"Old conversations could not be erased. {user_message(error)}", exc_info=error)
        await asyncio.sleep(_SECONDS_BETWEEN_PASSES)


async def erase_before_turn(agent: LiveAgent) -> None:
    """For a command or a program. A test or a comparison has a store of its own, and erases nothing."""
    if time.monotonic() >= agent.next_erasure and not agent.overrides.doubles:
        agent.next_erasure = time.monotonic() + _SECONDS_BETWEEN_PASSES
        await erase_expired(agent.compiled.store, [agent.compiled.definition])
