"""The load-time checks of `channels`. They contact nothing."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from runner.core.extras import how_to_install
from runner.definitions.problems import Problem, warning
from runner.definitions.setting import Setting
from runner.frontend_settings.channel_kinds import CHANNEL_KINDS, EVERYONE, ChannelKind
from runner.frontend_settings.mail import EMAIL, mail_powers, mail_problems, new_senders
from runner.frontend_settings.placement import seat_problems
from runner.frontend_settings.website import WEBSITE, website_powers, website_problems
from runner.plugin.feature import CheckContext, Feature
from runner.plugin.rules import LIMIT, UNSET, Rule, gained, items_of, never, raised

_MIN_SECRET_LENGTH = 16


def missing_library(kind: ChannelKind) -> str | None:
    """What to tell the user if the channel's library is not installed."""
    if not kind.library or find_spec(kind.library.module):
        return None
    return f"{kind.title} needs a part of agentrun that is not installed. {how_to_install(kind.library.extra)}"


def _check(context: CheckContext) -> Iterator[Problem]:
    chain = context.chain
    channels = chain[-1].written.entries["channels"]
    yield from seat_problems(chain[-1], "channels", "People talk to the whole agency")
    for name, channel in channels.entries.items() if len(chain) == 1 else ():
        if not (kind := CHANNEL_KINDS.get(name)):
            hint = "The fault is agentrun's: the channel is in its schema, but not in CHANNEL_KINDS."
            yield Problem(channel.key_place, f"This version of agentrun cannot connect to '{name}'.", hint)
            continue
        if lacking := missing_library(kind):
            yield warning(channel.key_place, lacking)
        if name == EMAIL:
            yield from mail_problems(context.node.definition, channel)
            continue
        if name == WEBSITE:
            yield from website_problems(context.node, channel)
        elif not channel.has_errors:
            yield from _people_problems(kind, channel)
        yield from _connection_problems(kind, channel)


def _connection_problems(kind: ChannelKind, channel: Setting) -> Iterator[Problem]:
    prefixes = {name: token.prefix for name, token in kind.tokens.items() if token.prefix}
    for name, item in channel.entries.items():
        if item.unresolved:
            continue
        if name.endswith("Url") and not item.value.lower().startswith(("http://", "https://")):
            yield Problem(item.place, "This must be a web address that starts with https:// or http://")
        elif name == kind.signing_secret and len(item.value) < _MIN_SECRET_LENGTH:
            yield Problem(item.key_place, f"The secret needs {_MIN_SECRET_LENGTH} characters or more.")
        elif name in prefixes and item.value.startswith(tuple({*prefixes.values()} - {prefixes[name]})):
            hint = f"Check whether {' and '.join(map(repr, prefixes))} have been swapped."
            yield Problem(item.key_place, f"'{name}' needs the token that starts with {prefixes[name]}", hint)


def _people_problems(kind: ChannelKind, channel: Setting) -> Iterator[Problem]:
    entries = channel.entries
    if not (entries.get("allow") and entries["allow"].value):
        hint = "Add 'allow' with their ids. The agent tells anyone who writes to it what their id is."
        yield warning(channel.key_place, "Nobody may talk to the agent here yet.", hint)
    if "approvalsTo" in entries and "approvers" not in entries:
        yield Problem(entries["approvalsTo"].key_place, "Nobody could press the buttons there.", "Add 'approvers'.")
    for name in entries.keys() & {"allow", "approvers"}:
        for person in (one for one in entries[name].walk() if isinstance(one.value, str) and not one.unresolved):
            if person.value.lower() == EVERYONE:
                if name == "approvers":
                    yield Problem(person.place, "Approvers are named one by one.", "Write their ids.")
            elif kind.person_id and not kind.person_id.is_valid(person.value):
                example = kind.person_id.example
                hint = f"An id looks like {example}. Several go in square brackets, with commas between them."
                yield Problem(person.place, f"'{person.value[:40]}' is not a person's id in {kind.title}.", hint)


def _more_people(old: Any, new: Any) -> bool:
    """For a channel's list, without which nobody is allowed."""
    return gained(old, new) and "everyone" not in map(str.lower, items_of(old))


FEATURE = Feature(
    check=_check,
    powers=lambda agent: (*website_powers(agent), *mail_powers(agent)),
    changes=new_senders,
    rules=(
        Rule(
            r"channels\.website\.words\.notice", lambda old, new: old is not UNSET, "What visitors are told has changed"
        ),
        Rule(r"channels\.website\.(sites|greeting|suggestions|color|words)\b.*", never),
        Rule(r"channels\.website\.secret", lambda old, new: UNSET not in (old, new), "A safety setting has changed"),
        Rule(r"channels\.website\.visitorsPerAddress", raised, LIMIT),
        Rule(r"channels\.email\.(address|username|imap|smtp|allow)", never),
        Rule(r"channels\.email\.trustedServer", lambda old, new: new != "none", "Who is believed has changed"),
        Rule(r"channels\.\w+\.(allow|approvers)", _more_people, "More people can talk to it or approve"),
        Rule(r"channels\.\w+\.messagesPerMinute", raised, LIMIT),
    ),
)
