"""What staff do, and a model that hands over."""

import re

from tests.support.provider import calls
from tests.support.serving import eventually

ASKS = calls(("hand_over", {"reason": "They want a refund."}))
TOLD = "I have asked a member of staff to take over. They will answer here."


def staff(server, conversation, action, token=None, **body):
    return server.request("POST", f"/api/conversations/{conversation}/{action}", token, json=body)


def notices(server, count=1):
    """The conversations that the log names, once it names that many."""

    def named():
        return re.findall(r"A customer is waiting for a person\. \S+/#/conversations/(\w+)", server.said)

    eventually(lambda: len(named()) >= count)
    return named()
