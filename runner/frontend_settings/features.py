"""The Feature of each setting here. Each imports its checks only when it is used."""

from collections.abc import Iterator
from typing import Any

from runner.definitions.problems import Problem
from runner.plugin.changes import Power, quote
from runner.plugin.feature import CheckContext, Feature
from runner.plugin.rules import LIMIT, Rule, gained, items_of, raised
from runner.plugin.setting_values import value_text
from runner.plugin.snapshot import AgentSnapshot


def _channel_problems(context: CheckContext) -> Iterator[Problem]:
    from runner.frontend_settings.channels import channel_problems

    return channel_problems(context.chain)


def _voice_problems(context: CheckContext) -> Iterator[Problem]:
    from runner.frontend_settings.voice import voice_problems

    return voice_problems(context.chain, context.node.models, to_run=context.acts_for_real)


def _avatar_problems(context: CheckContext) -> Iterator[Problem]:
    from runner.frontend_settings.avatar import avatar_problems

    return avatar_problems(context.node.definition)


def _schedule_problems(context: CheckContext) -> Iterator[Problem]:
    from runner.frontend_settings.schedule import schedule_problems

    return schedule_problems(context.node.definition)


def _more_people(old: Any, new: Any) -> bool:
    """For a channel's list, without which nobody is allowed."""
    return gained(old, new) and "everyone" not in map(str.lower, items_of(old))


def _schedule_powers(agent: AgentSnapshot) -> Iterator[Power]:
    schedule, causes = agent.settings.get("schedule", []), (("schedule",),)
    for entry in (one for one in (schedule if isinstance(schedule, list) else [schedule]) if isinstance(one, dict)):
        cron = quote(value_text(entry.get("cron", ""), ("schedule", "cron")))
        yield Power(("schedule", cron), f"It now runs by itself, with nobody asking, on the schedule {cron}.", causes)
        for name, words in (("deliverTo", "Its scheduled answers now go to"), ("user", "Its schedule now runs as")):
            if entry.get(name):
                text = f"{words} {quote(value_text(entry[name], ('schedule', name)))}."
                yield Power(text, text, causes)


CHANNELS = Feature(
    check=_channel_problems,
    rules=(
        Rule(r"channels\.\w+\.(allow|approvers)", _more_people, "More people can talk to it or approve"),
        Rule(r"channels\.\w+\.messagesPerMinute", raised, LIMIT),
    ),
)
VOICE = Feature(check=_voice_problems)
AVATAR = Feature(check=_avatar_problems)
SCHEDULE = Feature(check=_schedule_problems, powers=_schedule_powers)
