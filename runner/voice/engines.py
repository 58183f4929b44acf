"""Chooses an agent's speech-to-text and text-to-speech engines. Nothing is contacted or loaded yet."""

from runner.build.compiled_agent import CompiledAgent
from runner.core.errors import VoiceError
from runner.frontend_settings.voice import VoiceSettings, missing_extra
from runner.models.settings import SettingError
from runner.voice.local import LocalListener, LocalSpeaker
from runner.voice.remote import RemoteListener, RemoteSpeaker

Listener = LocalListener | RemoteListener
Speaker = LocalSpeaker | RemoteSpeaker


def settings_of(compiled: CompiledAgent) -> VoiceSettings:
    if lacking := missing_extra():
        raise VoiceError(lacking)
    return VoiceSettings(compiled.definition, compiled.model.settings)


def listener_for(settings: VoiceSettings) -> Listener:
    try:
        stt = settings.stt()
    except SettingError as error:
        raise VoiceError(str(error)) from None
    if isinstance(stt.model, str):
        return LocalListener(stt.model, stt.language, settings.env)
    return RemoteListener(stt.model, stt.language)


def speaker_for(settings: VoiceSettings) -> Speaker:
    try:
        tts = settings.tts()
    except SettingError as error:
        raise VoiceError(str(error)) from None
    if tts.route:
        return RemoteSpeaker(tts.route, tts.voice)
    return LocalSpeaker(tts.voice, settings.env)
