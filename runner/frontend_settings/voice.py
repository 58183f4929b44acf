"""`voice`, combined with the soul's, and its load-time checks. They download nothing."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

from runner.core.availability import why_missing
from runner.core.text import listing, nearest, shorten
from runner.core.usage import Usage
from runner.definitions.loader import Definition
from runner.definitions.options import Voice
from runner.definitions.problems import Problem, warning
from runner.definitions.schema.validation import with_defaults
from runner.definitions.setting import Setting
from runner.definitions.shape import Shape
from runner.frontend_settings.placement import seat_problems
from runner.frontend_settings.voice_languages import (
    is_language_code,
    is_whisper_language,
    language_of,
    local_voices,
    voices_for,
)
from runner.models.name_resolution import choose, switch_model, with_process_default
from runner.models.pricing import listed_cost
from runner.models.routes import Route, protocol_for, route_to
from runner.models.settings import MissingCredentials, SettingError, Settings
from runner.plugin.feature import CheckContext, Feature
from runner.plugin.model_warnings import retirement_warnings
from runner.safety.checks import CAPS, uncounted_spend

_LIBRARIES = ("av", "ctranslate2", "faster_whisper", "piper")
_LOCAL_NAMES = {"stt": ("local", "whisper-local", "faster-whisper"), "tts": ("local", "piper")}
_EXAMPLES = {"stt": "openai:gpt-transcribe", "tts": "together:hexgrad/Kokoro-82M"}
_SIZES = ("base", "tiny", "small")
_BARGE_IN = {True: True, False: False, "hard-cut": True, "disabled": False}
_PROVIDERS_VOICE = "alloy"


class SpeechToText(NamedTuple):
    # A provider's model, or the size of the local one.
    model: Route | str
    # None leaves it to the model to tell.
    language: str | None


class TextToSpeech(NamedTuple):
    # None for the local one.
    route: Route | None
    voice: str


def missing_extra() -> str | None:
    if all(map(find_spec, _LIBRARIES)):
        return None
    return f"Voice needs a part of agentrun that {why_missing('faster-whisper', 'voice')}"


class VoiceSettings:
    """The effective voice settings. A method raises SettingError, naming a key under `voice`, if it cannot work."""

    def __init__(self, definition: Definition, model: Settings) -> None:
        """`model` is the agent's own, whose address and key serve for the same provider."""
        self._model, self.env = model, definition.env
        self._shape = Shape.of_file("agent.schema.json").properties["voice"]
        self._options: Voice = with_defaults(definition.options.get("voice") or True, self._shape)
        self._soul = definition.prompt.soul.voice
        self._own = definition.written.entries_at("voice")

    def written(self, setting: str) -> Setting | None:
        """Where a setting is written: in the agent's file, or else in its soul."""
        own = self._own.get(setting)
        if own or setting not in ("language", "ttsVoice"):
            return own
        if setting == "language":
            # A voice that the agent names brings its own language.
            named = self._own.get("ttsVoice")
            return None if named and named.value in local_voices() else self._soul.get("languageCode")
        return None if self.why_not_the_souls_voice() else self._soul.get("voiceId")

    def why_not_the_souls_voice(self) -> str | None:
        if "voiceId" not in self._soul or "ttsVoice" in self._own:
            return None
        speaker, voice = self._options["tts"].strip().lower().partition(":")[0], self._soul["voiceId"].value.strip()
        is_local = speaker in _LOCAL_NAMES["tts"]
        maker = self._soul["provider"].value.strip().lower() if "provider" in self._soul else None
        maker = maker or ("local" if voice in local_voices() else speaker)
        # A soul may come from anyone, so it cannot choose where the text is sent.
        if maker not in (_LOCAL_NAMES["tts"] if is_local else [speaker]):
            return f"it is one of {shorten(maker, 40)}'s, and the agent's 'tts' is {speaker}"
        if is_local and "language" in self._own and voice in set(local_voices()) - set(voices_for(self._language())):
            return "it does not speak the agent's 'language'"
        return None

    def stt(self) -> SpeechToText:
        name = self._options["stt"].strip()
        prefix, _, size = name.lower().partition(":")
        language = language_of(self._language()) or None
        if prefix not in _LOCAL_NAMES["stt"]:
            return SpeechToText(self._route("stt", name), language)
        if (size := size.removeprefix("openai/").removeprefix("whisper-") or _SIZES[0]) not in _SIZES:
            choices = listing([f"local:{one}" for one in _SIZES], "or")
            raise SettingError("stt", f"There is no local listener called '{shorten(size, 40)}'.", f"Write {choices}.")
        if language and not is_whisper_language(language):
            hint = f"Check the code, or name a provider's model that does, as in  stt: {_EXAMPLES['stt']}"
            raise SettingError("language", f"The local listener does not know the language '{language}'.", hint)
        return SpeechToText(size, language)

    def tts(self) -> TextToSpeech:
        name, voice, code = self._options["tts"].strip(), self._text("ttsVoice"), self._language()
        if name.lower() not in _LOCAL_NAMES["tts"]:
            if voice in local_voices():
                raise SettingError("ttsVoice", f"That is a local voice, but 'tts' is {name}.", "Remove one of the two.")
            return TextToSpeech(self._route("tts", name), voice or _PROVIDERS_VOICE)
        if not (fitting := voices_for(code or "en")):
            hint = f"Name a provider's model that speaks it, and a 'ttsVoice' of theirs, as in  tts: {_EXAMPLES['tts']}"
            raise SettingError("language", f"There is no local voice for the language '{code}'.", hint)
        if voice and voice not in local_voices():
            close = [one for one in fitting if voice.lower() in one.lower()] or nearest(voice, local_voices())
            hint = f"Did you mean '{close[0]}'?" if close else f"Try {listing(fitting[:4], 'or')}."
            raise SettingError("ttsVoice", f"There is no local voice called '{shorten(voice, 60)}'.", hint)
        if voice and code and voice not in fitting:
            raise SettingError("ttsVoice", f"{voice} does not speak '{code}'.", f"Try {listing(fitting[:4], 'or')}.")
        return TextToSpeech(None, voice or fitting[0])

    def silence_ms(self) -> int:
        value = self._options["endpointing"]
        if isinstance(value, str) and value != "acoustic":
            message = "The end of speech is found by the length of a pause, so this must be a number of milliseconds."
            raise SettingError("endpointing", message, "For a pause of one second, write  endpointing: 1000")
        return int(self._shape.properties["endpointing"].get("default") if value == "acoustic" else value)

    def allows_barge_in(self) -> bool:
        if self._options["bargeIn"] not in _BARGE_IN:
            message = "When someone talks over it, the agent either stops at once or carries on."
            raise SettingError("bargeIn", message, "Write true or false.")
        return _BARGE_IN[self._options["bargeIn"]]

    def _text(self, setting: str) -> str:
        return str(written.value).strip() if (written := self.written(setting)) else ""

    def _language(self) -> str:
        if (code := self._text("language")) and not is_language_code(code):
            hint = "Write one such as en, en-GB, de, es or fr."
            raise SettingError("language", f"'{shorten(code, 40)}' is not the code of a language.", hint)
        return code

    def _route(self, setting: str, name: str) -> Route:
        choices = f"Write  {setting}: local  or name a provider's model, such as  {_EXAMPLES[setting]}"
        prefix, _, model = name.partition(":")
        if not model.strip():
            # A provider's name alone would pick its chat model, and a model's alone could reach the wrong company.
            raise SettingError(setting, f"'{shorten(name, 60)}' does not name both a provider and a model.", choices)
        if prefix.lower() in _LOCAL_NAMES[setting]:
            raise SettingError(setting, "A local voice is chosen with 'ttsVoice'.", "Write  tts: local")
        try:
            settings = switch_model(self._model, name, self.env)
            choice = choose(settings, self.env)
            settings = with_process_default(choice, settings)
            if protocol_for(choice, settings, self.env) not in ("chat", "responses", "azure"):
                raise SettingError(setting, f"{prefix} does not offer speech in the way that OpenAI does.", choices)
            return route_to(choice, settings, self.env)
        except SettingError as error:
            hint = choices if "model:" in error.hint else error.hint
            raise type(error)(setting, error.message, hint) from None


