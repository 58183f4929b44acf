"""What a turn begins with, in a form from which it can be run again."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from runner.core.messages import Message
from runner.core.principal import Principal
from runner.core.serialization import encode
from runner.definitions.yaml.scalars import Amount, Switch, untyped
from runner.runtime.live_agent import LiveAgent
from runner.store.runs import RunInput


class Turn(NamedTuple):
    # The earlier exchanges, as the model is shown them.
    past: Sequence[Sequence[Message]]
    opening: Sequence[Message]
    variables: Mapping[str, Any]
    # The stored exchange that this one carries on, and replaces.
    continues: Sequence[int] = ()

    def stored(self, agent: LiveAgent, principal: Principal) -> tuple[RunInput, list[str]]:
        """The run's input, and the messages of each exchange as JSON."""
        variables = {
            name: {"written": str(value)}
            if isinstance(value, Amount | Switch)
            else {"value": json.loads(json.dumps(value, default=str))}
            for name, value in self.variables.items()
        }
        summary = RunInput(
            message=self.opening[0].text[:200],
            vars=variables,
            continues=list(self.continues),
            model=agent.overrides.model,
            anonymous=principal.is_anonymous,
            channel=principal.channel,
            path=str(agent.path),
            programsTools=[tool.spec.name for tool in agent.overrides.tools],
        )
        return summary, [encode(messages) for messages in (self.opening, *self.past)]

    @classmethod
    def from_stored(cls, summary: RunInput, texts: Sequence[str]) -> "Turn":
        opening, *past = ([Message.from_json(message) for message in json.loads(text)] for text in texts)
        return cls(past, opening, stored_variables(summary), summary["continues"])


def stored_variables(summary: RunInput) -> dict[str, Any]:
    return {
        name: untyped(one["written"]) if "written" in one else one["value"] for name, one in summary["vars"].items()
    }
