"""What a platform would not take is tried again, a bounded number of times."""

import re

import pytest

from runner.channels.outbox import WAITS
from tests.channels.test_webhook import PAY, agent, post, texts
from tests.support.provider import Answer, calls, fails, says
from tests.support.serving import eventually
from tests.support.store import run_sql


class Inbox:
    """The program at `replyUrl`. It refuses whatever is for the chats in `closed`."""

    def __init__(self, server, *closed):
        self.closed, self.got, server.otherwise = set(closed), [], self._answer

    def _answer(self, request):
        if request.body["chat"] in self.closed:
            return fails(404)
        self.got.append((request.body["type"], request.body["chat"]))
        return Answer([b"{}"])


def skip_the_wait(project):
    """Returns how many runs are still owed."""
    rows = run_sql(project, "SELECT asked FROM owed")
    for (asked,) in rows:
        due_now = re.sub(r'"due": ?[0-9.]+', '"due":0', asked)
        run_sql(project, f"UPDATE owed SET asked = '{due_now}' WHERE asked = '{asked}'")
    return len(rows)


def test_only_what_failed_is_sent_again_even_after_a_restart(project, provider, second_provider, serve):
    inbox = Inbox(second_provider, "cat")
    agent(project, f"allow: ann, approvers: [boss, cat], replyUrl: '{second_provider.url}'", PAY)
    provider.will(calls(("pay", {"sum": 80})), says("Paid."))
    first = serve()
    post(first, sender="ann", text="Pay")
    eventually(lambda: "for cat could not be sent. 'replyUrl' answered with status 404. Trying again in" in first.said)
    first.close()
    inbox.closed = {"ann"}
    skip_the_wait(project)
    server = serve()
    eventually(lambda: ("approval", "cat") in inbox.got)
    post(server, sender="cat", approval=second_provider.last.body["approval"], approved=True)
    eventually(lambda: "The answer of run" in server.said)
    inbox.closed = set()
    eventually(lambda: not skip_the_wait(project))
    asked = [(kind, chat) for kind in ("approval", "decided") for chat in ("boss", "cat")]
    assert inbox.got == [("message", "ann"), *asked, ("message", "ann")]
    assert second_provider.last.body["text"] == "Paid."


@pytest.mark.slow
def test_an_ordinary_answer_is_tried_again_until_the_last_try(project, provider, second_provider, serve):
    Inbox(second_provider, "ann")
    agent(project, f"allow: ann, replyUrl: '{second_provider.url}'")
    server = serve()
    post(server, sender="ann", text="Hi")
    eventually(lambda: not skip_the_wait(project) and "That was the last try" in server.said, 40)
    assert [request.body["text"] for request in second_provider.requests] == ["Hello."] * (len(WAITS) + 2)
    assert len(provider.requests) == 1


def test_an_approver_who_is_added_gets_what_is_waiting_and_is_told_to_press(project, provider, serve):
    agent(project, "allow: ann", PAY)
    provider.will(calls(("pay", {"sum": 80})))
    server = serve()
    assert len(texts(post(server, sender="ann", text="Pay"))) == 1
    agent(project, "allow: ann, approvers: boss", PAY)
    assert [(one["type"], one["chat"]) for one in post(server).json()["messages"]] == [("approval", "boss")]
    assert texts(post(server)) == []
    assert "press Approve or Reject" in texts(post(server, sender="boss", text="yes"))[0]
