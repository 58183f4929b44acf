import pytest

from runner.voice.sentences import SentenceStream, sentences_in

CASES = [
    ("Hello there. It costs 3.50 today! Good?", ["Hello there.", "It costs 3.50 today!", "Good?"]),
    ("Ask Dr. Lee, e.g. on Monday. Fine.", ["Ask Dr. Lee, e.g. on Monday.", "Fine."]),
    ("# Hours\n\n- **Open** at _nine_.\n1. Come in\n\n---\n> Shut", ["Hours", "Open at nine.", "1. Come in", "Shut"]),
    ("**Yes. We do.** Come.", ["Yes.", "We do.", "Come."]),
    ("See [our menu. Today](https://a.example/m_1?x=1) now [1].", ["See our menu. Today now."]),
    ("Go to https://www.shop.example/a/b?c=d. Or <https://b.example/x>", ["Go to shop.example.", "Or b.example"]),
    ("Run:\n```sh\nrm x. y\n\nls\n```\nThen `my_tool --fast()`.", ["Run:", "Then my tool fast."]),
    ("Code:\n\n    a = b. c\n\n- One\n    - Two. Three", ["Code:", "One", "Two.", "Three"]),
    ("| Day | Open |\n|---|:-:|\n| Mon | 9 |", ["Day, Open", "Mon, 9"]),
    ("Done 🎉<br>It is 20° &amp; dry, for $5", ["Done It is 20° & dry, for $5"]),
    ("你好。再见。", ["你好。", "再见。"]),
    ("```\nnever closed. Still code", []),
]


@pytest.mark.parametrize(("text", "spoken"), CASES)
def test_markdown_becomes_words_however_it_is_cut(text, spoken):
    assert sentences_in(text) == spoken
    sentences = SentenceStream()
    assert [one for letter in text for one in sentences.add(letter)] + sentences.finish() == spoken


def test_text_without_full_stops_is_still_cut():
    pieces = sentences_in("word " * 1000)
    assert max(map(len, pieces)) <= 400
    assert " ".join(pieces).split() == ["word"] * 1000
