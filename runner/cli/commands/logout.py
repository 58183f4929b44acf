"""`agentrun logout`."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from runner.build.checker import check
from runner.build.sign_ins import named_sign_ins, sign_ins_of, unset_variables
from runner.cli.arguments import agent_path, var_option
from runner.cli.exits import say
from runner.definitions.environment import environment_of
from runner.definitions.files import Files, name_from
from runner.definitions.problems import DefinitionError
from runner.definitions.project import absolute, root_above
from runner.oauth.errors import SignInError
from runner.oauth.token_file import TokenFile, Tokens
from runner.plugin.overrides import Overrides
from runner.store.location import state_folder


@click.command()
@click.argument("file", required=False)
@click.argument("name", required=False)
@var_option
def command(file: str | None, name: str | None, variables: dict[str, Any]) -> None:
    """Remove the stored tokens of an agent's sign-ins, or only those of its tool or channel NAME.

    Without FILE, remove all that this project has.
    """
    files = _of_agent(agent_path(file), name, variables) if file else _all_in(root_above(absolute(".")))
    stored = [one for one in dict.fromkeys(files) if one.path.exists()]
    services = [_tokens_in(one).service or "a service" for one in stored]
    for one in stored:
        one.remove()
    print("\n".join(f"Signed out of {service}." for service in dict.fromkeys(services)) or "No sign-in was stored.")


def _of_agent(path: Path, name: str | None, variables: dict[str, Any]) -> list[TokenFile]:
    """Those that it uses now and, without a `name`, those that it got before an edit."""
    root = root_above(path.parent)
    files = [one for one in _all_in(root) if not name and _tokens_in(one).agent == name_from(root, path)]
    try:
        found = list(sign_ins_of(check(path, Files(), Overrides(variables=variables), to_run=False).root))
    except DefinitionError:
        say("The file does not load, so nothing was removed. To remove all of the project's, run  agentrun logout\n")
        raise
    if name:
        found = named_sign_ins(found, name)
    # Without its variables, there is no telling whether it uses a sign-in that another file got.
    if not files and (unset := unset_variables(found)):
        raise DefinitionError(unset)
    return files + [one.sign_in.file for one in found if one.sign_in]


def _all_in(root: Path) -> list[TokenFile]:
    return TokenFile.all_in(state_folder(root, environment_of(root).values))


def _tokens_in(file: TokenFile) -> Tokens:
    """One that cannot be read can still be removed."""
    with suppress(SignInError):
        return file.read()
    return Tokens()
