"""Fetch one file, so that it appears whole and checked or not at all."""

import asyncio
import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import httpx

from runner.core.events import Emit, ignore
from runner.models.local.errors import LocalModelError, require_room
from runner.models.local.hub import RemoteFile, Repository, open_repository
from runner.models.local.progress import Progress
from runner.net.retry import Retry

_ATTEMPTS = 3
_HASHED_AT_ONCE = 1 << 20
# Flushing as we go keeps the last flush short, and Ctrl-C has to wait for a flush.
_FLUSHED_AT_ONCE = 64 << 20


async def download_missing(
    repo: str, names: Sequence[str], folder: Path, task: str, env: Mapping[str, str], emit: Emit
) -> None:
    """Download those of a repository's files that `folder` lacks. Progress is shown for the last, the large one."""
    folder.mkdir(exist_ok=True)
    async with open_repository(repo, env) as repository:
        for name in names:
            if not (folder / name).exists():
                await download(repository, name, folder / name, Progress(task, emit if name == names[-1] else ignore))


async def download(repository: Repository, name: str, target: Path, progress: Progress) -> None:
    """Download one file to `target`, resuming an earlier try. The caller holds the lock on its folder."""
    remote = await repository.describe(name)
    # Named after the version, so that the start of an older file is never joined to the end of a newer one.
    partial = target.with_name(f"{target.name}.{hashlib.sha256(remote.version.encode()).hexdigest()[:16]}.part")
    for other in target.parent.glob(f"{target.name}.*.part"):
        if other != partial:
            other.unlink()
    if target.exists():
        # An earlier run fetched it and stopped before the model was ready. Checking it is cheaper than fetching it.
        target.replace(partial)
    partial.touch()
    async for retry in Retry(_ATTEMPTS, first_wait=0):
        try:
            await _fetch_rest(repository, remote, partial, progress)
            break
        except (httpx.ReadError, httpx.RemoteProtocolError):
            if retry.is_last:
                raise
    size = partial.stat().st_size
    if remote.size not in (None, size) or (remote.sha256 and remote.sha256 != await _sha256(partial)):
        partial.unlink()
        message = f"The download of {repository.name} arrived damaged, so it was thrown away. Try again."
        raise LocalModelError(message, "network")
    partial.replace(target)
    progress.finish(size)


async def _fetch_rest(repository: Repository, remote: RemoteFile, partial: Path, progress: Progress) -> None:
    # Without a checksum, nothing would show that two pieces do not belong together.
    done = partial.stat().st_size if remote.sha256 and remote.size else 0
    if remote.size:
        if done >= remote.size:
            return
        require_room(partial.parent, remote.size - done)
    async with repository.read(remote, done) as response:
        if response.status_code != 206:
            done = 0
        flushed = done
        progress.update(done, remote.size)
        with partial.open("ab" if done else "wb") as file:
            async for chunk in response.aiter_bytes():
                done += file.write(chunk)
                if remote.size and done > remote.size:
                    return
                progress.update(done, remote.size)
                if done - flushed >= _FLUSHED_AT_ONCE:
                    flushed = done
                    await asyncio.to_thread(os.fsync, file.fileno())
            file.flush()
            await asyncio.to_thread(os.fsync, file.fileno())


async def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(_HASHED_AT_ONCE):
            digest.update(chunk)
            await asyncio.sleep(0)
    return digest.hexdigest()
