"""Compares two versions of a project, agent by agent."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from runner.build.project_files import files_to_check
from runner.definitions.environment import environment_of
from runner.definitions.files import name_from
from runner.diff import prompts
from runner.diff.data_flow import data_flows
from runner.diff.documents import file_changes, site_changes
from runner.diff.models import model_changes
from runner.diff.report import AgentReport, Report
from runner.diff.revision import Revision
from runner.diff.safeguards import safeguard_changes
from runner.diff.sentences import list_change
from runner.diff.settings import differences, setting_change
from runner.diff.sign_ins import sign_in_changes
from runner.diff.skills import skill_changes
from runner.diff.snapshot import FileSnapshot, load
from runner.diff.tools import tool_changes
from runner.plugin.changes import Change, Key, quote
from runner.plugin.setting_values import concealed_lines, defaults
from runner.plugin.snapshot import AgentSnapshot

_MAX_ERRORS = 3
_ALIKE = 0.6


def compare(root: Path, name: str) -> Report:
    """The project as it is on disk, against the commit `name`. Raises CannotCompare."""
    with tempfile.TemporaryDirectory(prefix="agentrun-diff-") as scratch:
        revision = Revision(root, name, Path(scratch))
        revision.fetch(revision.root / "agents")
        folder = "agents" if any((side / "agents").is_dir() for side in (root, revision.root)) else ""
        old = {
            file: load(revision.root / file, revision.root, revision.fetch) for file in _agents(revision.root, folder)
        }
        new = {file: load(root / file, root) for file in _agents(root, folder)}
        snapshots = [
            one for side in (old, new) for agent in side.values() if agent.snapshot for one in agent.snapshot.walk()
        ]
        _leave_out_unversioned(snapshots, revision)
        reports = list(_reports(old, new))
    secrets = secrets_in(root, [*old.values(), *new.values()])
    return Report(name, revision.commit, sorted(reports, key=lambda one: (not one.powers, one.file)), secrets)


def secrets_in(root: Path, sides: Iterable[FileSnapshot]) -> set[str]:
    """This machine's secrets are read only to hide one that was pasted into a file."""
    agents = [one for side in sides if side.snapshot for one in side.snapshot.walk()]
    written = {secret for one in agents for secret in one.definition.secrets if "${" not in secret}
    return environment_of(root).secrets | written


def _agents(root: Path, folder: str) -> list[str]:
    paths = files_to_check(root) if (root / folder).is_dir() else []
    return [name_from(root, path) for path in paths if path.suffix.lower() != ".md"]


def _leave_out_unversioned(snapshots: list[AgentSnapshot], revision: Revision) -> None:
    """Drops the documents that git ignores, which would look new every time."""
    todays = [one for one in snapshots if one.definition.path.is_relative_to(revision.top)]
    unversioned = revision.untracked({tracked.path for one in todays for tracked in one.tracked.values()})
    names = {name for one in todays for name, tracked in one.tracked.items() if tracked.path in unversioned}
    for one in snapshots:
        one.tracked = {
            name: tracked
            for name, tracked in one.tracked.items()
            if name not in names and tracked.path not in unversioned
        }


def _reports(old: dict[str, FileSnapshot], new: dict[str, FileSnapshot]) -> Iterator[AgentReport]:
    gone = {file: version for file, version in old.items() if file not in new}
    for file, now in new.items():
        if file in old:
            changes = changes_between(old[file], now, file)
            if changes or old[file].texts != now.texts:
                yield AgentReport(file, "changed" if changes else "sameBehaviour", changes)
            continue
        lines = now.texts.get(file, "").splitlines()
        likeness = {
            name: SequenceMatcher(None, one.texts.get(name, "").splitlines(), lines).ratio()
            for name, one in gone.items()
        }
        if max(likeness.values(), default=0) >= _ALIKE:
            before = max(likeness, key=likeness.__getitem__)
            yield AgentReport(file, "renamed", changes_between(gone.pop(before), now, file), before)
        else:
            yield AgentReport(file, "added", changes_between(FileSnapshot(None, [], {}), now, file))
    yield from (AgentReport(file, "removed") for file in gone)


