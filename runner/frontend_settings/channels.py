"""What can be wrong with `channels`. Nothing is contacted to find out."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec

from runner.core.extras import how_to_install
from runner.definitions.loader import Definition
from runner.definitions.problems import Problem, warning
from runner.definitions.setting import Setting

EVERYONE = "everyone"
_LIBRARIES = {"slack": "slack_sdk", "telegram": "telegram", "discord": "discord"}
_SHORTEST_SECRET = 16
_SLACK_TOKENS = {"botToken": "xoxb-", "appToken": "xapp-"}
# A name can be changed, or taken by someone else.
_IDS = {"slack": "U0123456", "telegram": "123456789", "discord": "123456789012345678"}


def missing_library(kind: str) -> str | None:
    if kind not in _LIBRARIES or find_spec(_LIBRARIES[kind]):
        return None
    return f"{kind.capitalize()} needs a part of agentrun that is not installed. {how_to_install(kind)}"


def channel_problems(chain: Sequence[Definition]) -> Iterator[Problem]:
    channels = chain[-1].written.entries["channels"]
    if chain[-1].seat and not chain[-1].seat_file:
        yield Problem(channels.key_place, "People talk to the whole agency, so 'channels' goes at the top of the file.")
    for kind, channel in channels.entries.items() if len(chain) == 1 else ():
        if lacking := missing_library(kind):
            yield warning(channel.key_place, lacking)
        if not channel.has_errors:
            yield from _people_problems(kind, channel)
        for name, item in channel.entries.items():
            if item.unresolved:
                continue
            if name.endswith("Url") and not item.value.lower().startswith(("http://", "https://")):
                yield Problem(item.place, "This must be a web address that starts with https:// or http://")
            elif name == "secret" and len(item.value) < _SHORTEST_SECRET:
                yield Problem(item.key_place, f"The secret needs {_SHORTEST_SECRET} characters or more.")
            elif name in _SLACK_TOKENS and item.value[:5] in {*_SLACK_TOKENS.values()} - {_SLACK_TOKENS[name]}:
                hint = "Check whether 'botToken' and 'appToken' have been swapped."
                yield Problem(item.key_place, f"'{name}' needs the token that starts with {_SLACK_TOKENS[name]}", hint)


def _people_problems(kind: str, channel: Setting) -> Iterator[Problem]:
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
            elif kind in _IDS and not _is_id(kind, person.value):
                hint = f"An id looks like {_IDS[kind]}. Several go in square brackets, with commas between them."
                yield Problem(person.place, f"'{person.value[:40]}' is not a person's id in {kind.capitalize()}.", hint)


def _is_id(kind: str, text: str) -> bool:
    return text.startswith(("U", "W")) and text.isalnum() and text.isupper() if kind == "slack" else text.isdigit()