def _check(context: CheckContext) -> Iterator[Problem]:
    definition, models = context.node.definition, context.node.models
    voice = definition.written.entries["voice"]
    yield from seat_problems(definition, "voice", "People talk to the whole agency")
    if len(context.chain) > 1 or voice.value is False:
        return
    if (diarization := voice.entries.get("diarization")) and diarization.value is True:
        message = "'diarization' is not supported: agentrun cannot tell one speaker from another."
        yield Problem(diarization.key_place, message, "Remove it.")
    if lacking := missing_extra():
        yield warning(voice.key_place, lacking)
    if not models or any(item.unresolved for item in voice.walk()):
        return
    settings, is_paid = VoiceSettings(definition, models.main.settings), False
    for name in ("stt", "tts"):
        yield from retirement_warnings(context.node, settings.written(name))
    for read in (settings.stt, settings.tts, settings.silence_ms, settings.allows_barge_in):
        try:
            part = read()
            if isinstance(route := getattr(part, "model", None) or getattr(part, "route", None), Route):
                is_paid, written = True, settings.written(read.__name__) or voice
                yield from uncounted_spend(context.chain, written, partial(_has_price, route), CAPS)
        except SettingError as error:
            if context.acts_for_real or not isinstance(error, MissingCredentials):
                yield Problem((settings.written(error.setting) or voice).place, error.message, error.hint)
            if error.setting == "language" and read == settings.stt:
                return
    if reason := settings.why_not_the_souls_voice():
        place = definition.prompt.soul.voice["voiceId"].place
        yield warning(place, f"This voice is not used: {reason}.", "To choose another, give the agent a 'ttsVoice'.")
    if is_paid and "maxCostUSD" in definition.options["controls"]:
        message = (
            "What a provider charges for speech does not count toward controls.maxCostUSD, which is for one answer."
        )
        yield warning(voice.key_place, message, "It does count toward  maxDailyCostUSD")


def _has_price(route: Route) -> bool:
    return listed_cost(route.provider, route.model, Usage(1)) is not None


FEATURE = Feature(check=_check)
