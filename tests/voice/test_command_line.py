import av
import numpy as np
import pytest

from runner.voice.sound import Sound
from tests.support.provider import says
from tests.voice.support import QUESTION, question, seconds_of, silence


def save(path, codec, rate, layout, gain=1.0):
    samples = (np.frombuffer(question().samples, "<i2") * gain).astype("<i2")
    frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
    frame.rate = 16_000
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, rate, layout=layout)
        file.mux(stream.encode(frame))
        file.mux(stream.encode(None))


def test_a_recording_is_the_message_and_the_answer_is_spoken(project, provider, audio, voiced):
    provider.will(says("At **nine**. See [the hours](https://shop.example/h)."))
    outcome = project.run(voiced("language: de-AT, ttsVoice: nova"), "--attach", "question.wav", "--speak", "out.wav")

    assert (outcome.code, outcome.out) == (0, "At **nine**. See [the hours](https://shop.example/h).\n")
    assert f"Heard: {QUESTION}" in outcome.err
    assert provider.last.said == [("user", QUESTION)]
    assert (audio.heard[0]["model"], audio.heard[0]["language"]) == (b"hear-1", b"de")
    assert audio.sentences == ["At nine.", "See the hours."]
    assert (audio.said[0]["model"], audio.said[0]["voice"]) == ("say-1", "nova")
    assert set(audio.keys) == {"Bearer ears-secret-123456"}
    assert "authorization" not in provider.last.headers
    assert seconds_of((project.root / "out.wav").read_bytes()) == pytest.approx(0.2)


def test_a_souls_voice_and_a_vendors_own_variables(project, provider, audio):
    project.write(".env", f"OPENAI_BASE_URL={audio.url}\nOPENAI_API_KEY=sk-test-123456\n")
    project.write("souls/mo.md", "---\nvoice: {provider: openai, voiceId: onyx}\n---\nYou are Mo.")
    agent = project.agent("soul: mo\napiKey: chat-key-123456\nvoice: {tts: 'openai:tts-1'}")
    assert project.run(agent, "Hi", "--speak", "out.wav").code == 0
    assert (audio.said[0]["voice"], audio.keys) == ("onyx", ["Bearer sk-test-123456"])


@pytest.mark.parametrize(
    "form",
    [
        ("a.wav", "pcm_u8", 8000, "mono"),
        ("a.wav", "pcm_mulaw", 8000, "mono"),
        ("My Question.WAV", "pcm_s16le", 44_100, "stereo"),
        ("a.wav", "pcm_s24le", 48_000, "stereo"),
        ("a.wav", "pcm_f32le", 48_000, "stereo"),
        ("quiet.wav", "pcm_s16le", 22_050, "mono", 0.01),
        ("a.mp3", "mp3", 44_100, "stereo"),
        ("a.m4a", "aac", 44_100, "mono"),
        ("a.flac", "flac", 32_000, "stereo"),
        ("a.ogg", "libopus", 48_000, "mono"),
        ("a.webm", "libopus", 48_000, "stereo"),
        ("~draft.aiff", "pcm_s16be", 44_100, "stereo"),
    ],
)
def test_recordings_as_people_save_them(project, provider, audio, voiced, form):
    save(project.root / form[0], *form[1:])
    outcome = project.run(voiced(), "Answer this:", "--attach", form[0])
    assert outcome.code == 0, outcome.err
    assert provider.last.said == [("user", f"Answer this: {QUESTION}")]
    assert seconds_of(audio.heard[0]["file"]) == pytest.approx(question().seconds, abs=0.15)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lambda: Sound(silence(2), 16_000).wav(), "No speech was heard"),
        (lambda: Sound(np.random.default_rng(1).normal(0, 900, 48_000).astype("<i2").tobytes(), 16_000).wav(), "No sp"),
        (lambda: Sound(b"", 16_000).wav(), "bad.wav"),
        (lambda: b"", "empty, damaged"),
        (lambda: b"Not a sound.", "empty, damaged"),
        (lambda: b"ffconcat version 1.0\nfile question.wav\n", "empty, damaged"),
        (lambda: Sound(silence(601, 8000), 8000).wav(), "limit of 10 minutes"),
    ],
)
def test_a_useless_recording_goes_nowhere(project, provider, audio, voiced, content, words):
    project.write("bad.wav", content())
    outcome = project.run(voiced(), "--attach", "bad.wav")
    assert outcome.code == 2 and words in outcome.err
    assert not audio.heard and not provider.requests


@pytest.mark.parametrize("path", ["answer.mp3", "nowhere/answer.wav", "question.wav"])
def test_a_bad_name_for_the_answer_is_found_first(project, provider, voiced, path):
    assert project.run(voiced(), "--attach", "question.wav", "--speak", path).code == 2
    assert not provider.requests


@pytest.mark.parametrize("failure", [(401, b'{"error": {"message": "Bad ears-secret-123456"}}'), (200, b"<html>")])
def test_a_providers_failure_is_not_a_whole_answer(project, audio, voiced, failure):
    audio.failure = failure
    hearing = project.run(voiced(), "--attach", "question.wav", "--json")
    assert (hearing.code, hearing.json["error"]["kind"]) == (1, "voice")
    speaking = project.run(voiced(), "Hi", "--speak", "out.wav")
    assert (speaking.code, speaking.out) == (1, "Hello.\n")
    assert "out.wav was not written" in speaking.err
    assert "ears-secret" not in hearing.out + hearing.err + speaking.err


def test_a_model_that_cannot_be_downloaded(project, provider):
    project.write("question.wav", question().wav())
    for more in (["--attach", "question.wav"], ["Hi", "--speak", "out.wav"]):
        outcome = project.run(project.agent(), *more)
        assert outcome.code == 1 and "Could not download" in outcome.err
    assert not provider.requests


def test_a_blocked_answer_is_not_spoken(project, provider, audio, voiced):
    provider.will(says("Fine. ", "The word is swordfish."))
    outcome = project.run(voiced(more="guardrails: {output: [{words: [swordfish]}]}"), "Hi", "--speak", "out.wav")
    assert outcome.code == 3, outcome.err
    assert not audio.said and not (project.root / "out.wav").exists()


def test_speech_is_in_the_ledger_and_under_the_caps(project, provider, audio):
    project.write(".env", f"OPENAI_BASE_URL={audio.url}\nOPENAI_API_KEY=sk-test-123456\n")
    project.write("question.wav", question().wav())
    voice = "price: {input: 0, output: 0}\nvoice: {stt: 'openai:whisper-1', tts: 'openai:tts-1'}\n"
    project.run(project.agent(voice), "--attach", "question.wav", "--speak", "out.wav", "--user", "ana")
    rows = project.run("usage", "--by", "model,user", "--json").json["rows"]
    assert {row["model"]: row["costUSD"] for row in rows if row["user"] == "ana"} == pytest.approx(
        {"openai:whisper-1": question().seconds / 10_000, "openai:tts-1": 6 * 15e-6, "openai-compatible:test": 0}
    )
    agent = project.agent(voice + "controls: {maxDailyCostUSD: 0.0001}")
    refused = project.run(agent, "--attach", "question.wav")
    assert (refused.code, len(audio.heard)) == (3, 1) and "a day was reached" in refused.err
    assert "out.wav was not written" in project.run(agent, "Hi", "--speak", "out.wav").err and len(audio.said) == 1
