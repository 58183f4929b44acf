"""`agentrun validate`."""

import os
from pathlib import Path
from typing import Any

import click

from runner.build.autofix import Change, fix_all
from runner.build.project_files import files_to_check, problems_in, skill_files_in
from runner.cli import exits
from runner.cli.arguments import missing, var_option
from runner.core.errors import EXIT_CODES
from runner.core.text import count
from runner.definitions.agent_file import is_test_file
from runner.definitions.problems import DefinitionError, Problem, errors_in, in_order, masked, notes_in, without_notes
from runner.definitions.project import absolute, root_above
from runner.definitions.source import short_path
from runner.scaffold.editor_schemas import outdated_schemas, refresh_schemas


@click.command()
@click.argument("paths", nargs=-1)
@click.option("--fix", is_flag=True, help="Correct what can mean only one thing, and show the changes.")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@var_option
@click.option("--json", "as_json", is_flag=True, help="Print the problems as one JSON object.")
def command(paths: tuple[str, ...], fix: bool, strict: bool, variables: dict[str, Any], as_json: bool) -> int:
    """Find every problem in agent files or folders. With no PATHS, check the whole project.

    It needs no key and no network.
    """
    files = []
    for written in paths or [short_path(root_above(absolute(".")))]:
        if not os.path.exists(absolute(written)):
            raise missing(written)
        found = files_to_check(absolute(written)) or skill_files_in(absolute(written))
        if not found:
            misnamed = next(absolute(written).glob("**/*.y*ml.txt"), None)
            hint = f" Take .txt off the name of {short_path(misnamed)}." if misnamed else ""
            raise click.UsageError(f"The folder {written} has no agent (.yaml) or soul (SOUL.md) in it.{hint}")
        files += found
    files = list(dict.fromkeys(files))

    def find_problems() -> list[Problem]:
        return in_order(problem for path in files for problem in _problems_in(path, variables))

    changes, problems = fix_all(find_problems) if fix else ([], find_problems())
    for root in dict.fromkeys(root_above(folder) for folder in {path.parent for path in files}):
        _keep_editor_help_current(root, fix)
    notes, problems = notes_in(problems), without_notes(problems)
    errors = len(errors_in(problems))
    failed = bool(problems if strict else errors)
    if as_json:
        report: dict[str, object] = {"status": "invalid" if failed else "valid", "files": len(files)}
        report["problems"] = [problem.to_json() for problem in problems]
        report |= {"notes": [note.to_json() for note in notes]} if notes else {}
        exits.print_json(report | ({"fixed": [_as_json(change) for change in changes]} if fix else {}))
    else:
        for change in map(_as_json, changes):
            print(f"Fixed {change['path']}:{change['line']}\n  - {change['before']}\n  + {change['after']}\n")
        for problem in (*problems, *notes):
            exits.say(f"{problem}\n")
        tally = f"{count(errors, 'error')}, {count(len(problems) - errors, 'warning')}" if problems else "no problems"
        print(f"Checked {count(len(files), 'file')}: {tally}.")
        if not fix and (sure := sum(bool(problem.fix and problem.fix.certain) for problem in problems)):
            exits.say(f"Add --fix to have {sure} of them corrected for you.")
    return EXIT_CODES["invalid"] if failed else 0


def _problems_in(path: Path, variables: dict[str, Any]) -> list[Problem]:
    if not is_test_file(path):
        return problems_in(path, variables, with_notes=True)
    from runner.testing.suite import read_suite

    try:
        return read_suite(path).warnings
    except DefinitionError as error:
        return error.problems


def _keep_editor_help_current(root: Path, fix: bool) -> None:
    if fix and refresh_schemas(root):
        exits.say(f"Brought the help for editors in {short_path(root / 'schemas')} up to date.")
    elif outdated_schemas(root):
        exits.say(f"The help for editors in {short_path(root / 'schemas')} is from another version. --fix updates it.")


def _as_json(change: Change) -> dict[str, object]:
    fix = change.fix
    return {"path": short_path(change.path), "line": fix.line, "before": masked(fix.before), "after": masked(fix.after)}
