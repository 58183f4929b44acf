"""Checks of `fixed`."""

from collections.abc import Iterator, Mapping, Sequence

from runner.core.messages import Json
from runner.core.principal import USER_VARIABLES
from runner.core.text import listing, nearest, shorten
from runner.definitions.problems import Problem, warning
from runner.formats.schema_fields import field_paths, key_of
from runner.plugin.tool_declaration import Declaration
from runner.tools.factory import module_of
from runner.tools.kinds import AGENT
from runner.tools.placeholders import names_in, placeholder_problems, variable_names


def schemas_of(tool: Declaration) -> Mapping[str, Json]:
    """The parameters of each of its tools, by name. Empty where they are known only once it is built."""
    if tool.kind is AGENT:
        return {tool.name: {"properties": {"task": {}}}}
    if not tool.kind.module:
        return {}
    module = module_of(tool.kind)
    if hasattr(module, "schemas"):
        return module.schemas(tool)
    if tool.kind.is_builtin:
        return {one.spec.name: one.spec.parameters for one in module.build(tool)}
    return {tool.name: tool.parameters} if tool.kind.is_described_in_file else {}


def fixed_problems(tool: Declaration) -> Iterator[Problem]:
    written = tool.written.entries["fixed"]
    if tool.kind.is_server_tool:
        yield Problem(written.key_place, f"The provider runs {tool.kind.name} itself, so 'fixed' cannot apply.")
        return
    hint = "A fixed value can use user_id, user_email and the names under 'vars', but not what the model gives."
    yield from placeholder_problems(written, variable_names(tool), "variable", hint)
    first: dict[str, str] = {}
    for name, item in written.entries.items():
        if first.setdefault(key_of(name), name) != name:
            yield Problem(item.key_place, f"'{first[key_of(name)]}' and '{name}' count as one name.", "Keep one.")
        if item.value is None and not item.unresolved:
            yield Problem(item.key_place, f"'{name}' has no value.", f'For example:  {name}: "{{{{ user_email }}}}"')
        elif isinstance(item.value, str) and (bare := item.value.strip("{} ")) in USER_VARIABLES and not names_in(item):
            hint = f'Write it like this:  {name}: "{{{{ {bare} }}}}"'
            yield Problem(item.place, f"Without double braces, {bare} is plain text.", hint)
    if schemas := schemas_of(tool):
        problems = list(unknown_names(tool, list(schemas.values())))
        yield from problems or _left_open(tool, schemas)


def unknown_names(tool: Declaration, schemas: Sequence[Json]) -> Iterator[Problem]:
    known = list(dict.fromkeys(path[-1] for schema in schemas for path in field_paths(schema)))
    for name, item in tool.written.entries_at("fixed").items():
        if key_of(name) not in map(key_of, known):
            close = nearest(name, known)
            has = shorten(f"It has {listing(known)}.", 400) if known else "It has no parameters."
            message = f"'{tool.name}' has no parameter called '{name}', so nothing would be fixed."
            yield Problem(item.key_place, message, f"Did you mean '{close[0]}'?" if close else has)


def _left_open(tool: Declaration, schemas: Mapping[str, Json]) -> Iterator[Problem]:
    """Warns of those among an API's operations that take none of the fixed values."""
    fixed = set(map(key_of, tool.fixed))
    free = [name for name, one in schemas.items() if not fixed & {key_of(path[-1]) for path in field_paths(one)}]
    if fixed and free:
        message = shorten(f"Nothing is fixed for {listing(free)}, where there is no {listing(tool.fixed, 'or')}.", 400)
        hint = "List the others under 'allow'. If the model should have these too, give them an entry of their own."
        yield warning(tool.written.entries["fixed"].key_place, message, hint)
