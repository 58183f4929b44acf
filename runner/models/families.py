"""What a model can do, inferred from its name. A name newer than any we know gets its family's newest rules."""

import re
from typing import NamedTuple

from runner.core.messages import Json
from runner.core.patterns import lazy_pattern
from runner.models.providers import Provider

LEVELS = ("low", "medium", "high", "xhigh", "max")
_NEWEST = (99, 0)
# Two digits at most, so that a date is never taken for a minor version.
_VERSION = r"(?P<major>\d{1,2})(?:[-.](?P<minor>\d{1,2}))?(?!\d)"
_CLAUDE = (
    lazy_pattern(rf"claude-(?P<tier>[a-z]+)-{_VERSION}"),
    lazy_pattern(rf"claude-{_VERSION}-(?P<tier>[a-z]+)"),
    lazy_pattern(r"claude-(?P<tier>[a-z]+)(?P<major>)(?P<minor>)"),
)
_GPT = lazy_pattern(r"(?:^|[/.])(?:gpt-(?P<major>\d)(?:\.(?P<minor>\d+))?|(?P<o>o)\d)(?P<tier>[\w.-]*)")
_GEMINI = lazy_pattern(r"gemini-(?:(?P<major>\d+)(?:\.(?P<minor>\d+))?-?)?(?P<tier>.*)")
_OTHER_REASONER = lazy_pattern(
    r"reason|thinking|\br1\b|gpt-oss|qwq|qwen3|magistral|glm-[4-9]|minimax-m|kimi-k[2-9]|grok-[3-9]"
    r"|deepseek-(flash|v[4-9])|mistral-large-(latest|[4-9]\b)|muse-"
)

# Models of no known family whose provider takes `reasoning_effort`: a pattern, the levels, and how thinking stops.
_TAKE_AN_EFFORT: dict[str, list[tuple[str, tuple[str, ...], str]]] = {
    "deepseek": [(r"deepseek-(flash|v[4-9])", LEVELS, "disabled")],
    "xai": [(r"grok-4\.3\b", LEVELS[:3], "disabled"), (r"grok-4\.[5-9]\b", LEVELS[:3], "lowEffort")],
    "groq": [(r"openai/gpt-oss-\d", LEVELS[:3], "lowEffort")],
    "cerebras": [(r"gpt-oss-\d", LEVELS[:3], "lowEffort")],
}


class Lineage(NamedTuple):
    # claude, gpt, gemini, or empty.
    family: str = ""
    tier: str = ""
    version: tuple[int, int] = (0, 0)


def lineage_of(model: str) -> Lineage:
    """A model's family, tier and version, from its name as its maker, a cloud or a router spells it."""
    name = model.lower()
    claude = (("claude", one) for one in _CLAUDE if "claude" in name)
    for family, pattern in (*claude, ("gpt", _GPT), ("gemini", _GEMINI)):
        if match := pattern.search(name):
            if match.groupdict().get("o"):
                return Lineage(family, "o" + match["tier"], (5, 0))
            version = (int(match["major"]), int(match["minor"] or 0)) if match["major"] else _NEWEST
            return Lineage(family, match["tier"], version)
    return Lineage()


def probably_reasons(model: str) -> bool:
    """Whether a model of no known family probably reasons. Only the output cap depends on this guess."""
    return bool(_OTHER_REASONER.search(model.lower()))


def inferred_capabilities(model: str, provider: Provider) -> Json:
    """What the name implies, with the keys of the `capabilities` setting."""
    lineage = lineage_of(model)
    infer = {"claude": _claude, "gpt": _gpt, "gemini": _gemini}.get(lineage.family)
    for pattern, levels, off in _TAKE_AN_EFFORT.get(provider.name, ()):
        if re.match(pattern, model):
            return {"thinking": True, "thinkingLevels": list(levels), "thinkingOff": off}
    return infer(lineage, provider) if infer else {}


def _claude(lineage: Lineage, provider: Provider) -> Json:
    _, tier, version = lineage
    first_party = provider.name == "anthropic"
    speaks_messages = first_party or provider.name in ("bedrock", "vertex")
    if version >= (5, 0) and (tier not in ("sonnet", "haiku") or (tier == "sonnet" and version > (5, 5))):
        off = "lowEffort"
    elif version >= (5, 0):
        off = "betweenTools" if tier == "sonnet" and version >= (5, 5) else "disabled"
    else:
        off = "omit"
    # Bedrock refuses `strict` and a format for the older models, and for many of the newer ones.
    has_schemas = version >= (4, 5) or (tier, version) == ("opus", (4, 1))
    has_schemas = (4, 5) <= version <= (4, 6) if provider.cloud == "aws" else has_schemas
    web_tools = []
    if version >= (4, 0) and (first_party or provider.name == "vertex"):
        web_tools = ["webSearch", "webFetch"] if first_party else ["webSearch"]
    if first_party and (version >= (4, 6) or (tier, version) == ("haiku", (4, 5))):
        web_tools.append("advisor")
    return {
        "vision": True,
        "caching": speaks_messages or provider.cloud == "aws",
        "thinking": version >= (3, 7),
        "thinkingLevels": [level for level in LEVELS if level != "xhigh" or version != (4, 6)],
        "thinkingOff": off,
        "structuredOutput": speaks_messages and has_schemas,
        "refusalFallback": first_party
        and version >= {"opus": (5, 0), "sonnet": (5, 5), "fable": (5, 1)}.get(tier, (100, 0)),
        "taskBudget": first_party and version >= {"opus": (4, 7), "sonnet": (5, 5), "haiku": (5, 5)}.get(tier, (5, 0)),
        "webTools": web_tools,
    }


def _gpt(lineage: Lineage, provider: Provider) -> Json:
    _, tier, version = lineage
    can_stop = version >= (5, 1) and not re.search("pro|codex", tier)
    if version >= (6, 0):
        can_stop = can_stop and bool(re.search("luna|terra" + "|sol" * (version == (6, 0)), tier))
    return {
        "vision": version >= (4, 0),
        "caching": True,
        "thinking": version >= (5, 0) and "chat" not in tier,
        "thinkingLevels": list(LEVELS[: 4 if version >= (5, 5) else 3]),
        "thinkingOff": "disabled" if can_stop else "lowEffort",
    }


def _gemini(lineage: Lineage, provider: Provider) -> Json:
    _, tier, version = lineage
    can_stop = "flash" in tier and (version < (3, 7) or "lite" in tier)
    return {
        "vision": True,
        "caching": True,
        "thinking": version >= (2, 5),
        "thinkingLevels": list(LEVELS[:3]),
        "thinkingOff": "disabled" if can_stop else "lowEffort",
        "structuredOutput": version >= (2, 5) and provider.name in ("gemini", "vertex"),
    }
