"""The native libraries that run models on this computer.

They would be half of the install, so like the models they are fetched into the cache on first use, unless the extra
`local` has installed them. uv or pip fetches them, and so its settings choose the index.
"""

import hashlib
import importlib
import os
import shutil
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from runner.core.availability import is_left_out, this_system, why_missing
from runner.core.events import Emit, owner_notice
from runner.core.extras import how_to_install
from runner.core.records import record
from runner.formats.cache_folder import cache_root, is_trusted
from runner.models.local.errors import LocalModelError, cannot_save


class RuntimeMissing(Exception):
    """The message ends a sentence: "It needs a part that ..."."""


@record
class Runtime:
    # What a person sees being downloaded.
    label: str
    # The range of versions by package, as in pyproject.toml. The first has the fewest wheels.
    packages: Mapping[str, str]

    def is_present(self, env: Mapping[str, str]) -> bool:
        """Whether it can be imported. If it was fetched earlier, this puts it on the import path."""
        if self._can_be_imported():
            return True
        folder = self._folder(env)
        if str(folder) not in sys.path and os.path.isdir(folder) and is_trusted(folder.parent) and is_trusted(folder):
            sys.path.append(str(folder))
        importlib.invalidate_caches()
        return self._can_be_imported()

    def needs_download(self, env: Mapping[str, str]) -> bool:
        """Whether it is absent, and is made for this computer."""
        # None in sys.modules is how a program forbids an import.
        if self.is_present(env) or any(sys.modules.get(name, sys) is None for name in self.packages):
            return False
        return not is_left_out(next(iter(self.packages)), this_system())

    async def obtain(self, env: Mapping[str, str], emit: Emit) -> None:
        """Makes it importable. Raises RuntimeMissing or LocalModelError."""
        if self.needs_download(env):
            folder = self._folder(env)
            try:
                await self._download(folder, env, emit)
            except OSError as error:
                raise cannot_save(error, folder.parent) from None
            if not self.is_present(env):
                raise LocalModelError(f"{folder} is damaged, or others can write to it. Delete it to get it afresh.")
        if not self.is_present(env):
            raise RuntimeMissing(why_missing(next(iter(self.packages)), "local"))

    async def _download(self, folder: Path, env: Mapping[str, str], emit: Emit) -> None:
        from runner.models.local.cache import download_lock
        from runner.models.local.installer import InstallFailed, install

        folder.parent.mkdir(0o755, parents=True, exist_ok=True)
        if not is_trusted(folder.parent):
            raise LocalModelError(
                f"The {self.label} is a program, so it is not kept in {folder.parent}, which others can write to. "
                "Set AGENTRUN_CACHE to a folder of your own."
            )
        async with download_lock(folder, f"the {self.label}", emit):
            if folder.exists():
                return
            emit(owner_notice(f"Downloading the {self.label}. This happens only once."))
            # The installer of a run that was killed may still be writing to its own.
            for abandoned in folder.parent.glob(f"{folder.name}.*.partial"):
                shutil.rmtree(abandoned, ignore_errors=True)
            draft = folder.with_name(f"{folder.name}.{os.urandom(4).hex()}.partial")
            draft.mkdir(0o755)
            try:
                await install(self.requirements, draft, env)
                draft.rename(folder)
            except InstallFailed as error:
                raise RuntimeMissing(
                    f"is not installed, and could not be downloaded ({error}). Check the connection and try again, "
                    f"or install it with agentrun. {how_to_install('local')}"
                ) from None
            finally:
                shutil.rmtree(draft, ignore_errors=True)

    @property
    def requirements(self) -> list[str]:
        return [name + versions for name, versions in self.packages.items()]

    def _can_be_imported(self) -> bool:
        return all(map(find_spec, self.packages))

    def _folder(self, env: Mapping[str, str]) -> Path:
        import sysconfig

        build = sysconfig.get_platform(), sysconfig.get_config_var("EXT_SUFFIX"), self.requirements
        digest = hashlib.sha256(repr(build).encode()).hexdigest()[:12]
        return cache_root(env) / "engines" / f"{next(iter(self.packages))}-{digest}"


CHAT_RUNTIME = Runtime("engine for local models", {"xllamacpp": ">=2026.10,<2027"})
SEARCH_RUNTIME = Runtime("engine for search models", {"onnxruntime": ">=1.20,<2", "tokenizers": ">=0.21,<2"})
