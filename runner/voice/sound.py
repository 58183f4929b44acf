"""Sound: audio samples, with decoding from files and encoding as WAV."""

import io
import wave
from dataclasses import dataclass
from typing import IO, Any

# What every listener is given.
STT_SAMPLE_RATE = 16_000
# Some formats are lists of other files and addresses, which the decoder would go and fetch.
_FORMATS = "wav,w64,mp3,mov,ogg,flac,matroska,aac,aiff,asf,amr,caf"


class Undecodable(Exception):
    """The file is empty, damaged or not audio."""


class TooLong(Exception):
    """The audio is longer than the caller allows."""


@dataclass(frozen=True)
class Sound:
    """One channel of 16-bit samples."""

    samples: bytes
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / 2 / self.rate

    def floats(self) -> Any:
        import numpy as np

        return np.frombuffer(self.samples, "<i2").astype(np.float32) / 32768

    def wav(self) -> bytes:
        content = io.BytesIO()
        with wave.open(content, "wb") as file:
            file.setparams((1, 2, self.rate, 0, "NONE", ""))
            file.writeframes(self.samples)
        return content.getvalue()


def decode(file: IO[bytes], rate: int, max_seconds: int) -> Sound:
    """Decodes and resamples an audio file. It blocks, and raises Undecodable or TooLong."""
    import av

    samples, resampler = bytearray(), av.AudioResampler("s16", "mono", rate)
    try:
        with av.open(file, "r", options={"format_whitelist": _FORMATS}, metadata_errors="ignore") as container:
            for frame in container.decode(audio=0):
                frame.pts = None
                samples += b"".join(part.to_ndarray().tobytes() for part in resampler.resample(frame))
                if len(samples) > max_seconds * rate * 2:
                    raise TooLong
            samples += b"".join(part.to_ndarray().tobytes() for part in resampler.resample(None))
    except (av.FFmpegError, IndexError, ValueError, OSError):
        raise Undecodable from None
    return Sound(bytes(samples), rate)
