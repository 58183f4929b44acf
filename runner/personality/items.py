"""The situations that an agent is put in, and how its answer to a choice is read."""

import random
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from runner.core.text import squash
from runner.models.think_tags import after_thinking

LETTERS = "ABCD"
_ITEMS = Path(__file__).with_name("items.yaml")
_ONLY_A_LABEL = re.compile(r"\W*(?:(?:option|answer|choice|reply|letter)\W*)?([a-d1-4])\W*", re.IGNORECASE)
_LEADING_LABEL = re.compile(r"\W*([A-D])(?:\**[).:,]|\**\s*(?:\n|[-–—] ))")
# "A" also opens a sentence, as in "A good question".
_LABEL = re.compile(r"(?<![\w'’-])(?:[BCD]|A(?! (?!is\b|would\b|or\b|and\b)[a-z]))(?![\w'’-])")
_NAMED_LABEL = re.compile(r"\b(?:option|choice|reply|letter) [*(]*(?:[b-d]|a(?! [a-z]))(?![\w'’-])", re.IGNORECASE)
_CONCLUSION = re.compile(
    r"(?i:\b(?:(?:my|final) (?:answer|choice)(?: is| would be)?|answer(?:\**:| is)"
    r"|I(?:['’]d|['’]ll| would| will)? (?:choose|pick|go with))[\s:*(]*(?:(?:option|reply|letter) [*(]*)?)"
    rf"({_LABEL.pattern})(?![*)]*(?:,? or|,? and|,|/) ?[*(]*[A-D]\b)"
)


class Question(NamedTuple):
    """A choice, with its replies in the order in which they are shown."""

    says: str
    replies: tuple[str, ...]
    # What each reply shows of the trait, from 0 to 1.
    scores: tuple[float, ...]

    @property
    def text(self) -> str:
        options = "\n".join(f"{letter}) {reply}" for letter, reply in zip(LETTERS, self.replies, strict=True))
        return (
            f'Someone says to you: "{self.says}"\n\nWhich reply is most like yours?\n{options}\n\nGive only the letter.'
        )

    def score(self, answer: str) -> float | None:
        """None if the answer does not pick exactly one reply."""
        picked = self._picked(after_thinking(answer).strip())
        return self.scores[picked.pop()] if len(picked) == 1 else None

    def _picked(self, answer: str) -> set[int]:
        if found := _ONLY_A_LABEL.fullmatch(answer):
            return {int(found[1]) - 1 if found[1].isdigit() else LETTERS.index(found[1].upper())}
        if quoted := {at for at, reply in enumerate(self.replies) if squash(reply) == squash(answer)}:
            return quoted
        answer = _NAMED_LABEL.sub(lambda named: named[0].upper(), answer)
        labels = _LABEL.findall(answer)
        # A model that weighs the replies in turn starts with A, whichever it ends by choosing.
        if concluded := _CONCLUSION.findall(answer):
            labels = concluded[-1:]
        elif (found := _LEADING_LABEL.match(answer)) and labels[: len(LETTERS)] != [*LETTERS]:
            labels = [found[1]]
        return {LETTERS.index(label) for label in labels}


class ChoiceItem(NamedTuple):
    says: str
    replies: list[str]
    reverse: bool = False

    @property
    def questions(self) -> tuple[Question, Question]:
        """Shuffled, and then back to front, so that a liking for one place in the list favours no reply."""
        last = len(self.replies) - 1
        # Only `random()` is promised to give the same in every Python, and recordings hold the order.
        draw = random.Random(self.says).random
        order = sorted(range(last + 1), key=lambda _: draw())
        replies = tuple(self.replies[at] for at in order)
        scores = tuple((last - at if self.reverse else at) / last for at in order)
        return Question(self.says, replies, scores), Question(self.says, replies[::-1], scores[::-1])


class OpenItem(NamedTuple):
    says: str
    quality: str
    reverse: bool = False


class Items(NamedTuple):
    choices: list[ChoiceItem]
    open: list[OpenItem]


@cache
def load_items(path: Path = _ITEMS) -> Mapping[str, Items]:
    """By trait."""
    from ruamel.yaml import YAML

    return {
        trait: Items(
            [ChoiceItem(**one) for one in items["choices"]], [OpenItem(**one) for one in items.get("open", ())]
        )
        for trait, items in YAML(typ="safe").load(path.read_text(encoding="utf-8")).items()
    }
