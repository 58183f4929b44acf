"""An agent with memory, a clock that a test moves, and a look at what is stored."""

import datetime
import json

from runner.api.agent import Agent
from runner.plugin.overrides import Overrides
from runner.runtime.live_agent import LiveAgent
from tests.support.store import run_sql


class Remembering:
    def __init__(self, project, text="memory: true", name="agents/a.yaml"):
        self.project, self.now = project, datetime.datetime(2026, 1, 5, 12, tzinfo=datetime.UTC)
        self.path = project.agent(text, name)
        self.live = LiveAgent(project.root / self.path, Overrides(clock=lambda: self.now))
        self.agent = Agent(self.live)

    def wait(self, **length):
        self.now += datetime.timedelta(**length)

    def say(self, *messages, user="ann", minutes=10):
        """Each in a conversation of its own. Returns all that the model was told with the last."""
        for message in messages:
            self.wait(minutes=minutes)
            first = len(self.project.provider.requests)
            self.result = self.agent.generate(message, user=user)
            assert self.result.status == "completed", self.result.error
        return told(self.project.provider.requests[first])

    def traces(self):
        """Every field of every stored memory, by its text."""
        rows = run_sql(self.project, "SELECT trace FROM memories ORDER BY number")
        return {trace["text"]: trace for trace in (json.loads(row[0]) for row in rows)}


def told(request):
    return "\n".join(str(message["content"]) for message in request.body["messages"])


def is_a_question_aside(request):
    """A judge's call, as opposed to a turn of the conversation."""
    return "holds what you judge" in (request.system or "")