def changes_between(old: FileSnapshot, new: FileSnapshot, file: str) -> list[Change]:
    edited = [name for name in new.texts | old.texts if old.texts.get(name) != new.texts.get(name)]
    changes = list(_Pair(old.snapshot, new.snapshot, edited).changes()) if new.snapshot else []
    if not changes and not edited and len(old.errors) == len(new.errors):
        return []
    if new.errors:
        # What loading could not make sense of is in no setting, so the lines themselves are shown.
        text = "It does not load, so this list may lack something. Read these lines of "
        for name in dict.fromkeys(name for name, _ in new.errors if name in edited):
            lines = (concealed_lines(side.texts.get(name, "")) for side in (old, new))
            changes.append(list_change("problem" if new.snapshot else "power", f"{text}{quote(name)}:", *lines))
    for side, text in ((new, "It does not load now"), (old, "The earlier version did not load")):
        for name, problem in side.errors[:_MAX_ERRORS]:
            place = quote(f"{name}:{problem.place.line}:{problem.place.column}")
            changes.append(Change("problem", f"{text}: {place} {quote(_without_folders(problem.message))}"))
    if old.errors and not old.snapshot and new.snapshot:
        changes.append(Change("problem", "The earlier version cannot be read, so everything is listed as new."))
    return [change._replace(files=() if change.files == (file,) else change.files) for change in changes]


def _without_folders(message: str) -> str:
    """Shortens paths in the scratch copy to file names."""
    return " ".join(Path(word).name if "agentrun-diff-" in word else word for word in message.split(" "))


class _Pair:
    """Two versions of one agent."""

    def __init__(
        self, old: AgentSnapshot | None, new: AgentSnapshot, edited: Sequence[str], above: "_Pair | None" = None
    ) -> None:
        self.old, self.new, self.edited, self.above = old, new, edited, above
        self.differences = list(differences(old.settings if old else defaults(), new.settings))
        # What a new seat takes from its agency is nothing new.
        self.baseline: AgentSnapshot | None = old or (above.baseline if above and new.definition.seat else None)

    def changes(self) -> Iterator[Change]:
        own = [change._replace(files=self._files(change)) for change in self._own_changes()]
        yield from own
        said = {change[:2] + change[4:7] for change in own}
        for role, snapshot in self.new.below.items():
            before = self.old.below.get(role) if self.old else None
            for change in _Pair(before, snapshot, self.edited, self).changes():
                # A seat repeats what it inherits.
                if role[0] != "seat" or change.kind in ("prompt", "trait") or change[:2] + change[4:7] not in said:
                    yield change._replace(within=(role, *change.within))

    def _own_changes(self) -> Iterator[Change]:
        old, new = self.old, self.new
        had = data_flows(self.baseline) if self.baseline else {}
        special = [
            *tool_changes(self.baseline, new),
            *sign_in_changes(self.baseline, new),
            *(change for identity, change in data_flows(new).items() if identity not in had),
            *safeguard_changes(old, new),
            *file_changes(old.tracked if old else {}, new.tracked),
            *site_changes(old, new),
            *model_changes(self.baseline, new),
            *prompts.prompt_changes(old, new),
            *skill_changes(old, new),
            *self._roster_changes(),
        ]
        yield from special
        reported = {change.causes[0] for change in special if change.is_whole}
        for one in self.differences:
            is_prompt = any(one.key[: len(key)] == key for key in prompts.KEYS) and "${" not in str(one)
            if one.key not in reported and not is_prompt and one.key != ("instructions",):
                yield setting_change(one, old, new)

    def _roster_changes(self) -> Iterator[Change]:
        before, after = list(self.old.below if self.old else ()), list(self.new.below)
        for verb, these, those in (("New", after, before), ("Removed", before, after)):
            for role, name in (one for one in these if one not in those):
                yield Change("team", f"{verb} {role}: {quote(name)}")
        first, second = (
            [name for role, name in these if role == "seat" and (role, name) in those]
            for these, those in ((before, after), (after, before))
        )
        if first != second:
            yield Change(
                "team", f"The order of seats was {quote(', '.join(first))}, and is now {quote(', '.join(second))}."
            )
        pools = [list(one.settings.get("modelPool", ())) for one in (self.old or self.new, self.new)]
        if pools[0] != pools[1] and set(pools[0]) == set(pools[1]):
            yield Change("team", f"The order of the pool's models is now {quote(', '.join(pools[1]))}.")

    def _files(self, change: Change) -> tuple[str, ...]:
        """Of the files that it may come from, the first that was edited."""
        candidates = [*self._files_of(change.causes), *change.files]
        return tuple(name for name in candidates if name in self.edited)[:1]

    def _files_of(self, causes: Sequence[Key]) -> Iterator[str]:
        for cause in causes:
            for key in (one.key for one in self.differences if one.key[: len(cause)] == cause[: len(one.key)]):
                sides = [one for one in (self.new, self.old) if one]
                # The side that spells it out knows the file; the other has only what is around it.
                sides.sort(key=lambda one: -len(one.definition.written.descend(key)))
                yield from (one.file_of(key) for one in sides)
        if self.above:
            yield from self.above._files_of([cause for cause in causes if cause[0] != "personality"])
