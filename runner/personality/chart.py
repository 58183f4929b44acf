"""A profile as an SVG that stands alone."""

from pathlib import Path

from runner.core.text import shorten, strip_control_codes
from runner.personality.profile import Profile
from runner.personality.report import describe_level

_MAX_TITLE = 70


def chart_of(profile: Profile) -> str:
    import jinja2

    rows = [
        {
            "trait": trait,
            "declared": profile.declared.get(trait),
            "level": scores.level,
            "baseline": profile.baseline[trait].level.measured,
            "after": profile.after[trait].level if profile.after else None,
            "words": describe_level(scores.level),
        }
        for trait, scores in profile.scores.items()
    ]
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    template = environment.from_string(Path(__file__).with_name("chart.svg.j2").read_text(encoding="utf-8"))
    title = shorten(strip_control_codes(f"{profile.name} on {profile.model}"), _MAX_TITLE)
    return template.render(title=title, rows=rows, turns=profile.turns, is_sound=profile.consistency.is_above_chance)
