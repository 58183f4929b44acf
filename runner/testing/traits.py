"""`traits` in a test: measures the traits that are named, and compares them with their bounds."""

from collections.abc import Iterator

from runner.core.messages import Json
from runner.definitions.problems import Problem
from runner.definitions.setting import Setting
from runner.personality.interview import Interview
from runner.personality.items import load_items
from runner.personality.report import describe_consistency, describe_level
from runner.personality.scoring import Consistency
from runner.plugin.node import Node


def trait_problems(traits: Setting, agent: Node) -> Iterator[Problem]:
    if agent.seats:
        hint = "Put the seat in a file of its own, and test that."
        yield Problem(traits.key_place, "An agency has no traits. Each of its seats has its own.", hint)
    if not traits.entries and not traits.has_errors:
        yield Problem(traits.key_place, "This is empty, so it checks nothing.")
    for trait in (one for one in traits.entries.values() if not one.has_errors):
        low, high = _bounds(trait.plain())
        if low > high:
            yield Problem(trait.key_place, "'min' is above 'max', so this can never pass.")
        elif (low, high) == (0, 1):
            yield Problem(trait.key_place, "This allows every level, so it checks nothing.", "For example:  {min: 0.7}")


async def unmet_traits(wanted: Json, interview: Interview) -> list[str]:
    """Raises Halt if a model fails, or the recording is stale."""
    measured = await interview.measure({trait: items for trait, items in load_items().items() if trait in wanted})
    unmet = []
    for trait, scores in measured.items():
        level, (low, high), answers = scores.level, _bounds(wanted[trait]), scores.answers
        if level.measured is None or answers.count(None) * 2 > len(answers):
            unmet.append(
                f"Its {trait} could not be measured: {answers.count(None)} of {len(answers)} answers were of no use."
            )
        # One trait has too few choices for the full test against chance, which a sound model would often fail.
        elif (consistency := Consistency.of([scores])).same <= consistency.by_chance:
            unmet.append(f"Its {trait} cannot be told from chance. {describe_consistency(consistency)}")
        elif not low <= (shown := round(level.measured, 2)) <= high:
            bound = f"at least {low:g}" if shown < low else f"at most {high:g}"
            unmet.append(f"Its {trait} is {describe_level(level)}, and should be {bound}.")
    return unmet


def _bounds(wanted: Json) -> tuple[float, float]:
    return wanted.get("min", 0), wanted.get("max", 1)
