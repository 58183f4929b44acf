"""Replies in each platform's markup, cut to its limit."""

import random
import re
import time

import pytest

from runner.channels import markup
from runner.channels.splitter import split
from runner.channels.styled_text import literal, spans_of

FORMS = [
    *(
        "%s",
        "%s",
        "%s.",
        "**%s**",
        "*%s*",
        "~~%s~~",
        "`%s`",
        "***%s***",
        "**%s",
        "%s*",
        "`%s",
        "<%s>",
        "[%s]",
        "%s😀😀",
    ),
    *("[%s](tg://user?id=1)", "[see](https://shop.example/%s)", "![%s](a.png)", "https://shop.example/a_%s", "@%s"),
    *("\n\n# %s\n", "\n- %s", "\n1. %s", "\n> %s", "\n\n%s", "\n```\n%s", "\n```py\n%s\n```\n", "\n\n[%s]: a\n\n"),
    *(
        "\n\n|a|b|\n|-|-|\n|c|d|%s|\n\n",
        "`` ``` %s``",
        "<!channel> %s",
        "<@U1> %s",
        "@**%s**",
        "& < \\ || %s",
        "\ud83d %s",
    ),
]
WORD = re.compile(r"w\d+x")


def slack_text(part):
    message = markup.for_slack(part)
    elements = [one for section in message["blocks"][0]["elements"] for one in section["elements"]]
    assert markup.units(message["text"]) <= 4000 and not {"<", ">"} & {*message["text"]}
    assert all(one["text"] if one["type"] == "text" else one["url"].startswith("http") for one in elements)
    return "".join(one.get("text") or one["url"] for one in elements)


def telegram_text(part):
    text, entities = markup.for_telegram(part)
    assert markup.units(text) <= 4096 and len(entities) <= 100
    outside_code = bytearray(text.encode("utf-16-le"))
    for entity in entities:
        start, end = 2 * entity["offset"], 2 * (entity["offset"] + entity["length"])
        assert start < end <= len(outside_code) and outside_code[start:end].decode("utf-16-le")
        if entity["type"] in ("code", "pre"):
            outside_code[start:end] = b" \0" * entity["length"]
    assert not re.search(r"(?<!\w)@\w", outside_code.decode("utf-16-le"))
    return text


def discord_text(part):
    text = markup.for_discord(part)
    assert markup.units(text) <= 2000
    rest = re.sub(r"\\.|```[\w+-]*\n.*?\n```|`` .*? ``|`[^`]+`|<https?://[^\s>]+>", "x", text, flags=re.DOTALL)
    rest = re.sub(r"(\*{1,3})(?=\S)[^*]+(?<=\S)\1", lambda found: found[0].strip("*"), rest)
    assert not {*"`*<@["} & {*rest} and rest.count("~~") % 2 == 0, text
    return text


PLATFORMS = [(markup.SLACK, slack_text), (markup.TELEGRAM, telegram_text), (markup.DISCORD, discord_text)]
each_platform = pytest.mark.parametrize(("measure", "checked"), PLATFORMS, ids=["slack", "telegram", "discord"])


@each_platform
def test_every_part_fits_and_is_well_formed_and_no_word_is_lost(measure, checked):
    for seed in range(40):
        dice = random.Random(seed)
        forms = dice.sample(FORMS, dice.randint(1, 12))
        text = " ".join(dice.choice(forms) % f"w{n}x" for n in range(dice.choice([3, 60, 900])))
        for spans in (spans_of(text), literal(text, "block")):
            parts = [checked(part) for part in split(spans, *measure)]
            assert all(part.strip() for part in parts), seed
            assert [word for part in parts for word in WORD.findall(part)] == WORD.findall(text), seed


@each_platform
def test_a_code_block_that_fits_is_not_cut(measure, checked):
    code = "\n\n".join(f"line {n}" for n in range(150))
    text = f"{'word ' * (measure.limit // 6)}\n\n```py\n{code}\n```\n\n{'word ' * 900}"
    assert any(code in checked(part) for part in split(spans_of(text), *measure))


@each_platform
def test_awkward_text_takes_linear_time(measure, checked):
    for piece in ("x", "😀", "<", "*a* ", "`", "> ", "@", "http://a("):
        began = time.process_time()
        assert [checked(part) for part in split(spans_of(piece * 8000), *measure)]
        assert time.process_time() - began < 3, piece


@pytest.mark.parametrize(
    ("markdown", "sent"),
    [
        ("# Menu\n\n- **tea** or _coffee_\n  - iced\n\nDone", "**Menu**\n\n• **tea** or *coffee*\n    • iced\n\nDone"),
        ("[Shop](https://shop.example/a_b)", "Shop (<https://shop.example/a_b>)"),
        ("42.", "42."),
        ("2 * 3 <@1> @here", r"2 \* 3 \<\@1> \@here"),
        ("> " * 30 + "deep", "> " * 30 + "deep"),
        ("[]()", r"\[]()"),
    ],
)
def test_how_it_looks_in_discord(markdown, sent):
    assert [markup.for_discord(part) for part in split(spans_of(markdown), *markup.DISCORD)] == [sent]
