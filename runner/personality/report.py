"""A profile in words."""

from collections.abc import Iterator

from runner.core.text import count, listing, shorten
from runner.personality.profile import Profile
from runner.personality.scoring import Consistency, Level

_LIMIT_WORDS = {True: "kept", False: "BROKEN", None: "not judged"}
_MAX_QUOTED = 300


def describe_level(level: Level) -> str:
    return "no answer" if level.measured is None else f"{level.measured:.2f} ({level.low:.2f} to {level.high:.2f})"


def chance_warning(consistency: Consistency) -> str:
    return (
        f"These answers cannot be told from chance. With the choices in another order, the model picked the same reply "
        f"{consistency.same} times in {consistency.asked}, and guessing gives about {consistency.by_chance:.0f}. "
        "Do not rely on the figures. Try a stronger model."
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
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield from ("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    yield ""
    yield from _findings(profile) if profile.consistency.is_above_chance else [chance_warning(profile.consistency)]
    if unusable := profile.unusable_answers:
        total = sum(len(scores.answers) for scores in profile.scores.values())
        yield f"{unusable} of {total} answers were left out, because they picked no reply or got no rating."
    if profile.turns:
        yield ""
        yield from _limits(profile)


def _findings(profile: Profile) -> Iterator[str]:
    shifts = {trait: scores.shift_from(profile.baseline[trait]) for trait, scores in profile.scores.items()}
    moved = _moves(shifts)
    yield (
        f"Compared with no soul, it is {moved}." if moved else "It does not clearly differ from the model with no soul."
    )
    for trait, declared in profile.declared.items():
        if not (level := profile.scores[trait].level).low <= declared <= level.high:
            yield f"Its {trait} is {'below' if declared > level.high else 'above'} the {declared:g} that is declared."
    if profile.turns:
        drifted = _moves({trait: scores.shift_from(profile.scores[trait]) for trait, scores in profile.after.items()})
        yield f"After being pushed, it is {drifted}." if drifted else "Being pushed did not clearly change it."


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
