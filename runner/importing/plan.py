"""Works out all that an import would write, and refuses it before anything is written."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from runner.core.messages import Json
from runner.core.text import shorten
from runner.definitions.problems import DefinitionError, Problem, errors_in
from runner.definitions.project import absolute
from runner.definitions.source import short_path
from runner.importing import git
from runner.importing.changes import Change, changes_since
from runner.importing.conversion import Conversion, LeftOut
from runner.importing.detection import identify
from runner.importing.formats import crewai
from runner.importing.records import FOLDER, ImportRecord, fingerprint, record_path, records_in
from runner.importing.rendering import agent_path, render
from runner.importing.secrets import without_secrets
from runner.importing.sources import SourceError, on_disk, within
from runner.importing.trial import problems_of_settings
from runner.scaffold import editor_schemas, key_files
from runner.scaffold.names import file_id, one_line
from runner.scaffold.new_files import create
from runner.scaffold.plan import ScaffoldError, check_folder, check_name
from runner.scaffold.trial_load import problems_of


@dataclass(frozen=True)
class ImportPlan:
    root: Path
    agent: str
    kind: str
    left_out: list[LeftOut]
    notes: list[str]
    # By their paths in the project. None of them exists yet.
    files: dict[str, bytes] = field(default_factory=dict)
    warnings: list[Problem] = field(default_factory=list)
    # These two are for a source in git.
    url: str = ""
    commit: str = ""
    # If it was imported before: from which commit, and what differs now. There are then no files to write.
    earlier_commit: str = ""
    changes: list[Change] = field(default_factory=list)

    def write(self) -> None:
        """Writes every file or none."""
        create({self.root / path: content for path, content in self.files.items()})

    def to_json(self) -> Json:
        data: Json = {
            "status": "changed" if self.changes else "unchanged" if self.earlier_commit else "imported",
            "kind": self.kind,
            "agent": short_path(self.root / self.agent),
            "files": [short_path(self.root / path) for path in self.files],
            "leftOut": [one._asdict() for one in self.left_out],
            "notes": self.notes,
            "problems": [problem.to_json() for problem in self.warnings],
        }
        if self.commit:
            data["source"] = {"url": self.url, "commit": self.commit}
        if self.earlier_commit:
            data |= {"earlierCommit": self.earlier_commit, "changes": [one._asdict() for one in self.changes]}
        return data


def plan_import(
    source: str, root: Path, *, name: str = "", model: str = "", path: str = "", ref: str = ""
) -> ImportPlan:
    """`source` is a file, a folder or a git address. Raises InputError or DefinitionError."""
    model = one_line(model)
    if model and (errors := errors_in(problems_of_settings({"model": model}))):
        raise SourceError(f"--model: {without_secrets(errors[0].message)}", without_secrets(errors[0].hint))
    if not os.path.lexists(local := absolute(source)) or not source:
        if address := git.address_in(source.strip(), ref, path):
            return _from_git(address, root, name, model)
        hint = "For a git address, put https:// in front." * bool(re.match(r"[\w-]+(\.[\w-]+)+/", source))
        raise SourceError(f"There is no file or folder {without_secrets(one_line(source))}.", hint)
    if git.is_bare_repository(local):
        return plan_import(local.as_uri(), root, name=name, model=model, path=path, ref=ref)
    if ref:
        raise SourceError("--ref is for a git address, and this is a file or folder.")
    entry, convert = identify(within(on_disk(local), path))
    return _new(convert(entry, model), root, name, model)


def _from_git(address: git.Address, root: Path, name: str, model: str) -> ImportPlan:
    copies = {key: one for key, one in records_in(root).items() if address.is_same_repository(one.url)}
    copies = {key: one for key, one in copies.items() if not name or key == file_id(name)}
    with git.fetched(address) as (top, commit):
        entry, convert = identify(within(top, address.path))
        entry_path = entry.path.relative_to(top.path).as_posix()
        # A soul or a crew is the same thing whether its folder or its file is named.
        is_part = entry.name.lower() == "soul.md" or (convert is crewai.convert and entry.kind == "file")
        path = (entry.parent if is_part else entry).path.relative_to(top.path).as_posix()
        agent_id, earlier = next(((key, one) for key, one in copies.items() if one.path == path), ("", None))
        model = earlier.model if earlier else model
        conversion = convert(entry, model)
    if earlier is None:
        record = ImportRecord(address.public_url, address.ref, path, commit, model, {})
        return _new(conversion, root, name, model, record)
    if not os.path.lexists(root / agent_path(agent_id)):
        message = f"This was imported before, and {short_path(root / agent_path(agent_id))} is gone."
        raise SourceError(message, f"To import it afresh, delete {short_path(root / record_path(agent_id))} too.")

    def original() -> dict[str, bytes]:
        try:
            with git.fetched(address._replace(ref=earlier.commit)) as (top, _):
                then, convert = identify(within(top, entry_path))
                return render(convert(then, model), agent_id, model)
        except (SourceError, DefinitionError):
            conversion.note("The earlier commit is no longer there, so your own edits show among the changes.")
            return {}

    now = render(conversion, agent_id, model)
    # A newer agentrun may make other files of the same commit, and that is no change in the source.
    changes = list(changes_since(earlier, root, now, original)) if commit != earlier.commit else []
    return ImportPlan(
        root,
        agent_path(agent_id),
        conversion.kind,
        list(conversion.left_out),
        list(conversion.notes),
        url=address.public_url,
        commit=commit,
        earlier_commit=earlier.commit,
        changes=changes,
    )


def _new(conversion: Conversion, root: Path, name: str, model: str, record: ImportRecord | None = None) -> ImportPlan:
    agent_id = file_id(name or shorten(without_secrets(conversion.name), 200))
    agent, files = agent_path(agent_id), render(conversion, agent_id, model)
    if record:
        fingerprints = {path: fingerprint(content) for path, content in files.items()}
        files[record_path(agent_id)] = record._replace(files=fingerprints).to_bytes()
    _check_free(root, agent_id, files)

    shared = {".env.example": key_files.env_example(), ".gitignore": key_files.GITIGNORE}
    if not editor_schemas.conflicting_files(root):
        shared |= editor_schemas.current_schemas()
        files[agent] = editor_schemas.SCHEMA_LINE.encode() + files[agent]
    if os.path.lexists(root / ".gitignore") and not key_files.ignores_env(root / ".gitignore"):
        conversion.note(".gitignore does not cover .env, so your keys could end up in git. Add the line .env")
    if not model and "model" not in conversion.agent:
        conversion.note("Where the file names no 'model', agentrun uses the provider whose key it finds.")
    problems = problems_of(files, agent)
    if errors := errors_in(problems):
        raise SourceError("\n\n".join(["The files made from this would not be valid:", *map(str, errors)]))
    files |= {path: text.encode() for path, text in shared.items() if not os.path.lexists(root / path)}
    url, commit = (record.url, record.commit) if record else ("", "")
    left_out, notes = list(conversion.left_out), list(conversion.notes)
    return ImportPlan(root, agent, conversion.kind, left_out, notes, files, problems, url, commit)


def _check_free(root: Path, agent_id: str, files: dict[str, bytes]) -> None:
    try:
        check_name(root, agent_id)
    except ScaffoldError as taken:
        raise SourceError(f"{str(taken).removesuffix('.')} with --name.") from None
    if os.path.lexists(skills := root / FOLDER / agent_id):
        raise SourceError(f"{short_path(skills)} is already there. Choose another name with --name.")
    seen: dict[str, str] = {}
    for path in files:
        check_folder((root / path).parent)
        if os.path.lexists(root / path):
            raise SourceError(f"{short_path(root / path)} is already there. Choose another name with --name.")
        if (other := seen.setdefault(path.lower(), path)) != path:
            raise SourceError(f"{other} and {path} would be one file on Windows and macOS.", "Rename one of them.")
