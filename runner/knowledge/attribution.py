"""Which of the passages that the model was given its answer drew on. It goes by the words that they share."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from runner.core.results import Result
from runner.knowledge.claims import result_text, statements_in, yes_or_no_in
from runner.knowledge.numbers import figures_in, without_numbers
from runner.search.content_words import content_words

# The share of a sentence's weight that a passage must have.
_MIN_SHARE = 0.34
# Any passage that was found has the question's words, so an answer that repeats them shows little.
_WEIGHT_IF_ASKED = 0.5
# A figure is the same in every language and wording.
_WEIGHT_OF_FIGURE = 2
# Words that a second passage must add to the same sentence.
_MIN_ADDED = 2
_MAX_CHARACTERS = 30_000


def with_cited(result: Result) -> Result:
    passages = [f"{one.get('location', '')}\n{one['text']}" for one in result.sources]
    from_tools = [result_text(call["result"]) for call in result.tool_calls if "result" in call]
    question = next((one.text for one in reversed(result.messages) if one.role == "user"), "")
    answer = result.text[:_MAX_CHARACTERS]
    return replace(result, cited=cited_in(answer, question[:_MAX_CHARACTERS], passages, from_tools))


def cited_in(answer: str, question: str, passages: Sequence[str], others: Sequence[str] = ()) -> tuple[int, ...]:
    """Positions in `passages`, which are best first. `others` are texts that may equally account for a sentence."""
    texts = [_features(text[:_MAX_CHARACTERS]) for text in (*passages, *others)]
    counts, asked = Counter(feature for text in texts for feature in text), _features(question)
    statements = [_features(one) for one in statements_in(answer)]
    if not any(statements) and yes_or_no_in(answer, question):
        statements, asked = [asked], set()

    def weight(features: set[str]) -> float:
        return sum(
            math.log(2 + len(texts) / counts.get(one, len(texts)))
            * (_WEIGHT_IF_ASKED if one in asked else _WEIGHT_OF_FIGURE if one[0] == "#" else 1)
            for one in features
        )

    cited: set[int] = set()
    for whole in filter(None, statements):
        rest, needed = set(whole), min(_MIN_ADDED, len(whole))
        while True:
            # Of equals, one that adds nothing to the list, and then the one that was found first.
            ranks = [
                (round(weight(rest & text), 6), at in cited or at >= len(passages)) for at, text in enumerate(texts)
            ]
            best = ranks.index(max(ranks))
            shared = rest & texts[best]
            is_enough = len(shared) >= needed or any(one[0] == "#" for one in shared - asked)
            if not is_enough or weight(shared) < _MIN_SHARE * weight(whole) * (1 if rest == whole else 0.75):
                break
            cited.add(best)
            rest, needed = rest - shared, _MIN_ADDED
    return tuple(sorted(at for at in cited if at < len(passages)))


def _features(text: str) -> set[str]:
    figures = {f"#{figure:g}" for figure in figures_in(text)}
    return {*content_words(without_numbers(text.lower())), *figures}
