"""`fixed`: arguments that the file gives a tool, which the model neither sees nor can change."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from runner.core.messages import Json
from runner.core.principal import USER_VARIABLES
from runner.definitions.problems import DefinitionError
from runner.definitions.yaml.scalars import Amount, Switch
from runner.engine.run import Run
from runner.engine.tool import Tool, ToolError
from runner.formats.coercion import coerced
from runner.formats.json_schema import schema_errors
from runner.formats.schema_fields import NamedFields
from runner.plugin.tool_declaration import Declaration
from runner.tools.fixed_checks import unknown_names
from runner.tools.placeholders import PLACEHOLDER, as_text, fill, fill_json, names_in, user_variables_in
from runner.tools.request_parts import percent_encoded

_SIGN_IN = "Not run: this tool works only for a person who is signed in. Tell them that they must sign in first."
_NO_ADDRESS = (
    "Not run: this tool needs the person's email address from their sign-in, and there is none. "
    "Tell them that they must sign in on the website. An address that they type does not count."
)
# Hiding a shorter one would garble the rest of a message.
_SHORTEST_HIDDEN = 3


def with_fixed(tools: list[Tool], entry: Declaration) -> list[Tool]:
    """The tools of one entry, as the model is offered them. Raises DefinitionError for a name that none of them has."""
    schemas = [tool.spec.parameters for tool in tools]
    if entry.kind.is_toolset and not any(schema.get("properties") for schema in schemas):
        # A server that lists no parameters at all takes whatever it is sent.
        named: Json = {"properties": {name: {} for name in entry.fixed}, "additionalProperties": True}
        schemas = [schema | named if schema.get("additionalProperties", True) else schema for schema in schemas]
    if tools and (problems := list(unknown_names(entry, schemas))):
        raise DefinitionError(problems)
    fixed = [_Fixed(entry, schema, tool.sent_as) for tool, schema in zip(tools, schemas, strict=True)]
    return [
        replace(tool, spec=replace(tool.spec, parameters=one.fields.hidden()), fixed=one)
        for tool, one in zip(tools, fixed, strict=True)
    ]


class _Fixed:
    def __init__(self, entry: Declaration, schema: Json, sent_as: Mapping[str, str]) -> None:
        self._entry, self.parameters, self.fields = entry, schema, NamedFields(schema, entry.fixed, sent_as)
        self.names = [name for name in schema.get("properties", {}) if self.fields.name_of(name)]
        written = entry.written.entries_at("fixed")
        used = {name for fixed in self.fields.found for name in names_in(written[fixed])}
        self._needs = sorted(used | user_variables_in(entry))

    def without(self, args: Json) -> Json:
        return self.fields.without(args)

    def complete(self, run: Run, args: Json) -> Json:
        variables = self._variables(run)
        return self.fields.filled(args, lambda name, schema: self._value(name, schema, variables))

    def differ(self, args: Json, edited: Json) -> bool:
        before = list(self.fields.values_in(args))
        return any(pair not in before for pair in self.fields.values_in(edited))

    def hide(self, run: Run, text: str) -> str:
        values = [value for _, value in self.fields.values_in(self.complete(run, {}))]
        forms = {form for value in values for form in _forms(value) if len(form) >= _SHORTEST_HIDDEN}
        pattern = "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))
        return re.sub(rf"(?<![^\W_])(?:{pattern})(?![^\W_])", "[fixed]", text, flags=re.IGNORECASE) if forms else text

    def _variables(self, run: Run) -> dict[str, Any]:
        own = self._entry.definition.options.get("vars", {})
        variables = {**run.user_variables, **own, **run.variables, "user": run.user}
        # An id is text, also where --var or a batch has read it as a number.
        variables |= {name: str(variables[name]) for name in USER_VARIABLES if variables.get(name) is not None}
        # A service that is asked for nobody's orders may well answer with everybody's.
        for name in (name for name in self._needs if not as_text(variables.get(name)).strip()):
            if name not in (*USER_VARIABLES, "user"):
                raise ToolError("Not run: a variable that this tool needs has no value.")
            raise ToolError(_NO_ADDRESS if name == "user_email" and run.user_variables else _SIGN_IN)
        return variables

    def _value(self, name: str, schema: Any, variables: Mapping[str, Any]) -> Any:
        written, kind = self._entry.fixed.get(name), self._entry.kind
        if isinstance(written, str) and kind.access == "openWeb" and not PLACEHOLDER.fullmatch(written):
            return fill(written, variables, percent_encoded)
        if kind.access == "files" and name == "path":
            people = (as_text(variables[one]) for one in self._needs if one in (*USER_VARIABLES, "user"))
            if any(re.search(r"[/\\]|^\.+$", one) for one in people):
                raise ToolError("Not run: this person's id cannot be part of a file's name.")
        value, schema = fill_json(written, variables), schema if isinstance(schema, dict) else {}
        # 007 is a number to YAML, and a code to a table or to a parameter that takes text.
        is_code = kind.name == "table" or (kind.name == "sql" and re.match(r"0\d", str(value)))
        if isinstance(value, Amount | Switch) and (is_code or schema.get("type") == "string"):
            value = str(value)
        schema = {"$defs": self.parameters.get("$defs", {})} | schema
        value = coerced(json.loads(json.dumps(value, default=str)), schema)
        if schema_errors(value, schema):
            raise ToolError("Not run: a value that the agent's file fixes does not suit this tool. Do not try again.")
        return value


def _forms(value: Any) -> Iterator[str]:
    """How a value may be written in an error."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _forms(item)
    elif not isinstance(value, bool):
        text = as_text(value)
        yield from (text, percent_encoded(text), json.dumps(text)[1:-1], repr(text)[1:-1])
