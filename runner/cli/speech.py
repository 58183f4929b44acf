"""`--attach question.wav` and `--speak answer.wav`."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import click

from runner.build.compiled_agent import CompiledAgent
from runner.cli import exits
from runner.cli.terminal.display import Display
from runner.core.errors import InputError, SpendRefused, VoiceError
from runner.core.events import Emit
from runner.core.principal import Principal
from runner.core.results import Result
from runner.core.secrets import redact
from runner.core.text import strip_control_codes
from runner.runtime.metering import metering
from runner.voice.engines import listener_for, settings_of, speaker_for
from runner.voice.recordings import no_speech_in, read_aloud, read_recording

T = TypeVar("T")


def _with_progress(work: Callable[[Emit], Awaitable[T]]) -> T:
    async def run() -> T:
        return await work(display.show)

    with closing(Display(None)) as display:
        return asyncio.run(run())


def words_in(paths: Sequence[str], compiled: CompiledAgent, principal: Principal) -> str:
    """Transcribe the recordings. Raises VoiceError and SpendRefused."""
    try:
        listener = listener_for(settings_of(compiled))
        sounds = [read_recording(path) for path in paths]
    except (VoiceError, InputError) as error:
        raise click.ClickException(str(error)) from None

    async def listen(emit: Emit) -> list[str]:
        return [await listener.transcribe(sound, emit) for sound in sounds]

    with metering(compiled.definition, [compiled.model], principal):
        texts = _with_progress(listen)
    for path, text in zip(paths, texts, strict=True):
        if not any(map(str.isalnum, text)):
            raise click.ClickException(no_speech_in(path))
        exits.say(f"Heard: {strip_control_codes(redact(text, compiled.secrets))}")
    return "\n\n".join(texts)


class SpokenAnswer:
    def __init__(self, path: str, compiled: CompiledAgent, principal: Principal, attached: Sequence[str]) -> None:
        """Saves an answer as speech. Its settings are checked before the model is asked."""
        self._name, self._path = path, Path(os.path.expanduser(path))
        self._compiled, self._principal = compiled, principal
        if self._path.suffix.lower() != ".wav":
            raise click.UsageError("--speak takes the name of a file that ends in .wav, as in  --speak answer.wav")
        target = self._path if self._path.exists() else self._path.parent
        if self._path.is_dir() or not self._path.parent.is_dir() or not os.access(target, os.W_OK):
            raise click.UsageError(f"{path} cannot be written. Check that its folder exists, and is yours.")
        if self._path.resolve() in {Path(os.path.expanduser(one)).resolve() for one in attached}:
            raise click.UsageError(f"--speak would write over {path}, which is attached. Give it another name.")
        try:
            self._speaker = speaker_for(settings := settings_of(compiled))
        except VoiceError as error:
            raise click.ClickException(str(error)) from None
        # With `voice` in the file, the load has said so already.
        if not compiled.definition.options.get("voice") and (reason := settings.why_not_the_souls_voice()):
            exits.say(f"The soul's voice is not used: {reason}.")

    def prepare(self) -> None:
        """Make the speech engine ready. Raises VoiceError."""
        _with_progress(self._speaker.prepare)

    def save(self, result: Result | None) -> bool:
        """Speak the result's text, which is what the guardrails let through, into the file."""
        why = "there is no whole answer."
        if result and result.status == "completed":
            try:
                with metering(self._compiled.definition, [self._compiled.model], self._principal):
                    sound = _with_progress(lambda emit: read_aloud(result.text, self._speaker, emit))
                if sound:
                    self._path.write_bytes(sound.wav())
                    exits.say(f"The spoken answer is in {self._name}.")
                    return True
                why = "the answer has no words to read aloud."
            except (VoiceError, SpendRefused, OSError) as error:
                why = f"{error.strerror}." if isinstance(error, OSError) else str(error)
        exits.say(f"{self._name} was not written: {why}")
        return False
