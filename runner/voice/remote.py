"""Speech to text and text to speech, from a provider that follows OpenAI's audio API."""

import asyncio
import io
import json
from typing import Any

from runner.core.errors import VoiceError
from runner.core.events import Emit
from runner.core.model import Failure
from runner.models.post import post_with_retry
from runner.models.routes import Route
from runner.models.wire import azure
from runner.models.wire.adapter import without_none
from runner.voice.sound import Sound, TooLong, Undecodable, decode

_SPEAKING_RATE = 24_000
_MAX_SENTENCE_SECONDS = 300
# Someone is waiting to hear it.
_MAX_WAIT_SECONDS = 20.0


class _Remote:
    def __init__(self, route: Route) -> None:
        self._route = route

    async def prepare(self, emit: Emit) -> None:
        """Nothing is downloaded."""

    async def _post(self, path: str, **content: Any) -> bytes:
        url, headers = azure.endpoint(self._route, path)
        outcome = await post_with_retry(self._route, url, headers, _MAX_WAIT_SECONDS, **content)
        if isinstance(outcome, Failure):
            raise VoiceError(outcome.message)
        return outcome

    def _unexpected_reply(self, wanted: str) -> VoiceError:
        host, model = self._route.host, self._route.id
        return VoiceError(f"{host} sent something other than {wanted} for {model}. Check the name and address.")


class RemoteListener(_Remote):
    def __init__(self, route: Route, language: str | None) -> None:
        super().__init__(route)
        self._language = language

    async def transcribe(self, sound: Sound, emit: Emit) -> str:
        fields = without_none({"model": self._route.model, "language": self._language, "response_format": "json"})
        files = {"file": ("speech.wav", sound.wav(), "audio/wav")}
        reply = await self._post("/audio/transcriptions", data=fields, files=files)
        try:
            return str(json.loads(reply)["text"].encode(errors="replace").decode().strip())
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise self._unexpected_reply("the words that it heard") from None


class RemoteSpeaker(_Remote):
    def __init__(self, route: Route, voice: str) -> None:
        super().__init__(route)
        self._voice = voice

    async def say(self, sentence: str, emit: Emit) -> Sound:
        body = {"model": self._route.model, "input": sentence, "voice": self._voice, "response_format": "wav"}
        reply = await self._post("/audio/speech", json=body)
        try:
            # Some servers send MP3 whatever is asked for, and a streamed WAV does not know its own length.
            return await asyncio.to_thread(decode, io.BytesIO(reply), _SPEAKING_RATE, _MAX_SENTENCE_SECONDS)
        except (Undecodable, TooLong):
            raise self._unexpected_reply("speech") from None
