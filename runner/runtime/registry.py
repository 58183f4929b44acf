"""The agents under some files and folders, kept in step as files come, change and go."""

import asyncio
import logging
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from runner.build.project_files import files_to_check
from runner.core.messages import Message
from runner.definitions.files import Files
from runner.definitions.loader import Definition, read_definition
from runner.definitions.problems import DefinitionError, Problem
from runner.definitions.source import Place, short_path
from runner.models.attachments import message_with_contents
from runner.plugin.overrides import Overrides
from runner.runtime.live_agent import LiveAgent, Reload

logger = logging.getLogger(__name__)
_POLL_SECONDS = 1.0


class ServedAgent(LiveAgent):
    """An agent that the registry reloads in a thread, never in a turn, since building may start a program."""

    def refresh(self) -> None:
        return None

    def reload(self) -> Reload | None:
        reload = super().refresh()
        self.warm_up()
        return reload

    def warm_up(self) -> None:
        _ = self.compiled.identity, self.compiled.snapshot

    async def message(self, text: str, files: Sequence[tuple[str, bytes]]) -> Message:
        """A message with the files attached. Raises InputError for one that this agent cannot read."""
        attach = partial(message_with_contents, text, files, vision=self.compiled.model.info.vision)
        return await asyncio.to_thread(attach) if files else attach()


class AgentRegistry:
    def __init__(self, paths: Sequence[Path], overrides: Overrides, only_with: Sequence[str] = ()) -> None:
        """Agents that have none of the settings `only_with` are passed over."""
        self._paths, self.overrides, self._only_with = paths, overrides, only_with
        self._lock, self._reloading = threading.Lock(), asyncio.Lock()
        # By the stem of the file. It is replaced whole, so that a reader in another thread needs no lock.
        self.agents: dict[str, ServedAgent] = {}
        # Files that have never loaded, with what was looked at and what was wrong.
        self.broken: dict[Path, tuple[Files, DefinitionError]] = {}
        self._passed_over: dict[Path, Definition] = {}
        self._missed: set[str] = set()

    def files(self) -> list[Path]:
        found = (file for path in self._paths for file in files_to_check(path) if file.is_file())
        # A model wrote those under specialists, and nobody may have read them yet.
        wanted = (one for one in found if one in self._paths or "specialists" not in one.parts[-3:-1])
        return list(dict.fromkeys(file for file in wanted if file.suffix.lower() != ".md"))

    def scan(self) -> None:
        with self._lock:
            files = self.files()
            # Some editors take a file away for a moment as they save it.
            missed = {name for name, agent in self.agents.items() if agent.path not in files}
            gone, self._missed = missed & self._missed, missed
            for name in gone:
                message = f"{short_path(self.agents[name].path)} is gone, and is no longer served."
                logger.warning(message, extra={"agent": name})
            agents = {name: agent for name, agent in self.agents.items() if name not in gone}
            broken = {path: tried for path, tried in self.broken.items() if path in files and not tried[0].changed()}
            for path in files:
                known = agents.get(path.stem)
                if known and known.path == path:
                    self._reload(known)
                elif path not in broken and path.stem not in missed - gone:
                    self._load(path, agents, broken)
            self.agents, self.broken = agents, broken

    def _load(
        self, path: Path, agents: dict[str, ServedAgent], broken: dict[Path, tuple[Files, DefinitionError]]
    ) -> None:
        files = Files()
        try:
            self._passed_over.pop(path, None)
            definition = read_definition(path, files, to_run=False, variables={}) if self._only_with else None
            if definition and definition.options.keys().isdisjoint(self._only_with):
                self._passed_over[path] = definition
                broken[path] = files, DefinitionError([])
                return
            if other := agents.get(path.stem):
                files.kind(other.path)
                message = f"{short_path(other.path)} has the same name, and the name is how an agent is asked for."
                raise DefinitionError([Problem(Place.of_file(path), message, "Rename one of them.")])
            agent = agents[path.stem] = ServedAgent(path, self.overrides, files)
        except DefinitionError as error:
            broken[path] = files, error
            until = "that server answers. It is tried again by itself" if files.awaited else "that is put right"
            logger.error(f"{error}\n\n{short_path(path)} is not served until {until}.", extra={"agent": path.stem})
            return
        agent.warm_up()
        warnings = "".join(f"{problem}\n\n" for problem in agent.compiled.warnings)
        model = agent.compiled.model.choice.id
        message = f"{warnings}Serving {path.stem}{f' on {model}' if model else ''}."
        logger.log(logging.WARNING if warnings else logging.INFO, message, extra={"agent": path.stem})

    def _reload(self, agent: ServedAgent) -> None:
        if agent.path.exists() and (reload := agent.reload()):
            message = "\n\n".join([*map(str, reload.problems), f"{agent.path.stem}: {reload.message}"])
            logger.log(logging.WARNING if reload.problems else logging.INFO, message, extra={"agent": agent.path.stem})

    def definitions(self) -> list[Definition]:
        """Those of the agents that were passed over too."""
        passed_over = [one for path, one in self._passed_over.copy().items() if path in self.broken]
        return [*(agent.compiled.definition for agent in self.agents.values()), *passed_over]

    async def newest(self) -> dict[str, ServedAgent]:
        await asyncio.to_thread(self.scan)
        return {name: agent for name, agent in self.agents.items() if name not in self._missed}

    async def settle(self) -> None:
        """Catches up with files that were moved or deleted on purpose, which takes two looks."""
        await self.newest()
        await self.newest()

    async def get(self, name: str) -> ServedAgent | None:
        """The agent of that name, with any edit that was saved before this call."""
        agent = self.agents.get(name) or (await self.newest()).get(name)
        if agent and agent.files.changed():
            async with self._reloading:
                if agent.files.changed():
                    await asyncio.to_thread(self._reload, agent)
        return agent

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                await self.newest()
            except OSError:
                continue  # A file went while it was being read. The next look will tell.
