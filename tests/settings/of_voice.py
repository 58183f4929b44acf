"""`voice`, in an agent and in a soul, with a stand-in for the audio provider."""

import json
from contextlib import closing

from tests.settings.cases import ABSENT, Change
from tests.settings.served import SLOW, serve
from tests.voice.support import Audio, Talker, question, silence

VOICED = {"voice": {"stt": "ears:hear-1", "tts": "ears:say-1"}}


def with_audio(world, settings):
    audio = world.closing.enter_context(closing(Audio()))
    return audio, settings | {"providers": {"ears": {"protocol": "openai-compatible", "baseUrl": audio.url}}}


def asked(field):
    """What a spoken question with a spoken answer sends to the audio provider."""

    def watch(world, settings):
        audio, settings = with_audio(world, settings)
        world.project.write("question.wav", question().wav())
        outcome = world.project.run(world.agent(settings), "--attach", "question.wav", "--speak", "answer.wav")
        assert outcome.code == 0, outcome.err
        (heard,), (said,) = audio.heard, audio.said
        sent = {"listener": heard["model"].decode(), "language": heard.get("language", b"").decode()}
        return (sent | {"speaker": said["model"], "voice": said["voice"]})[field]

    return watch


def of_a_soul(field):
    def watch(world, settings):
        world.project.write("souls/s.md", f"---\n{world.as_yaml(settings)}\n---\nBe plain.")
        return asked(field)(world, VOICED | {"soul": "s"})

    return watch


def talking(script):
    def watch(world, settings):
        audio, settings = with_audio(world, settings)
        audio.seconds = 20
        talker = Talker(serve(world, settings), session=world.project.root.parent.name + world.project.root.name)
        with closing(talker.socket):
            return script(talker)

    return watch


def reactions(talker):
    """Messages are dealt with in order, so the refusal of a last one shows that all the sound has been heard."""
    talker.socket.send(json.dumps({"type": "nonsense"}))
    assert talker.until("problem")["code"] == "invalid_request"
    kinds = [event["type"] for event in talker.events if event["type"] in ("hearing", "hush")]
    # The refusal itself ends the talk with a hush.
    return kinds[:-1] if kinds[-1] == "hush" else kinds


@talking
def welcome(talker):
    first = talker.until("ready", "problem")
    return first.get("code", first["type"])


@talking
def utterances(talker):
    talker.until("ready")
    talker.send(question().samples + silence(1.2) + question().samples)
    return reactions(talker).count("hearing")


@talking
def interruptions(talker):
    talker.until("ready")
    talker.ask()
    talker.until("wav")
    talker.send(question().samples)
    return reactions(talker).count("hush")


def refused_with(words):
    def watch(world, settings):
        outcome = world.project.run("validate", world.agent(settings))
        return outcome.code, words in outcome.err

    return watch


ONLY_THE_FIRST = ((0, False), (2, True))

CHANGES = [
    Change("voice", False, VOICED["voice"], welcome, ("no_voice", "ready"), marks=SLOW),
    Change("voice.enabled", True, False, welcome, ("ready", "no_voice"), VOICED, marks=SLOW),
    Change("voice.endpointing", ABSENT, 2000, utterances, (2, 1), VOICED, marks=SLOW),
    Change("voice.bargeIn", ABSENT, False, interruptions, (1, 0), VOICED, marks=SLOW),
    Change("voice.language", ABSENT, "de-AT", asked("language"), ("", "de"), VOICED),
    Change("voice.stt", "ears:hear-1", "ears:hear-2", asked("listener"), ("hear-1", "hear-2"), VOICED),
    Change("voice.tts", "ears:say-1", "ears:say-2", asked("speaker"), ("say-1", "say-2"), VOICED),
    Change("voice.ttsVoice", ABSENT, "nova", asked("voice"), ("alloy", "nova"), VOICED),
    # Each has one value, so all that it can do is refuse the others.
    Change("voice.transport", "streaming", "telephony", refused_with("phone calls"), ONLY_THE_FIRST),
    Change("voice.diarization", False, True, refused_with("one speaker from another"), ONLY_THE_FIRST),
    *(
        Change(f"voice.{key}", before, after, of_a_soul(field), sees, beside, "soul")
        for key, before, after, field, sees, beside in [
            ("voiceId", ABSENT, "onyx", "voice", ("alloy", "onyx"), None),
            ("languageCode", ABSENT, "fr-FR", "language", ("", "fr"), None),
            ("provider", "ears", "another", "voice", ("onyx", "alloy"), {"voice": {"voiceId": "onyx"}}),
        ]
    ),
]
