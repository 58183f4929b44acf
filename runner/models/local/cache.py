"""The folder of downloaded models. A .gguf file in it is always whole, so finding one needs no lock and no network."""

import shutil
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from runner.core.events import Emit, notice
from runner.formats.cache_folder import models_folder
from runner.models.local.errors import HubRefused, LocalModelError, cannot_save
from runner.models.local.sources import Source, default_sources
from runner.net.retry import Retry

_POLL_SECONDS = 0.1


class Cache:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._env, self.folder = env, models_folder(env)

    async def obtain(self, source: Source | None, emit: Emit) -> tuple[Source, Path]:
        """The model's file, downloaded if need be. None asks for the best default that can be had."""
        try:
            return (source, await self._file(source, emit)) if source else await self._default(emit)
        except OSError as error:
            raise cannot_save(error, self.folder) from None

    def has(self, source: Source) -> bool:
        """Whether it can be run with no download."""
        return not source.repo or self._path(source).exists()

    def _path(self, source: Source) -> Path:
        """Where the model is kept. Nothing that the hub sends becomes part of a path."""
        return self.folder / source.repo / source.file if source.file else self.folder / f"{source.repo}.gguf"

    async def _file(self, source: Source, emit: Emit) -> Path:
        if not source.repo:
            return Path(source.file)
        path = self._path(source)
        if path.exists():
            return path
        from runner.models.local.fetch import fetch

        async with download_lock(path, source.name, emit):
            if not path.exists():
                work_folder = path.with_name(f"{path.name}.partial")
                work_folder.mkdir(exist_ok=True)
                (await fetch(source, work_folder, self._env, emit)).replace(path)
                shutil.rmtree(work_folder, ignore_errors=True)
        return path

    async def _default(self, emit: Emit) -> tuple[Source, Path]:
        for source in default_sources():
            if self.has(source):
                return source, self._path(source)
        sources = await _defaults_that_fit(emit)
        choice_file = self.folder / "default.txt"
        names = [source.repo for source in sources]
        remembered = choice_file.read_text(errors="replace").strip() if choice_file.exists() else ""
        for index in range(names.index(remembered) if remembered in names else 0, len(sources)):
            try:
                return sources[index], await self._file(sources[index], emit)
            except HubRefused as refusal:
                status = refusal.failure.status
            if index + 1 < len(sources):
                choice_file.write_text(names[index + 1])
                refused = f"The download of {names[index]} was refused (status {status})"
                emit(notice(f"{refused}, so {names[index + 1]} is used from now on."))
        # When everything is refused, the cause is more likely the network than the models, so start afresh next time.
        choice_file.unlink(missing_ok=True)
        raise LocalModelError(
            f"No local model could be downloaded: every download was refused (status {status}). "
            "Your network may block the model hub, or HF_TOKEN may be out of date. "
            "To use a provider's model instead, put its key, such as OPENAI_API_KEY, in .env.",
            status=status,
        )


async def _defaults_that_fit(emit: Emit) -> list[Source]:
    from runner.models.local.hardware import memory_gb

    memory = await memory_gb()
    offered = [source for source in default_sources() if not source.superseded]
    fitting = [source for source in offered if source.min_memory_gb <= memory]
    if fitting[0] != (best := offered[0]):
        short = f"This computer has {memory:.1f} GB of memory and {best.name} needs {best.min_memory_gb:g} GB"
        emit(notice(f"{short}, so {fitting[0].name} is used. It is smaller, and is wrong much more often."))
    return fitting


@asynccontextmanager
async def download_lock(path: Path, name: str, emit: Emit) -> AsyncIterator[None]:
    """Keeps other processes and calls from downloading to `path`. The system frees it when its holder dies."""
    import filelock

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(f"{path}.lock")
    async for retry in Retry(first_wait=_POLL_SECONDS, max_wait=_POLL_SECONDS):
        try:
            lock.acquire(blocking=False)
            break
        except filelock.Timeout:
            if retry.attempt == 1:
                emit(notice(f"Another run is already downloading {name}. Waiting for it to finish."))
    try:
        yield
    finally:
        lock.release()
