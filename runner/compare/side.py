"""Side: one of the two agents that are compared."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from runner.build.checker import Checked, check
from runner.compare.commit_files import CommitCopy, CommitFiles
from runner.definitions.files import Files
from runner.definitions.loader import Definition, read_definition
from runner.definitions.problems import DefinitionError
from runner.definitions.source import Place, short_path
from runner.plugin.overrides import Overrides
from runner.runtime.live_agent import LiveAgent
from runner.store.database import Database
from runner.store.location import open_store
from runner.store.sqlite import SqliteDatabase
from runner.testing.optional_variables import optional_variables
from runner.testing.suite import Case


class Side:
    def __init__(self, file: Path, model: str | None, copy: CommitCopy | None) -> None:
        """`file` is in the working tree, where it need not exist if `copy` has it."""
        self.file, self.model, self.copy = file, model, copy
        self.path = copy.path if copy else file
        # Old documents must not replace today's in the project's index.
        self._index_store = SqliteDatabase(None) if copy else None
        self._optional_variables: set[Place] = set()

    @property
    def name(self) -> str:
        return short_path(self.file) + (f"@{self.copy.name}" if self.copy else "")

    def _files(self) -> Files:
        files = CommitFiles(self.copy) if self.copy else Files()
        files.optional_variables = self._optional_variables
        return files

    def prepare_for(self, cases: Sequence[Case], variables: Mapping[str, Any]) -> None:
        """From now on it loads without the variables that these tests, or rows, have no use for."""
        # `check` reports whatever is wrong.
        with suppress(DefinitionError):
            agent = check(self.path, self._files(), Overrides(self.model, variables), to_run=False).root
            self._optional_variables = optional_variables(agent, cases)

    def problems_renamed(self) -> AbstractContextManager[None]:
        return self.copy.problems_renamed() if self.copy else nullcontext()

    def without_scratch(self, text: str) -> str:
        return self.copy.without_scratch(text) if self.copy else text

    def read(self, variables: Mapping[str, Any]) -> Definition:
        with self.problems_renamed():
            return read_definition(self.path, self._files(), to_run=False, variables=variables)

    def check(self, variables: Mapping[str, Any]) -> Checked:
        """Raises DefinitionError if it cannot run with these variables."""
        with self.problems_renamed():
            root, warnings = check(self.path, self._files(), Overrides(self.model, variables), to_run=True)
        return Checked(root, list(map(self.copy.renamed, warnings)) if self.copy else warnings)

    def build(self, overrides: Overrides) -> LiveAgent:
        with self.problems_renamed():
            return LiveAgent(self.path, replace(overrides, index_store=self._index_store), self._files())

    def project_store(self, definition: Definition) -> Database:
        return open_store(self._files().env_folder(definition.root), definition.env)

    def todays_definition(self) -> Definition | None:
        """For an older commit, the agent as it is now."""
        with suppress(DefinitionError):
            return read_definition(self.file, Files(), to_run=False, variables={}) if self.copy else None
        return None
