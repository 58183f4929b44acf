"""Checks of the tool and the arguments that a `tool` seat names, and of the templates of a seat with no model."""

from collections.abc import Collection, Iterator

from runner.agencies.scopes import scope_of
from runner.core.messages import Json
from runner.core.text import listing, nearest, shorten
from runner.definitions.problems import DefinitionError, Fix, Problem, collect_into
from runner.definitions.setting import Setting
from runner.definitions.value_template import ValueTemplate
from runner.engine.delegation import TASK_PARAMETERS
from runner.formats.coercion import coerced
from runner.formats.json_schema import schema_errors
from runner.plugin.feature import CheckContext
from runner.plugin.tool_declaration import Declaration
from runner.tools.checks import no_such_tool, tools_hint
from runner.tools.fixed_checks import schemas_of
from runner.tools.kinds import AGENT, declarations
from runner.tools.permissions import Policy


def plain_seat_problems(context: CheckContext) -> Iterator[Problem]:
    written, problems = context.node.definition.written, list[Problem]()
    scope = scope_of(context.chain)
    for name in written.entries.keys() & {"args", "text"}:
        with collect_into(problems):
            for template, place in ValueTemplate(written.entries[name], name).templates:
                yield from scope.problems(template, place)
    yield from problems
    yield from _redaction_problems(context)
    if (tool := written.get("tool")) and not tool.unresolved and not problems:
        yield from _tool_problems(context, tool)


def _redaction_problems(context: CheckContext) -> Iterator[Problem]:
    if "guardrails" in context.node.definition.options:
        from runner.safety.guardrails.entries import entries_of

        for entry in entries_of(context.node.definition):
            if entry.on == "input" and entry.action == "redact":
                message = (
                    "This seat fills in its placeholders from the team's message, so it cannot redact that itself."
                )
                yield Problem(entry.written.place, message, "Move this guardrail to the top of the file.")


def _tool_problems(context: CheckContext, setting: Setting) -> Iterator[Problem]:
    definition, name = context.node.definition, setting.value
    built_in = ["hand_over"] if "handover" in context.chain[0].options else []
    if name in (*built_in, *(tool.spec.name for tool in context.overrides.tools)):
        return
    known, is_open = list(built_in), False
    for entry in declarations(definition):
        schemas = _schemas(entry)
        names = list(schemas) if entry.kind.is_toolset else [entry.name]
        if name in names:
            yield from _unusable(context, setting, entry)
            if name in schemas:
                yield from argument_problems(definition.written, entry, schemas[name])
            return
        known += names
        is_open |= entry.kind.is_toolset and not schemas
    if not (is_open or definition.written.nearest("tools").has_errors):
        yield missing_tool(definition.written, known, ())


def _schemas(entry: Declaration) -> dict[str, Json]:
    """Empty for an entry that has a problem of its own, which is reported where it stands."""
    if any(item.has_errors for item in entry.written.walk()):
        return {}
    if entry.kind is AGENT:
        return {entry.name: TASK_PARAMETERS}
    try:
        return dict(schemas_of(entry))
    except DefinitionError:
        return {}


def _unusable(context: CheckContext, setting: Setting, entry: Declaration) -> Iterator[Problem]:
    policy = Policy(tuple(one.options for one in context.chain))
    if entry.kind.is_server_tool:
        message = f"A model's provider runs {entry.kind.name} itself, so a seat cannot call it without a model."
        yield Problem(setting.place, message, "Give this seat 'instructions' in place of 'tool'.")
    elif reason := policy.denial(entry, [setting.value, entry.name], changes_world=entry.writes is True):
        yield Problem(setting.place, f"This seat may not use '{setting.value}', because of {reason}.")


def missing_tool(seat: Setting, offered: Collection[str], denied: Collection[str]) -> Problem:
    setting = seat.entries["tool"]
    if setting.value in denied:
        return Problem(
            setting.place, f"This seat may not use '{setting.value}', because of 'security' or 'permissions'."
        )
    if offered and setting.value in seat.entries_at("tools"):
        return Problem(
            setting.place, f"'{setting.value}' is a set of tools, and a seat calls one.", tools_hint(offered)
        )
    return no_such_tool(setting, offered, if_none="Describe it under 'tools'.")


def argument_problems(seat: Setting, entry: Declaration, schema: Json) -> Iterator[Problem]:
    tool, given = seat.entries["tool"], seat.entries_at("args")
    fields = {name: one for name, one in schema.get("properties", {}).items() if not entry.is_fixed(name)}
    # A schema that lists nothing, or that says so, takes whatever it is sent.
    is_open = schema.get("additionalProperties", not fields and entry.kind.is_live) or "patternProperties" in schema
    meant = set()
    for name, item in given.items():
        if entry.is_fixed(name):
            yield Problem(item.key_place, f"'{name}' is fixed in the tool '{entry.name}', so a seat cannot give it.")
        elif name in fields:
            yield from _wrong_value(item, name, {"$defs": schema.get("$defs", {})}, fields[name])
        elif not is_open:
            meant.update(close := nearest(name, fields.keys() - given.keys()))
            has = shorten(f"It has {listing(fields)}.", 400) if fields else "It has no parameters."
            fix = Fix.replacing(item.key_place, close[0], certain=False) if close else None
            message = f"'{tool.value}' has no parameter called '{name}'."
            yield Problem(item.key_place, message, f"Did you mean '{close[0]}'?" if close else has, fix)
    missing = [name for name in schema.get("required", ()) if name in fields.keys() - {*given, *meant}]
    if missing and not (seat.has_errors or seat.nearest("args").has_errors):
        example = ", ".join(f"{name}: ..." for name in missing)
        message = f"'{tool.value}' needs {listing(map(repr, missing))}, which this seat does not give."
        yield Problem((seat.get("args") or tool).key_place, message, f"Add it to the seat:  args: {{{example}}}")


def _wrong_value(item: Setting, name: str, definitions: Json, field: object) -> Iterator[Problem]:
    """Checks a value that has no placeholder in it."""
    if not isinstance(field, dict) or any(one.unresolved for one in item.walk()):
        return
    template, schema = ValueTemplate(item, name), definitions | {"type": "object", "properties": {name: field}}
    if any("{" in one.text for one, _ in template.templates) or isinstance(item.value, list | dict):
        return
    if errors := schema_errors(coerced({name: template.data({}, field)}, schema), schema):
        yield Problem(item.place, f"The tool does not take this value. {errors[0]}.")
