"""An agent's files as they are in a commit, with today's .env."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from runner.core.errors import InputError
from runner.definitions.files import Files, Kind
from runner.definitions.problems import DefinitionError, Problem
from runner.definitions.project import root_above
from runner.definitions.source import Source, short_path
from runner.diff import snapshot
from runner.diff.revision import Revision
from runner.knowledge.settings import sources_of
from runner.knowledge.sources import files_in
from runner.plugin.snapshot import AgentSnapshot


class CommitCopy:
    """A scratch copy of the project that holds an agent, as it is in one commit."""

    def __init__(self, path: Path, name: str, scratch: Path) -> None:
        """Raises InputError if git has no such commit, or the commit has no such file."""
        root = root_above(next(folder for folder in path.parents if folder.is_dir()))
        self.name, self.revision = name, Revision(root, name, scratch)
        self.path = self.revision.root / path.relative_to(root)
        if not self.path.is_file():
            hint = f"To list the versions that have it:  git log --oneline -- {short_path(path)}"
            raise InputError(f"The version {name} has no file {short_path(path)}.", hint)
        # What git ignores has no earlier version, so today's stands in.
        self.borrowed: set[Path] = set()
        # Loading it leniently fetches all that it names, before any check looks for that.
        if top := snapshot.load(self.path, self.revision.root, self.fetch).snapshot:
            self._borrow_documents(top)

    def fetch(self, path: Path) -> None:
        self.revision.fetch(path)
        today = self.revision.original(path)
        if os.path.lexists(path) or not os.path.exists(today) or not self.revision.untracked([today]):
            return
        self._borrow(today, lambda copy: copy.symlink_to(today, today.is_dir()))

    def _borrow(self, today: Path, make: Callable[[Path], object]) -> None:
        copy = self.revision.copy_of(today)
        # Never through a link, which could lead into the working tree.
        if not os.path.lexists(copy) and os.path.realpath(copy.parent) == str(copy.parent):
            with suppress(OSError):
                copy.parent.mkdir(parents=True, exist_ok=True)
                make(copy)
                self.borrowed.add(today)

    def _borrow_documents(self, top: AgentSnapshot) -> None:
        """Copies the ignored files that are among tracked documents. A search would skip links to them."""
        for source in (one for agent in top.walk() for one in sources_of(agent.definition) if not one.is_url):
            location = self.revision.original(Path(source.location))
            if location != Path(source.location):
                for today in self.revision.untracked(files_in(source._replace(location=str(location)))):
                    self._borrow(today, partial(shutil.copyfile, today))

    def without_scratch(self, text: str) -> str:
        """Names the copy's files as the person would."""
        for folder, named in ((Path.cwd(), ""), (self.revision.top, f"{self.revision.top.as_posix()}/")):
            text = text.replace(f"{self.revision.copy_of(folder).as_posix()}/", named)
        return text

    @contextmanager
    def problems_renamed(self) -> Iterator[None]:
        try:
            yield
        except DefinitionError as error:
            raise DefinitionError([self.renamed(problem) for problem in error.problems]) from None

    def renamed(self, problem: Problem) -> Problem:
        """The problem at FILE@REV, and not in the scratch folder."""
        place = problem.place
        if (today := self.revision.original(place.source.path)) != place.source.path:
            place = replace(place, source=Source(Path(f"{today}@{self.name}"), place.source.text))
        message, hint = map(self.without_scratch, (problem.message, problem.hint))
        return replace(problem, place=place, message=message, hint=hint)


class CommitFiles(Files):
    def __init__(self, copy: CommitCopy) -> None:
        super().__init__()
        self._copy = copy

    def env_folder(self, root: Path) -> Path:
        return self._copy.revision.original(root)

    def kind(self, path: Path) -> Kind | None:
        self._copy.fetch(path)
        return super().kind(path)

    def changed(self) -> bool:
        return False
