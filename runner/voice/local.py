"""Local speech engines: Whisper for speech to text, and Piper for text to speech."""

import asyncio
import json
import logging
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeVar

from runner.core.errors import VoiceError
from runner.core.events import Emit
from runner.formats.onnx_runtime import disable_telemetry
from runner.models.local.cache import Cache
from runner.models.local.errors import LocalModelError, cannot_save
from runner.models.local.threads import thread_count
from runner.voice.model_files import voice_file, whisper_folder
from runner.voice.sound import Sound

T = TypeVar("T")
# Each model uses every core, so callers queue here and leave the shared threads to other work.
_STT_THREAD, _TTS_THREAD = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
_VOICES_IN_MEMORY = 4
# Whisper hears this much at a time.
_WINDOW_SECONDS = 30


async def _on(thread: ThreadPoolExecutor, work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(thread, work)


@contextmanager
def _as_voice_errors(env: Mapping[str, str]) -> Iterator[None]:
    try:
        yield
    except LocalModelError as problem:
        raise VoiceError(str(problem)) from None
    except OSError as error:
        raise VoiceError(str(cannot_save(error, Cache(env).folder))) from None
    except ImportError as error:
        raise VoiceError(f"The engine for speech cannot be loaded on this computer ({error}).") from None


def _damaged(folder: Path) -> LocalModelError:
    return LocalModelError(f"The speech model in {folder} is damaged. Delete that folder to get it afresh.")


@cache
def _whisper(folder: Path, threads: int) -> Any:
    disable_telemetry()
    from faster_whisper import WhisperModel

    # Without this file, the library would fetch one by itself.
    if not (folder / "tokenizer.json").exists():
        raise _damaged(folder)
    try:
        return WhisperModel(str(folder), device="cpu", compute_type="int8", cpu_threads=threads)
    except Exception:  # It has no class of its own for a bad file.
        raise _damaged(folder) from None


@lru_cache(_VOICES_IN_MEMORY)
def _piper(path: Path, threads: int) -> Any:
    disable_telemetry()
    import onnxruntime
    from piper import PiperConfig, PiperVoice

    logging.getLogger("piper").setLevel(logging.ERROR)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    # Threads that spin between sentences take the cores that a chat model needs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        described = json.loads(Path(f"{path}.json").read_bytes())
        config = PiperConfig.from_dict(described)
        session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    except Exception:
        raise _damaged(path.parent) from None
    # The other kinds install or download more by themselves.
    if described.get("phoneme_type", "espeak") not in ("espeak", "text"):
        raise LocalModelError(
            f"The voice {path.stem} needs programs that agentrun does not have. Choose another 'ttsVoice'."
        )
    return PiperVoice(config=config, session=session)


class LocalListener:
    def __init__(self, size: str, language: str | None, env: Mapping[str, str]) -> None:
        self._size, self._language, self._env = size, language, env

    async def prepare(self, emit: Emit) -> Any:
        with _as_voice_errors(self._env):
            folder = await whisper_folder(self._size, self._env, emit)
            return await _on(_STT_THREAD, lambda: _whisper(folder, thread_count(self._env)))

    async def transcribe(self, sound: Sound, emit: Emit) -> str:
        model, texts = await self.prepare(emit), []
        # Left with a window of silence, or with its own last words, Whisper makes things up.
        options = {"vad_filter": sound.seconds > _WINDOW_SECONDS, "condition_on_previous_text": False}
        segments, _ = await _on(_STT_THREAD, lambda: model.transcribe(sound.floats(), self._language, **options))
        # A window at a time, so that Ctrl-C never waits for more than one.
        while segment := await _on(_STT_THREAD, lambda: next(segments, None)):
            texts.append(segment.text)
        return "".join(texts).strip()


class LocalSpeaker:
    def __init__(self, voice: str, env: Mapping[str, str]) -> None:
        self._voice, self._env = voice, env

    async def prepare(self, emit: Emit) -> Any:
        with _as_voice_errors(self._env):
            path = await voice_file(self._voice, self._env, emit)
            return await _on(_TTS_THREAD, lambda: _piper(path, thread_count(self._env)))

    async def say(self, sentence: str, emit: Emit) -> Sound:
        voice = await self.prepare(emit)
        samples = await _on(_TTS_THREAD, lambda: b"".join(one.audio_int16_bytes for one in voice.synthesize(sentence)))
        # Piper ends on the last sound, and sentences would run together.
        return Sound(samples + bytes(voice.config.sample_rate // 5 * 2), voice.config.sample_rate)
