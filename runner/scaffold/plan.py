"""Work out every file of a new agent, and refuse it before anything is written."""

import os
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from runner.core.errors import InputError
from runner.definitions.problems import ISSUED_KEY
from runner.definitions.project import absolute, root_above
from runner.definitions.source import short_path
from runner.definitions.yaml.pitfalls import PLACEHOLDER
from runner.scaffold import automation, editor_schemas, key_files
from runner.scaffold.names import file_id, one_line, yaml_value
from runner.scaffold.new_files import filled
from runner.scaffold.starters import Starter
from runner.scaffold.trial_load import problems_of

_LONGEST_ANSWER = 200
_FOLDER_IN_HOME = "my-agents"
_NO_MODEL = """\
# No model is named, so agentrun uses the provider whose key is in your .env file.
# With no key, it runs a small trial model on this computer.
"""


class ScaffoldError(InputError):
    """The agent or project cannot be made as asked."""


@dataclass(frozen=True)
class Plan:
    agent: Path
    # None of them exists yet.
    files: dict[Path, str]
    notices: list[str]
    # What is left for the person to do, once.
    steps: list[str]


def root_for(written: str | None) -> Path:
    """The project that the folder is in. A folder that does not exist yet becomes a project of its own."""
    folder = Path(os.path.realpath(absolute(written or ".")))
    if folder == Path(os.path.expanduser("~")).resolve():
        # An agent there would find neither its soul nor .env.
        if written:
            raise ScaffoldError(
                f"Your home folder cannot be a project. Name a new folder:  agentrun new {_FOLDER_IN_HOME}"
            )
        folder /= _FOLDER_IN_HOME
    check_folder(folder)
    root = root_above(folder)
    if folder.exists() or root == folder:
        return root
    if folder.relative_to(root).parts[0] in ("agents", "souls"):
        raise ScaffoldError(f"{written} is among a project's own files. To add an agent there, run:  agentrun new")
    return folder


def check_wording(name: str) -> None:
    _check_answer(name, "name")
    if not one_line(name):
        raise ScaffoldError("The agent needs a name, such as Aria.")
    if placeholder := PLACEHOLDER.search(one_line(name)):
        raise ScaffoldError(
            f"A name is used as it is written, so {placeholder[0]} would not be filled in. Write it out."
        )


def check_name(root: Path, name: str) -> None:
    check_wording(name)
    agent_id = file_id(name)
    # `soul: NAME` looks in all of these, so a new soul could hide an old one or be hidden by it.
    for folder, endings in (("agents", (".yaml", ".yml", "", ".test.yaml")), ("souls", ("", ".md"))):
        for entry in sorted(os.listdir(root / folder)) if os.path.isdir(root / folder) else ():
            # Some systems ignore letter case, and a project travels between systems.
            if unicodedata.normalize("NFC", entry.lower()) in [agent_id + ending for ending in endings]:
                raise ScaffoldError(f"{short_path(root / folder / entry)} is already there. Choose another name.")


def plan(root: Path, starter: Starter, name: str, model: str) -> Plan:
    """The files for a new agent. An empty `model` leaves the choice to each run. Raises ScaffoldError."""
    check_name(root, name)
    _check_answer(model, "model")
    agent_id = file_id(name)
    agent, test = f"agents/{agent_id}.yaml", f"agents/{agent_id}.test.yaml"
    values = {"__ID__": yaml_value(agent_id), "__NAME__": yaml_value(one_line(name))}
    values["__FILE__"] = yaml_value(f"{agent_id}.yaml")
    values["__DOCUMENTS__"] = yaml_value(f"../documents/{agent_id}/")
    values["__ORDERS__"] = yaml_value(f"{agent_id}-orders.csv")
    texts = {".env.example": key_files.env_example(), ".gitignore": key_files.GITIGNORE}
    for pattern, text in starter.files().items():
        path = pattern.replace("__ID__", agent_id)
        # The whole of its folder, since an agent would tell customers whatever is in its documents.
        own = Path(pattern[: pattern.find("__ID__/")], agent_id) if "__ID__/" in pattern else Path(path)
        if path != pattern and os.path.lexists(root / own):
            raise ScaffoldError(f"{short_path(root / own)} is already there. Choose another name.")
        texts[path] = filled(text, values)
    model = one_line(model).replace("${", "$${")
    if starter.uses_model:
        texts[agent] += "\n" + (f"model: {yaml_value(model)}\n" if model else _NO_MODEL)
    if problems := problems_of(texts, agent):
        raise ScaffoldError("\n".join(f"{problem.message} {problem.hint}".strip() for problem in problems))

    notices = [] if starter.uses_model or not model else ["This starter calls no model, so its file names none."]
    if theirs := editor_schemas.conflicting_files(root):
        notices.append(
            f"{short_path(theirs[0])} is not agentrun's and was left alone, so this agent has no editor help."
        )
    else:
        texts |= editor_schemas.current_schemas()
        texts[agent] = editor_schemas.SCHEMA_LINE + texts[agent]
        texts[test] = editor_schemas.TEST_SCHEMA_LINE + texts[test]
    if os.path.lexists(gitignore := root / ".gitignore") and not key_files.ignores_env(gitignore):
        notices.append(
            f"{short_path(gitignore)} does not cover .env, so your keys could end up in git. Add the line  .env"
        )
    steps = ["Record the replies that its test checks:  agentrun test --record"] if starter.uses_model else []
    for extra in automation.automation_files(root):
        texts[extra.path] = extra.text
        steps += extra.steps
    files = {root / path: text for path, text in sorted(texts.items()) if not os.path.lexists(root / path)}
    for file in files:
        check_folder(file.parent)
    return Plan(root / agent, files, notices, steps)


def _check_answer(text: str, what: str) -> None:
    if ISSUED_KEY.search(text):
        raise ScaffoldError(f"That looks like a secret key, not a {what}. A key belongs in the file .env.")
    if len(text) > _LONGEST_ANSWER:
        raise ScaffoldError(f"That {what} is longer than the limit of {_LONGEST_ANSWER} characters.")


def check_folder(folder: Path) -> None:
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise ScaffoldError(f"{short_path(existing)} is a file, and a folder of that name is needed.")
