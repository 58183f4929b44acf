"""Reads an attached recording, and renders a whole answer as one sound."""

import asyncio
import os

import numpy as np

from runner.core.errors import InputError
from runner.core.events import Emit
from runner.voice.endpointer import has_speech
from runner.voice.engines import Speaker
from runner.voice.sentences import sentences_in
from runner.voice.sound import STT_SAMPLE_RATE, Sound, TooLong, Undecodable, decode

# As a WAV file, this much stays under the 25 MB that OpenAI takes.
MAX_MINUTES = 10
_MAX_GAIN = 30


def read_recording(path: str) -> Sound:
    """Decodes an audio file that must hold speech. It blocks, and raises InputError."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            sound = _normalized(decode(file, STT_SAMPLE_RATE, MAX_MINUTES * 60))
    except OSError as error:
        raise InputError(f"{path} cannot be attached: {error.strerror}.") from None
    except TooLong:
        raise InputError(f"{path} is longer than the limit of {MAX_MINUTES} minutes for a recording.") from None
    except Undecodable:
        kinds = "WAV, MP3, M4A, Ogg, FLAC or WebM"
        raise InputError(f"{path} cannot be played: it is empty, damaged, or not a {kinds} recording.") from None
    if not has_speech(sound):
        raise InputError(no_speech_in(path))
    return sound


def no_speech_in(path: str) -> str:
    return f"No speech was heard in {path}. Play it to check, and see that the microphone was not muted."


def _normalized(sound: Sound) -> Sound:
    """Raises the volume, since a distant microphone would otherwise pass for silence."""
    values = sound.floats()
    gain = 0.9 / max(float(np.abs(values).max(initial=0)), 0.9 / _MAX_GAIN)
    return Sound((values * gain * 32767).astype("<i2").tobytes(), sound.rate)


async def read_aloud(text: str, speaker: Speaker, emit: Emit) -> Sound | None:
    """The text as speech. None if it has no words, as when it is all code."""
    sounds = [await speaker.say(one, emit) for one in await asyncio.to_thread(sentences_in, text)]
    return Sound(b"".join(sound.samples for sound in sounds), sounds[0].rate) if sounds else None
