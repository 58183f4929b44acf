"""Who may decide a request for approval, what is kept of the decision, and what came of it."""

import asyncio

import pytest

from runner.cli.project_store import project_here
from runner.store.approvals import Approvals
from tests.support.shop import paid, refund_tool, refunds

pytestmark = pytest.mark.usefixtures("either_store")


@pytest.fixture
def shop(second_provider, provider):
    provider.otherwise = refunds(80)
    return second_provider


def asked(project, agent, *flags, message="Refund me"):
    outcome = project.run(agent, message, "--json", *flags)
    assert outcome.code == 4, outcome.err
    return outcome.json["approvals"][0]


def test_a_withdrawn_request_cannot_be_approved_or_carried_on(project, shop):
    request = asked(project, project.agent(refund_tool(shop)))
    asyncio.run(Approvals(project_here()[1]).withdraw(request["runId"], "Its conversation was deleted."))
    assert project.run("approvals", "--json").json == []
    assert project.run("approvals", "approve", request["id"]).code == 2
    assert (project.run("resume", request["runId"]).code, paid(shop)) == (3, [])
