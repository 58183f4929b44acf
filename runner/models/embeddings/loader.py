"""The search models that run inside agentrun. Each is downloaded on first use, and loaded once in a process."""

import asyncio
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from runner.core.events import Emit
from runner.core.passages import EmbeddingsSuspended
from runner.formats.cache_folder import models_folder
from runner.models.embeddings.encoder import Encoder
from runner.models.local.errors import LocalModelError, cannot_save
from runner.models.local.runtimes import SEARCH_RUNTIME, RuntimeMissing
from runner.models.local.threads import thread_count

WEIGHTS, TOKENIZER = "onnx/model_quantized.onnx", "tokenizer.json"
_CONFIG, _CHECKPOINT = "config.json", "model.safetensors"


class SearchModel(NamedTuple):
    repository: str
    # What a person sees being downloaded.
    label: str
    max_tokens: int
    # Whether WEIGHTS is made here, from the checkpoint.
    is_exported: bool = True
    # Offline, every question would otherwise wait for a connection that is not coming.
    seconds_before_retry: float = 900


# By the model's folder.
_encoders: dict[Path, Encoder] = {}
_failures: dict[Path, tuple[float, str]] = {}
_loading = threading.Lock()


class Loader:
    def __init__(self, model: SearchModel, env: Mapping[str, str]) -> None:
        self._model, self._env = model, env
        self._folder = models_folder(env) / model.repository

    @property
    def is_downloaded(self) -> bool:
        return self._has_files and not SEARCH_RUNTIME.needs_download(self._env)

    @property
    def _has_files(self) -> bool:
        return all((self._folder / name).exists() for name in (TOKENIZER, WEIGHTS))

    async def encoder(self, emit: Emit) -> Encoder:
        """Raises EmbeddingsSuspended."""
        if encoder := _encoders.get(self._folder):
            return encoder
        self._refuse_after_failure()
        try:
            await self._obtain_runtime(emit)
            if not self._has_files:
                await self._download(emit)
            return await asyncio.to_thread(self._load)
        except (LocalModelError, OSError) as error:
            message = str(cannot_save(error, self._folder) if isinstance(error, OSError) else error)
            _failures[self._folder] = time.monotonic(), message
            raise EmbeddingsSuspended(message) from None

    def preload(self) -> None:
        """Loads the model if that needs no download. It blocks, and leaves any fault for `encoder` to report."""
        with suppress(LocalModelError, OSError):
            if self.is_downloaded:
                self._load()

    async def _obtain_runtime(self, emit: Emit) -> None:
        try:
            await SEARCH_RUNTIME.obtain(self._env, emit)
        except RuntimeMissing as why:
            raise LocalModelError(f"Searching by meaning needs a part that {why}") from None

    def _refuse_after_failure(self) -> None:
        failure = _failures.get(self._folder)
        if failure and time.monotonic() - failure[0] < self._model.seconds_before_retry:
            raise EmbeddingsSuspended(failure[1])

    async def _download(self, emit: Emit) -> None:
        from runner.models.local.cache import download_lock
        from runner.models.local.download import download_missing

        repository, task = self._model.repository, f"Downloading the {self._model.label}"
        async with download_lock(self._folder / WEIGHTS, repository, emit):
            # The run that held the lock may have finished the download, or failed at it.
            self._refuse_after_failure()
            must_export = self._model.is_exported and not (self._folder / WEIGHTS).exists()
            names = (TOKENIZER, _CONFIG, _CHECKPOINT) if must_export else (TOKENIZER, WEIGHTS)
            await download_missing(repository, names, self._folder, task, self._env, emit)
            if must_export:
                await asyncio.to_thread(self._export)

    def _export(self) -> None:
        from runner.models.embeddings.bert_export import export

        partial = self._folder / f"{WEIGHTS}.part"
        try:
            export(self._folder / _CONFIG, self._folder / _CHECKPOINT, partial)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._damaged() from None
        partial.replace(self._folder / WEIGHTS)
        (self._folder / _CHECKPOINT).unlink()

    def _load(self) -> Encoder:
        with _loading:
            if self._folder not in _encoders:
                files = self._folder / WEIGHTS, self._folder / TOKENIZER
                threads = thread_count(self._env, is_background=True)
                try:
                    _encoders[self._folder] = Encoder(*files, threads, self._model.max_tokens)
                except ImportError as error:
                    raise LocalModelError(
                        f"The engine for the {self._model.label} cannot be loaded ({error})."
                    ) from None
                except Exception:  # Neither library has a class of its own for a bad file.
                    raise self._damaged() from None
            return _encoders[self._folder]

    def _damaged(self) -> LocalModelError:
        return LocalModelError(f"The model in {self._folder} is damaged. Delete that folder to get it afresh.")
