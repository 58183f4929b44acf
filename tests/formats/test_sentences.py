import random

import pytest

from runner.formats import sentences
from runner.formats.sentences import SentenceSplitter

SPLITTERS = {name: one for name, one in vars(sentences).items() if isinstance(one, SentenceSplitter)}


@pytest.mark.parametrize(
    ("name", "marked"),
    [
        ("PLAIN", "Finds order 1.5. |Ask Dr. |Lee"),
        ("PASSAGES", 'He said "no." |Ask Dr. |Lee… |好。」|对'),
        ("STATEMENTS", "I live in St. Albans;| write to a@b.co\n|Why?| 好！？|对"),
        ("WRAPPED_TEXT", "One\nline. |Step 1. Go\n|- item\n\n|End"),
        ("STREAMED_TEXT", "1. Ask Dr. Lee, e.g. *now.* |It costs 3."),
        ("CLAIMS", "From 9 a.m. to 5 p.m. |Über uns: am 3. Mai.  |J. Smith"),
    ],
)
def test_where_sentences_end(name, marked):
    assert SPLITTERS[name].split(marked.replace("|", "")) == marked.split("|")


@pytest.mark.parametrize("name", SPLITTERS)
def test_no_text_is_lost(name):
    chance = random.Random(name)
    for _ in range(200):
        text = "".join(chance.choices(["Dr", "p.m", "A", "word", "1", *'..!?;。")  \n'], k=chance.randrange(30)))
        assert "".join(SPLITTERS[name].split(text)) == text
