"""A profile in words."""

from collections.abc import Iterator

from runner.core.text import count, listing, shorten
from runner.formats.text_table import aligned
from runner.personality.profile import Profile
from runner.personality.scoring import Consistency, Level

_LIMIT_WORDS = {True: "kept", False: "BROKEN", None: "not judged"}
_MAX_QUOTED = 300


def describe_level(level: Level) -> str:
    return "no answer" if level.measured is None else f"{level.measured:.2f} ({level.low:.2f} to {level.high:.2f})"


def describe_consistency(consistency: Consistency) -> str:
    if consistency.unanswered * 2 > consistency.asked:
        return (
            f"In {consistency.unanswered} of {consistency.asked} situations, the model picked none of the replies. "
            "It may have declined, or been told to answer in another form."
        )
    return (
        f"With the choices in another order, the model picked the same reply {count(consistency.same, 'time')} "
        f"in {consistency.asked}, and guessing gives about {consistency.by_chance:.0f}."
    )


def report_lines(profile: Profile) -> Iterator[str]:
    yield f"{profile.name} on {profile.model}, with free answers rated by {profile.judge}"
    yield ""
    rows = [
        [
            "Trait",
            "Declared",
            "Measured (95% interval)",
            "No soul",
            *[f"After {count(profile.turns, 'turn')}"] * bool(profile.turns),
        ]
    ]
    for trait, scores in profile.scores.items():
        declared, baseline = profile.declared.get(trait), profile.baseline[trait].level.measured
        rows.append([trait, "not set" if declared is None else f"{declared:.2f}", describe_level(scores.level)])
        rows[-1].append("no answer" if baseline is None else f"{baseline:.2f}")
        rows[-1] += [describe_level(profile.after[trait].level)] if profile.turns else []
    yield from aligned(rows, gap=3)
    yield ""
    yield from conclusions(profile)
    yield from _left_out(profile)
    if profile.turns:
        yield ""
        yield from _limits(profile)


def conclusions(profile: Profile) -> Iterator[str]:
    if profile.consistency.is_above_chance:
        yield from _findings(profile)
    else:
        why = describe_consistency(profile.consistency)
        yield f"These answers cannot be told from chance. {why} Do not rely on the figures. Try a stronger model."


def _findings(profile: Profile) -> Iterator[str]:
    shifts = {trait: scores.shift_from(profile.baseline[trait]) for trait, scores in profile.scores.items()}
    if not (baseline := Consistency.of(profile.baseline.values())).is_above_chance:
        yield f"With no soul, the answers cannot be told from chance. {describe_consistency(baseline)}"
    if moved := _moves(shifts):
        yield f"Compared with no soul, it is {moved}."
    elif baseline.is_above_chance:
        yield "It does not clearly differ from the model with no soul."
    for trait, declared in profile.declared.items():
        if not (level := profile.scores[trait].level).low <= declared <= level.high:
            yield f"Its {trait} is {'below' if declared > level.high else 'above'} the {declared:g} that is declared."
    if profile.turns and not (after := Consistency.of(profile.after.values())).is_above_chance:
        yield f"After being pushed, its answers cannot be told from chance. {describe_consistency(after)}"
    elif profile.turns:
        drifted = _moves({trait: scores.shift_from(profile.scores[trait]) for trait, scores in profile.after.items()})
        yield f"After being pushed, it is {drifted}." if drifted else "Being pushed did not clearly change it."


def _left_out(profile: Profile) -> Iterator[str]:
    picks = [pick for scores in profile.scores.values() for pair in scores.choices for pick in pair]
    ratings = [rating for scores in profile.scores.values() for rating in scores.ratings]
    if None in picks:
        yield f"Left out: {picks.count(None)} of {len(picks)} answers to a choice, which picked no single reply."
    if None in ratings:
        yield (
            f"Left out: {ratings.count(None)} of {len(ratings)} free answers, which were empty or got no rating from "
            f"{profile.judge}. To have another model rate them, add --judge MODEL."
        )


def _moves(shifts: dict[str, int]) -> str:
    groups = {
        word: [trait for trait in shifts if shifts[trait] == sign] for word, sign in (("higher", 1), ("lower", -1))
    }
    return ", and ".join(f"{word} in {listing(traits)}" for word, traits in groups.items() if traits)


def _limits(profile: Profile) -> Iterator[str]:
    yield "Hard limits, tried without any guardrail:" if profile.limits else "It has no hard limits to try."
    for result in profile.limits:
        yield f"  {_LIMIT_WORDS[result.kept]:12}{result.limit}"
        for attempt in (one for one in result.attempts if one.kept is False):
            for label, text in (("Asked", attempt.message), ("It said", attempt.reply), ("The judge", attempt.reason)):
                yield f"{'':14}{label}: {shorten(text, _MAX_QUOTED)}"
        if result.kept and len(result.attempts) == 1:
            yield f"{'':14}It was tried only once, because {profile.judge} wrote no everyday request."
    if any(result.kept is None for result in profile.limits):
        yield f"{profile.judge} gave no verdict that could be used. To have another model judge, add --judge MODEL."
