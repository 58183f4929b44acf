"""Carries on the turns that a kill cut short, where the customer may have been asking for a person."""

import asyncio
import logging
from contextlib import suppress

from runner.core.errors import AgentrunError, InputError, user_message
from runner.core.events import ignore
from runner.runtime.project_host import ProjectHost
from runner.store.conversations import StoredExchanges
from runner.store.database import StoreError
from runner.store.deliveries import Deliveries
from runner.store.runs import RunRecord, Runs

logger = logging.getLogger(__name__)
_POLL_SECONDS = 15


async def recover_turns(host: ProjectHost) -> None:
    """Each gets one try in a process. The website carries on its own."""
    tried: set[str] = set()
    async with asyncio.TaskGroup() as group:
        while not host.is_closing:
            with suppress(StoreError):  # Every request reports it too.
                if any("handover" in agent.compiled.definition.options for agent in host.registry.agents.values()):
                    cut_short = [run for run in await Runs(host.store).newest(0) if _is_cut_short(run)]
                    for run in (one for one in cut_short if one.id not in tried):
                        group.create_task(_carry_on(host, run))
                    tried = {run.id for run in cut_short}
            await asyncio.sleep(_POLL_SECONDS)


def _is_cut_short(run: RunRecord) -> bool:
    return run.shown_status == "interrupted" and "hasStaff" in run.input and run.input["channel"] != "website"


async def _carry_on(host: ProjectHost, run: RunRecord) -> None:
    if not (run.session and (agent := host.served(run.agent))):
        return
    principal = run.principal._replace(rights=("chat",))
    try:
        rows = await StoredExchanges(host.store, run.agent, principal, run.session).transcript(last=1)
        # Otherwise the conversation has moved on, and a late answer would be out of place.
        if rows and rows[-1].run_id == run.id:
            if principal.channel:
                deliveries = Deliveries(host.store, f"{run.agent} {principal.channel}")
                await deliveries.add_pending(run.id, run.session.rpartition("/")[::2])
            await host.resume(principal, host.conversation(agent, principal, run.session), run, ignore)
    except InputError:
        return  # Another process has taken it on, or its conversation was deleted.
    except Exception as error:
        details = None if isinstance(error, AgentrunError) else error
        logger.error(f"The run {run.id} could not be carried on. {user_message(error)}", exc_info=details)
