"""Finds every `signIn` of an agent and those below it, for `login`, `logout` and `doctor`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from runner.core.errors import InputError
from runner.core.text import listing
from runner.definitions.problems import Problem
from runner.definitions.setting import Setting
from runner.frontend_settings.channel_kinds import CHANNEL_KINDS
from runner.plugin.node import Chain, Node
from runner.tools.factory import module_of
from runner.tools.kinds import declarations
from runner.tools.permissions import policy_of

if TYPE_CHECKING:
    from runner.oauth.sign_in import SignIn


class FoundSignIn(NamedTuple):
    # Of the tool or channel.
    name: str
    # None if a variable that it needs is not set, which `unset` then explains.
    sign_in: "SignIn | None"
    unset: list[Problem]
    # False for a tool that the safety settings rule out.
    is_used: bool = True


def sign_ins_of(root: Node) -> Iterator[FoundSignIn]:
    """Tools that share a sign-in each have an entry, with the same `sign_in.file`."""
    for chain in root.chains():
        yield from _of_tools(chain)
    definition = root.definition
    for name, written in definition.written.entries_at("channels").items():
        if _has_sign_in(written) and (find := CHANNEL_KINDS[name].sign_in):
            settings = dict(definition.options["channels"])[name]
            yield _found(name, written, partial(resolve_name(find), settings, definition))


def named_sign_ins(found: list[FoundSignIn], name: str) -> list[FoundSignIn]:
    if named := [one for one in found if one.name == name]:
        return named
    names = dict.fromkeys(one.name for one in found)
    hint = f"Choose {listing(names, 'or')}, or leave it out." if names else ""
    raise InputError(f"No tool or channel called '{name}' has 'signIn'.", hint)


def unset_variables(found: list[FoundSignIn]) -> list[Problem]:
    return [replace(problem, severity="error") for one in found for problem in one.unset]


def _of_tools(chain: Chain) -> Iterator[FoundSignIn]:
    for tool in declarations(chain[-1].definition):
        if (written := tool.written.get(tool.kind.name)) and _has_sign_in(written):
            names = None if tool.kind.is_toolset else [tool.name]
            found = _found(tool.name, written, partial(module_of(tool.kind).sign_in, tool))
            yield found._replace(is_used=not policy_of(chain).denial(tool, names, changes_world=False))


def _has_sign_in(written: Setting) -> bool:
    return "signIn" in written.entries and written.entries["signIn"].value is not False


def _found(name: str, written: Setting, make: "Callable[[], SignIn | None]") -> FoundSignIn:
    # A variable's name must not be sent in place of its value.
    unset = [problem for item in written.walk() for problem in item.unfilled]
    return FoundSignIn(name, None if unset else make(), unset)
