"""`schedule`: its entries, its load-time checks, and what `diff` says of it."""

import datetime
import hashlib
import zoneinfo
from collections.abc import Iterator
from typing import Any, NamedTuple

from cronsim import CronSimError

from runner.core.messages import Json
from runner.core.origin import Origin
from runner.core.serialization import encode
from runner.core.text import listing, nearest
from runner.definitions.loader import Definition
from runner.definitions.path_suggestions import suggest
from runner.definitions.problems import DefinitionError, Problem, warning
from runner.definitions.setting import Setting
from runner.definitions.templates import TextTemplate
from runner.definitions.yaml.nodes import Scalar
from runner.frontend_settings import cron
from runner.frontend_settings.delivery import delivery_problems
from runner.frontend_settings.placement import queue_warnings, seat_problems
from runner.plugin.changes import Power, quote
from runner.plugin.feature import CheckContext, Feature
from runner.plugin.setting_values import value_text
from runner.plugin.snapshot import AgentSnapshot


class Schedule(NamedTuple):
    # Its place in the file, from 1.
    number: int
    # Made from the cron line and the time zone, so that rewording the message does not fire it again.
    key: str
    settings: Json
    written: Setting

    @property
    def cron(self) -> str:
        return str(self.settings["cron"])

    @property
    def zone(self) -> str:
        return str(self.settings.get("timezone", "UTC"))

    @property
    def is_known(self) -> bool:
        """False while its time depends on a ${NAME} that is not set."""
        return not any(one.unresolved for name, one in self.written.entries.items() if name in ("cron", "timezone"))

    @property
    def origin(self) -> Origin:
        return Origin(kind="schedule", name=self.cron, timezone=self.zone, key=self.key)

    def message(self, definition: Definition) -> str:
        """Raises DefinitionError if a placeholder cannot be worked out."""
        today = datetime.datetime.now(zoneinfo.ZoneInfo(self.zone)).date()
        values = definition.prompt.values(definition.variables, self.settings.get("user", ""), today)
        try:
            template = _template(self.written.entries["message"], values)
        except DefinitionError:
            return str(self.settings["message"])
        return template.render(values)


def digest(value: object) -> str:
    return hashlib.sha256(encode(value).encode()).hexdigest()[:16]


def schedules_of(definition: Definition) -> list[Schedule]:
    if not (written := definition.written.get("schedule")) or "schedule" not in definition.options:
        return []
    options: Any = definition.options["schedule"]
    pairs = zip(options, written.value, strict=True) if isinstance(options, list) else [(options, written)]
    found: dict[str, Schedule] = {}
    for number, (settings, entry) in enumerate(pairs, 1):
        key = digest([settings["cron"], settings.get("timezone")])
        while key in found:
            key += "+"
        found[key] = Schedule(number, key, settings, entry)
    return list(found.values())


def _template(message: Setting, values: Json) -> TextTemplate:
    assert isinstance(message.node, Scalar)
    template = TextTemplate(message.value, message.node)
    if problems := template.undefined_names(values):
        raise DefinitionError(problems)
    return template


def _check(context: CheckContext) -> Iterator[Problem]:
    definition = context.node.definition
    written = definition.written.entries["schedule"]
    yield from seat_problems(definition, "schedule", "The whole agency runs")
    yield from queue_warnings(definition, "schedule", "schedules")
    for entry in written.value if isinstance(written.value, list) else [written]:
        settings = {name: item for name, item in entry.entries.items() if not item.unresolved}
        if "cron" in settings:
            yield from _cron_problems(settings["cron"])
        if "timezone" in settings:
            yield from _zone_problems(settings["timezone"])
        elif "timezone" not in entry.entries:
            yield warning(entry.key_place, "These times are in UTC.", "Say which you mean:  timezone: Europe/London")
        if "message" in settings:
            yield from _message_problems(definition, settings["message"])
        if "deliverTo" in settings:
            yield from delivery_problems(definition, settings["deliverTo"], "For more, write a list of schedules.")


def _cron_problems(setting: Setting) -> Iterator[Problem]:
    line = setting.value.strip().lower()
    hint = 'Write minute, hour, day, month and weekday. Each weekday at 8:30 is  "30 8 * * MON-FRI"'
    if line == "@reboot":
        hint = f"{hint}\nTo run once at a start, put  agentrun FILE MESSAGE  in the script that starts the server."
        yield Problem(setting.place, "'@reboot' is not a time, and a schedule runs only at set times.", hint)
    elif line.startswith("@") and line not in cron.SHORT_FORMS:
        message, hint = f"There is no short form called '{line}'.", f"Use {listing(cron.SHORT_FORMS, 'or')}."
        yield suggest(setting, message, nearest(line, cron.SHORT_FORMS), hint)
    elif not _ever_fires(line):
        yield Problem(setting.place, "This cannot be read as a time that ever comes.", hint)


def _ever_fires(line: str) -> bool:
    try:
        return bool(next(cron.times_after(line, "UTC", datetime.datetime.now(datetime.UTC)), None))
    except CronSimError:
        return False


def _message_problems(definition: Definition, message: Setting) -> Iterator[Problem]:
    if not message.value.strip():
        yield Problem(message.place, "The message is empty.")
    try:
        _template(message, definition.prompt.values(definition.variables, "", datetime.date.today()))
    except DefinitionError as error:
        # Not an error, since files from before messages were templates may hold braces as text.
        for problem in error.problems:
            yield warning(problem.place, f"{problem.message} The message is sent just as it is written.", problem.hint)


def _zone_problems(setting: Setting) -> Iterator[Problem]:
    try:
        zoneinfo.ZoneInfo(setting.value)
    except (ValueError, KeyError, OSError):
        zones, message = sorted(zoneinfo.available_timezones()), f"There is no time zone called '{setting.value}'."
        by_city = {zone.rpartition("/")[2]: zone for zone in zones}
        close = [by_city[city] for city in nearest(setting.value.rpartition("/")[2], by_city, cutoff=0.8)]
        hint = "Name a region and a city, as in America/New_York."
        yield suggest(setting, message, close, hint)


def _powers(agent: AgentSnapshot) -> Iterator[Power]:
    schedule, causes = agent.settings.get("schedule", []), (("schedule",),)
    for entry in (one for one in (schedule if isinstance(schedule, list) else [schedule]) if isinstance(one, dict)):
        line = quote(value_text(entry.get("cron", ""), ("schedule", "cron")))
        yield Power(("schedule", line), f"It now runs by itself, with nobody asking, on the schedule {line}.", causes)
        for name, words in (("deliverTo", "Its scheduled answers now go to"), ("user", "Its schedule now runs as")):
            if entry.get(name):
                text = f"{words} {quote(value_text(entry[name], ('schedule', name)))}."
                yield Power(text, text, causes)


FEATURE = Feature(check=_check, powers=_powers)
