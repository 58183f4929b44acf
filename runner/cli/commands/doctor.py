"""`agentrun doctor`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from runner.cli import exits
from runner.cli.arguments import agent_path, var_option
from runner.core.errors import EXIT_CODES
from runner.core.text import count

if TYPE_CHECKING:
    from runner.doctor.checks import Finding

_MARKS = {"ok": "ok", "warning": "note", "failed": "FAILED", "skipped": "-"}
_TITLES = {
    "signIn": "Sign-in",
    "file": "File",
    "key": "Key",
    "model": "Model",
    "tool": "Tool",
    "channel": "Channel",
    "trigger": "Trigger",
    "address": "Address",
}
_MARK_WIDTH = 8


@click.command()
@click.argument("file", required=False)
@var_option
@click.option("--json", "as_json", is_flag=True, help="Print the checks as one JSON object.")
def command(file: str | None, variables: dict[str, Any], as_json: bool) -> int:
    """Try this computer, and each key, model, tool server and channel that an agent uses.

    Without FILE, it tries all of the project's agents. It changes nothing and prints no secret.
    Each model is asked for a word or two, which its provider may charge for.
    """
    from runner.build.project_files import definitions_directly_in, files_to_check
    from runner.definitions.project import absolute, root_above
    from runner.doctor.report import examine
    from runner.plugin.overrides import Overrides

    if file:
        paths = [agent_path(file)]
        root = root_above(paths[0].parent)
    else:
        root = root_above(absolute("."))
        # Outside a project, the folders below may be anyone's, and so may the commands in their files.
        found = files_to_check(root / "agents") if (root / "agents").is_dir() else definitions_directly_in(root)
        paths = [path for path in found if path.suffix.lower() != ".md"]
    if sys.stderr.isatty():
        exits.say("Trying each part. This can take up to a minute.")
    findings = examine(root, paths, Overrides(variables=variables))
    failures = sum(one.status == "failed" for one in findings)
    if as_json:
        checks = [
            {"kind": one.kind, "name": one.name, "status": one.status, "message": one.message} for one in findings
        ]
        exits.print_json({"status": "failed" if failures else "ok", "checks": checks})
    else:
        print(*map(_line, findings), sep="\n")
        passed = "All that was tried works." if paths else "This computer is ready, but no agent was tried."
        print(f"\n{count(failures, 'check')} failed." if failures else f"\n{passed}")
    return EXIT_CODES["failed"] if failures else 0


def _line(finding: "Finding") -> str:
    name = f"{_TITLES.get(finding.kind, '')} {finding.name}".strip()
    message = finding.message.replace("\n", "\n" + " " * _MARK_WIDTH)
    return f"{_MARKS[finding.status]:{_MARK_WIDTH}}{name}: {message}"
