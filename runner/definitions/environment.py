"""Reads the .env file, and expands `${NAME}` in YAML text."""

import io
import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote

from runner.core.network_variables import CERTIFICATE_VARIABLES, IN_ENV_FILE, PROXY_VARIABLES
from runner.core.patterns import lazy_pattern
from runner.core.secrets import credentials_in, is_secret_name, secrets_within
from runner.core.text import nearest, shorten
from runner.definitions.files import Files
from runner.definitions.problems import DefinitionError, Fix, Problem, warning
from runner.definitions.setting import Setting
from runner.definitions.source import Place, short_path
from runner.definitions.yaml.nodes import Scalar

_REFERENCE = lazy_pattern(r"\$\$\{|\$\{(?:([A-Za-z_]\w*)(?::-([^}\n]{0,2000}))?\}|(?!\{)[^}\n]{0,60}\}?)", re.ASCII)
_MAX_REPORTED = 50


class Environment:
    """The process's variables over those of the project's .env. The process's own are never changed."""

    def __init__(self, root: Path, files: Files, problems: list[Problem], *, must_be_set: bool) -> None:
        root = files.env_folder(root)
        self._file, self._problems, self._must_be_set = root / ".env", problems, must_be_set
        self._optional, self._unset_count = files.optional_variables, 0
        # Where each variable stands in .env, without the line's text.
        self.places: dict[str, Place] = {}
        self.values = _with_process(self._read_file(files), root) if files.variables is None else files.variables
        self.secrets = {value for name, value in self.values.items() if value and is_secret_name(name)}
        for name, value in self.values.items():
            self.secrets.update([value] if _may_be_password(name, value) else ())
            self.secrets.update(secrets_within(value) if "://" in value else ())
            if name.upper() in PROXY_VARIABLES and (credentials := credentials_in(value)):
                user, password = credentials
                self.secrets.update(secrets_within(f"://{user}:{quote(unquote(password), safe='')}@"))
            if name.startswith("OTEL_") and name.endswith("_HEADERS"):
                self.secrets.update(unquote(pair.partition("=")[2]).strip().split(" ")[-1] for pair in value.split(","))

    def _read_file(self, files: Files) -> dict[str, str]:
        if files.kind(self._file) != "file":
            for stray in (".env.txt", "env", "env.txt", "agents/.env"):
                if files.kind(path := self._file.parent / stray) == "file":
                    hint = f"Keys and other variables are read only from {self._file}, so rename or move it."
                    self._problems.append(warning(Place.of_file(path), "This file is not read.", hint))
            return {}
        from dotenv.parser import parse_stream

        try:
            source = files.read(self._file, part_of_definition=False)
        except DefinitionError as error:
            self._problems += [_without_text(problem) for problem in error.problems]
            return {}
        values = {}
        for binding in parse_stream(io.StringIO(source.text)):
            written = binding.original.string
            line = binding.original.line + written[: len(written) - len(written.lstrip())].count("\n")
            place = Place.of_file(self._file, line)
            if binding.key and binding.value is not None:
                values[binding.key], self.places[binding.key] = binding.value, place
                if binding.value.startswith(tuple("“”‘’")):
                    message = f"The curly quotes around {binding.key} become part of its value."
                    self._problems.append(warning(place, message, "Remove them."))
            elif binding.error or binding.key:
                self._problems.append(warning(place, "This line is skipped.", "Write it as  NAME=value"))
        return values

    def expand(self, node: Scalar, *, for_model: bool, escape: Callable[[str], str] = str) -> tuple[str, list[Problem]]:
        """The text with its references filled in, and a problem for each that could not be."""
        unfilled: dict[str, Problem] = {}
        malformed: set[str] = set()

        def fill(match: re.Match[str]) -> str:
            name, default = match[1], match[2]
            if for_model and name and _may_be_password(name, self.values.get(name, "")):
                self.secrets.discard(self.values[name])
            if match[0] == "$${":
                return "${"
            if not name:
                malformed.add(match[0])
            elif for_model and is_secret_name(name):
                if name not in unfilled and len(unfilled) < _MAX_REPORTED:
                    unfilled[name] = _secret_for_model(name, node.find(match[0]))
            elif default is not None:
                return escape(self.values.get(name) or default)
            elif name in self.values:
                return escape(self.values[name])
            elif name not in unfilled and len(unfilled) < _MAX_REPORTED:
                unfilled[name] = self._unset(name, node.find(match[0]))
            return match[0]

        text = _REFERENCE.sub(fill, node.text)
        for written in sorted(malformed)[:_MAX_REPORTED]:
            message = f"'{shorten(written, 40)}' looks like a variable but is not one, so it stays as it is."
            hint = "A variable is written ${NAME} or ${NAME:-default}. For a plain ${, write $${."
            self._problems.append(warning(node.find(written), message, hint))
        return text, list(unfilled.values())

    def _unset(self, name: str, place: Place) -> Problem:
        hint = f"Add the line  {name}=...  to {short_path(self._file)}, or give a default:  ${{{name}:-some value}}"
        self._unset_count += 1
        close = nearest(name, self.values, cutoff=0.85) if self._unset_count < _MAX_REPORTED else []
        fix = Fix.replacing(place, f"${{{close[0]}}}", certain=False) if close and name in place.text else None
        problem = Problem(place, f"The variable {name} is not set.", hint, fix, variable=name)
        return problem if self._must_be_set and place not in self._optional else replace(problem, severity="warning")


def environment_of(root: Path) -> Environment:
    """The project's variables as they are now, whether or not any agent loads."""
    return Environment(root, Files(), [], must_be_set=False)


def _may_be_password(name: str, value: str) -> bool:
    """Such a variable is a secret unless a file gives it to the model, as it may with DAY_PASS."""
    return name.upper().endswith(("_PASS", "_PWD", "_PW", "_PASSPHRASE", "_PAT")) and bool(value)


def is_overridden(name: str) -> bool:
    """Whether the process's own value replaces that in .env. A proxy's counts in either case; certificates add up."""
    spellings = {name.upper(), name.lower()} if name.upper() in PROXY_VARIABLES else {name}
    return name not in CERTIFICATE_VARIABLES and any(spelling in os.environ for spelling in spellings)


def _with_process(from_file: dict[str, str], root: Path) -> dict[str, str]:
    values = {name: value for name, value in from_file.items() if not is_overridden(name)}
    for name in [name for name in values if name.upper() in (*PROXY_VARIABLES, *CERTIFICATE_VARIABLES)]:
        # Windows ignores the case of a variable, so people who are used to it do too.
        values.setdefault(name.upper(), values[name])
    for name in filter(values.get, CERTIFICATE_VARIABLES):
        # In .env, a path is relative to that file like any other.
        values[name + IN_ENV_FILE * (name in os.environ)] = os.path.join(root, os.path.expanduser(values[name]))
    return values | dict(os.environ)


def _secret_for_model(name: str, place: Place) -> Problem:
    message = f"{name} looks like a secret, and this text is sent to the model, which could repeat it."
    return Problem(place, message, "Take it out. If it is no secret, give it a name that does not end like one.")


def variable_in(setting: Setting | None) -> str | None:
    """The first variable that a setting names."""
    match = _REFERENCE.search(setting.node.text) if setting and isinstance(setting.node, Scalar) else None
    return match[1] if match else None


def _without_text(problem: Problem) -> Problem:
    """Any line of .env may hold a secret, so none is shown."""
    place = problem.place
    return replace(problem, place=replace(place, source=replace(place.source, text="")))
