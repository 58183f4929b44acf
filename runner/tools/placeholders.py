"""`{{ name }}` in a tool's settings. It is not a template language, so that an argument can only ever be a value."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from runner.core.messages import Json
from runner.core.patterns import lazy_pattern
from runner.core.principal import USER_VARIABLES
from runner.core.secrets import is_secret_name
from runner.core.text import listing, nearest, shorten
from runner.definitions.problems import Fix, Problem, warning
from runner.definitions.setting import Setting
from runner.definitions.source import Place
from runner.definitions.yaml.nodes import Scalar
from runner.engine.run import Run
from runner.engine.tool import ToolError
from runner.plugin.tool_declaration import Declaration

PLACEHOLDER = lazy_pattern(r"\{\{\s*([^\W\d][\w-]*)\s*\}\}")
_IN_BRACES = lazy_pattern(r"\{\{.{0,200}?\}\}|\{%.{0,200}?%\}|\{\{", re.DOTALL)
_MAYBE_VARIABLE = lazy_pattern(r"\{\{\s*(\$?env\.|secrets\.)?([A-Za-z_][\w-]*)\s*\}\}", re.ASCII)


def names_in(written: Setting) -> set[str]:
    return {name for item in written.walk() if isinstance(item.value, str) for name in PLACEHOLDER.findall(item.value)}


def place_of(item: Setting, fragment: str) -> Place:
    return item.node.find(fragment) if isinstance(item.node, Scalar) else item.place


def check_placeholders(tool: Declaration, written: Setting) -> list[Problem]:
    parameters = tool.parameters.get("properties", {})
    known = list(dict.fromkeys([*parameters, *variable_names(tool)]))
    hint = f"Add it under 'parameters', or use {listing(known, 'or')}."
    problems = placeholder_problems(written, known, "parameter or variable", hint)
    if "user" in parameters and "user" in names_in(written):
        message = "{{ user }} is the person who is asking, so a parameter cannot also be called 'user'."
        hint = "Remove the parameter. If the model should choose, give it another name, such as customer."
        problems.append(Problem(tool.parameter_place("user"), message, hint))
    return problems


def variable_names(tool: Declaration) -> list[str]:
    return list(dict.fromkeys(["user", *_variables(tool), *USER_VARIABLES]))


def user_variables_in(tool: Declaration) -> set[str]:
    """Those of USER_VARIABLES that its request, command or query uses. A parameter of the same name is not one."""
    filled = (one for name, one in tool.written.entries.items() if name in ("http", "openapi", "command", "env"))
    used = {name for one in filled for name in names_in(one) if name in USER_VARIABLES} if tool.settings else set()
    if tool.settings and (query := tool.written.get("sql", "query")):
        used |= set(re.findall(r"(?<![:\w]):(\w+)", str(query.value))) & {*USER_VARIABLES}
    return used and used - tool.parameters.get("properties", {}).keys()


def placeholder_problems(written: Setting, known: list[str], what: str, advice: str) -> list[Problem]:
    problems = []
    for item in written.walk():
        if item is not written and item.key and "{{" in item.key.text:
            hint = "Write the name out, and put the placeholder after the colon."
            problems.append(Problem(item.key_place, "A placeholder can stand for a value, but not for a name.", hint))
        if isinstance(item.value, str) and not item.unresolved:
            found = (_problem_with(braces, item, known, what, advice) for braces in _IN_BRACES.findall(item.value))
            problems += filter(None, found)
    return problems


def unused_parameters(tool: Declaration, used: Collection[str]) -> list[Problem]:
    return [
        Problem(
            tool.parameter_place(name),
            f"Nothing in '{tool.name}' uses '{name}', so its fixed value would not be sent.",
            f"Write {{{{ {name} }}}} where it belongs, or correct the name.",
        )
        if tool.is_fixed(name)
        else warning(
            tool.parameter_place(name),
            f"Nothing uses the parameter '{name}', so what the model gives for it goes nowhere.",
            f"Write {{{{ {name} }}}} where it belongs, or remove it.",
        )
        for name in tool.parameters.get("properties", {})
        if name not in used
    ]


def values_for(tool: Declaration, run: Run, args: Json) -> dict[str, Any]:
    """The value of each placeholder. The model fills only parameters; one that it left out has no entry."""
    parameters = tool.parameters.get("properties", {})
    if not run.user and "user" in names_in(tool.written):
        # A service that is asked for nobody's orders may well answer with everybody's.
        raise ToolError("This tool needs to know who is asking, and the run was started without a user (--user).")
    known = {**run.user_variables, **tool.definition.options.get("vars", {})}
    known |= {name: value for name, value in tool.definition.variables.items() if name not in USER_VARIABLES}
    variables = {name: value for name, value in (known | dict(run.variables)).items() if name not in parameters}
    return variables | {name: args[name] for name in parameters if name in args} | {"user": run.user}


def without_empty(tool: Declaration, args: Json) -> Json:
    """A model often fills in an optional parameter with null or "", where it means to leave it out."""
    required = tool.parameters.get("required", ())
    return {name: one for name, one in args.items() if one not in (None, "") or name in required or tool.is_fixed(name)}


def as_text(value: Any) -> str:
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return "" if value is None else str(value)


def fill(text: str, values: Mapping[str, Any], escape: Callable[[str], str] = str) -> str:
    """Replaces placeholders in one pass, so that braces within a value stay. One with no value becomes empty."""
    return PLACEHOLDER.sub(lambda match: escape(as_text(values.get(match[1]))), text)


def is_absent(value: Any, values: Mapping[str, Any]) -> bool:
    """Whether it is a lone placeholder for an optional argument that was left out."""
    lone = PLACEHOLDER.fullmatch(value) if isinstance(value, str) else None
    return lone is not None and lone[1] not in values


def fill_json(value: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(value, dict):
        return {key: fill_json(item, values) for key, item in value.items() if not is_absent(item, values)}
    if isinstance(value, list):
        return [_filled_item(item, values) for item in value if not is_absent(item, values)]
    if not isinstance(value, str):
        return value
    lone = PLACEHOLDER.fullmatch(value)
    return values.get(lone[1]) if lone else fill(value, values)


def _filled_item(item: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(item, list):
        # A list in a list is a row, whose later cells must stay in their columns.
        return ["" if is_absent(cell, values) else _filled_item(cell, values) for cell in item]
    return fill_json(item, values)


def _variables(tool: Declaration) -> dict[str, Any]:
    return tool.definition.options.get("vars", {}) | dict(tool.definition.variables)


def _problem_with(braces: str, item: Setting, known: list[str], what: str, advice: str) -> Problem | None:
    place, match = place_of(item, braces), PLACEHOLDER.fullmatch(braces)
    if match and match[1] in known:
        return None
    close = nearest(match[1], known) if match else []
    variable = _variable_meant(braces, item, has_close=bool(close))
    from_env = variable and f"For a key or another value from .env, write ${{{variable}}} in place of {braces}."
    if match is None:
        hint = from_env or "In a tool, braces hold one name and nothing else, like {{ order_id }}."
        return Problem(place, f"'{shorten(braces, 60)}' is not a placeholder that a tool can fill in.", hint)
    hint = from_env or (f"Did you mean '{close[0]}'?" if close else advice)
    is_fixable = close and not variable and place.text == braces
    fix = Fix.replacing(place, f"{{{{ {close[0]} }}}}", certain=False) if is_fixable else None
    return Problem(place, f"This tool has no {what} called '{match[1]}'.", hint, fix)


def _variable_meant(braces: str, item: Setting, *, has_close: bool) -> str:
    """The environment variable that the braces seem to stand for, or ""."""
    if not (found := _MAYBE_VARIABLE.fullmatch(braces)):
        return ""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", found[2]).upper()
    is_key = is_secret_name(name) or (item.key is not None and is_secret_name(item.key.text))
    return name if found[1] or (not has_close and (is_key or found[2].isupper())) or is_secret_name(found[2]) else ""
