"""Turn a model on the hub into one .gguf file."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from runner.core.events import Emit, ignore
from runner.core.text import listing, nearest
from runner.models.local.checkpoint import Checkpoint, unsupported
from runner.models.local.download import download
from runner.models.local.errors import HubRefused, LocalModelError
from runner.models.local.hub import Repository, open_repository
from runner.models.local.progress import Progress
from runner.models.local.sources import Source
from runner.models.local.worker import Worker, WorkerStopped

# When a model comes in several sizes: the usual balance of quality and memory first.
_PREFERRED = ("q4_k_m", "q8_0", "q5_k_m", "q6_k", "q4_0", "f16")
_PIECE = re.compile(r"-\d{5}-of-\d{5}\.gguf$")
_WEIGHTS = re.compile(r"model(-\d+-of-\d+)?\.safetensors")
_DESCRIPTIONS = ("config.json", "tokenizer.json", "tokenizer_config.json")


async def fetch(source: Source, work_folder: Path, env: Mapping[str, str], emit: Emit) -> Path:
    """Gives the finished file, in `work_folder`. That may hold what an earlier try left."""
    async with open_repository(source.repo, env) as repository:
        names = await repository.file_names()
        if file := _gguf_among(names, source):
            target = work_folder / "download"
            await download(repository, file, target, Progress(f"Downloading {_short(source.repo)}", emit))
            return target
        weights = await _fetch_checkpoint(repository, names, work_folder, emit)
    return await _convert(source, work_folder, weights, emit)


def _short(repo: str) -> str:
    return repo.partition("/")[2]


def _gguf_among(names: list[str], source: Source) -> str | None:
    # An mmproj file is a model's eyes, and cannot chat.
    files = sorted(name for name in names if name.endswith(".gguf") and "mmproj" not in name.lower())
    whole = [name for name in files if not _PIECE.search(name)]
    if source.file and source.file not in files:
        close = nearest(source.file, whole) or whole[:8]
        hint = f" Did you mean {listing(close, 'or')}?" if close else ""
        raise HubRefused(f"{source.repo} has no model file called {source.file}.{hint}", status=404)
    if _PIECE.search(source.file) or (files and not whole):
        raise LocalModelError(f"{source.repo} is split over several files. Choose a model that is a single .gguf file.")
    preferred = [name for size in _PREFERRED for name in whole if size in name.lower()]
    return source.file or next(iter(preferred + whole), None)


async def _fetch_checkpoint(repository: Repository, names: list[str], work_folder: Path, emit: Emit) -> list[Path]:
    weights = sorted(filter(_WEIGHTS.fullmatch, names))
    if not weights or not set(_DESCRIPTIONS) <= set(names):
        raise unsupported(repository.name, "it lacks the files of a chat model")
    for name in (*_DESCRIPTIONS, "chat_template.jinja"):
        if name in names:
            await download(repository, name, work_folder / name, Progress(name, ignore))
    # Refuse before the weights, which are nearly all of the download.
    Checkpoint.read(work_folder, repository.name)
    paths = []
    for number, name in enumerate(weights, 1):
        task = f"Downloading {_short(repository.name)}" + (f" ({number} of {len(weights)})" if weights[1:] else "")
        paths.append(work_folder / f"weights-{number}.safetensors")
        await download(repository, name, paths[-1], Progress(task, emit))
    return paths


async def _convert(source: Source, work_folder: Path, weights: list[Path], emit: Emit) -> Path:
    for abandoned in work_folder.glob("converted-*"):
        abandoned.unlink()
    # A name of its own, because the worker of a run that was just killed may write for a moment longer.
    target = work_folder / f"converted-{os.urandom(4).hex()}"
    progress = Progress(f"Preparing {_short(source.repo)}", emit)
    total = sum(path.stat().st_size for path in weights)
    progress.update(0, total)
    job = {"name": source.repo, "folder": str(work_folder), "weights": list(map(str, weights)), "target": str(target)}
    worker = Worker("runner.models.local.convert", job | {"quantization": source.quantization})
    try:
        while "finished" not in (report := await worker.report()):
            progress.update(report["done"], total)
    except WorkerStopped as stopped:
        message = f"{source.repo} could not be prepared ({stopped.reason}). The computer may be short of memory."
        raise LocalModelError(message, "unknown") from None
    finally:
        worker.stop()
    progress.finish(total)
    return target
