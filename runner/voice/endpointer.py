"""Voice activity detection: finds where someone begins and finishes talking."""

from collections import deque
from typing import Any, Literal

from runner.formats.onnx_runtime import disable_telemetry
from runner.voice.sound import STT_SAMPLE_RATE, Sound

# The detector judges this many samples at a time, and looks a little way back.
_FRAME, _LOOK_BACK = 512, 64
_FRAME_MS = _FRAME * 1000 // STT_SAMPLE_RATE
# It takes more to begin than to go on, so that a soft ending is not cut off.
_START_THRESHOLD, _CONTINUE_THRESHOLD = 0.5, 0.35
# Long enough to rule out a click, and short enough for "no".
_FRAMES_TO_BEGIN = 4
_FRAMES_KEPT_BEFORE = 16

Change = Literal["began", "too-long"] | Sound


class _VoiceActivityDetector:
    """Silero's model, which comes inside faster-whisper. That library's own wrapper forgets between calls."""

    def __init__(self) -> None:
        disable_telemetry()
        import numpy as np
        from faster_whisper.vad import get_vad_model

        self._session = get_vad_model().session
        self._state: dict[str, Any] = {name: np.zeros((1, 1, 128), np.float32) for name in "hc"}
        self._before = bytes(_LOOK_BACK * 2)

    def speech_probability(self, frame: bytes) -> float:
        heard, self._before = Sound(self._before + frame, STT_SAMPLE_RATE), frame[-_LOOK_BACK * 2 :]
        answer, *state = self._session.run(None, {"input": heard.floats()[None], **self._state})
        self._state = dict(zip("hc", state, strict=True))
        return float(answer.item())


class Endpointer:
    """Cuts a stream of samples into utterances. Making one and feeding it both block."""

    def __init__(self, silence_ms: int, max_seconds: float) -> None:
        self.silence_ms, self._max_frames = silence_ms, max_seconds * 1000 / _FRAME_MS
        self._detector, self._rest = _VoiceActivityDetector(), b""
        self._before: deque[bytes] = deque(maxlen=_FRAMES_KEPT_BEFORE)
        # None while nobody is talking.
        self._utterance: list[bytes] | None = None
        # Frames in a row: of speech while nobody is talking, and of silence while someone is.
        self._streak = 0

    def feed(self, samples: bytes) -> list[Change]:
        """Takes more samples, and returns what they changed. A Sound is a whole utterance, ended by a pause."""
        samples, size = self._rest + samples, _FRAME * 2
        whole = len(samples) - len(samples) % size
        self._rest = samples[whole:]
        return [change for at in range(0, whole, size) if (change := self._step(samples[at : at + size]))]

    def _step(self, frame: bytes) -> Change | None:
        speech_probability = self._detector.speech_probability(frame)
        if self._utterance is None:
            self._before.append(frame)
            self._streak = self._streak + 1 if speech_probability >= _START_THRESHOLD else 0
            if self._streak < _FRAMES_TO_BEGIN:
                return None
            self._utterance, self._streak = list(self._before), 0
            self._before.clear()
            return "began"
        self._streak = self._streak + 1 if speech_probability < _CONTINUE_THRESHOLD else 0
        was_too_long = len(self._utterance) > self._max_frames
        if self._streak * _FRAME_MS >= self.silence_ms:
            utterance, self._utterance, self._streak = self._utterance, None, 0
            return None if was_too_long else Sound(b"".join(utterance), STT_SAMPLE_RATE)
        if was_too_long:
            return None
        self._utterance.append(frame)
        return "too-long" if len(self._utterance) > self._max_frames else None


def has_speech(sound: Sound) -> bool:
    """Whether anyone talks in it. It blocks."""
    endpointer, second = Endpointer(1000, 1), STT_SAMPLE_RATE * 2
    return any(endpointer.feed(sound.samples[at : at + second]) for at in range(0, len(sound.samples), second))
