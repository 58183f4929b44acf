"""What the e-mail bridge keeps in memory."""

import asyncio

from runner.channels.email.bridge import MailBridge
from runner.plugin.overrides import Overrides
from runner.runtime.project_host import ProjectHost
from runner.runtime.registry import AgentRegistry, ServedAgent
from runner.store.deliveries import Deliveries

MAILBOX = "{address: help@shop.example, imap: 127.0.0.1, smtp: 127.0.0.1, password: a-long-password, allow: everyone}"


def test_a_run_is_forgotten_once_no_mail_is_owed_for_it(project, provider):
    path = project.agent(f"channels: {{email: {MAILBOX}}}\nhitl: {{approvals: {{beforeReturn: true}}}}")
    run_id = project.run(path, "Hi", "--json").json["runId"]

    async def remembered():
        agent = ServedAgent(project.root / path, Overrides())
        store = agent.compiled.store
        bridge = MailBridge(ProjectHost(project.root, AgentRegistry([], Overrides()), store, 1), agent)
        owed = Deliveries(store, f"{agent.compiled.definition.id} email")
        await owed.add_pending(run_id, ("ann@shop.example", ""))
        polling = asyncio.create_task(bridge.poll_pending())
        async with asyncio.timeout(20):
            while run_id not in bridge._announced:
                await asyncio.sleep(0.01)
            bridge._resumed.add(run_id)
            await owed.remove_pending(run_id)
            while bridge._announced:
                bridge._is_owing.set()
                await asyncio.sleep(0.01)
        polling.cancel()
        return bridge._announced | bridge._resumed

    assert asyncio.run(remembered()) == set()
