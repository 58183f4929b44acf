import random
import sqlite3
from contextlib import closing

from runner.search.words import terms


def test_stems_are_those_that_indexes_and_memories_hold():
    text = "as is possibly assemblies ably technology analogies eulogy trekking revved specced falling"
    assert " ".join(terms(text)) == "as is possibl assembl abli technolog analog eulogi trek rev spec fall"


def test_stems_agree_with_the_porter_tokenizer_of_sqlite():
    chance = random.Random(1)
    parts = ["ba", "tre", "o", "kk", "vv", "tt", "ll", "n", "bl", "log", "at", "iz", "ic", "al", "ful", "ous"]
    endings = ["", "s", "y", "ies", "ied", "ed", "ing", "ings", "ly", "ness", "ation", "ement", "e"]
    words = ["d" + "".join(chance.choices(parts, k=chance.randint(1, 3))) + chance.choice(endings) for _ in range(5000)]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE words USING fts5(text, tokenize = porter)")
        database.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)")
        database.execute("INSERT INTO words VALUES (?)", (" ".join(words),))
        expected = [stem for (stem,) in database.execute("SELECT term FROM stems ORDER BY offset")]
    assert terms(" ".join(words)) == expected
