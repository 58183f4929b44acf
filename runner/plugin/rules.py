"""Rules by which `diff` tells that a changed setting has loosened a safeguard."""

from collections.abc import Callable
from typing import Any, NamedTuple

LIMIT, APPROVAL = "A limit is loosened", "Approval is loosened"


class Unset:
    """Marks a setting that is absent. None would not do, because null is a value."""


UNSET = Unset()


class Rule(NamedTuple):
    """The first rule whose pattern matches a setting's dotted name decides."""

    pattern: str
    # Takes the old value and the new one. Either may be UNSET.
    loosens: Callable[[Any, Any], bool]
    verdict: str = ""


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def raised(old: Any, new: Any) -> bool:
    return old is not UNSET and not (is_number(old) and is_number(new) and new <= old)


def lowered(old: Any, new: Any) -> bool:
    return old is not UNSET and raised(new if new is not UNSET else None, old)


def items_of(value: Any) -> set[str]:
    return set() if value is UNSET else set(map(str, value if isinstance(value, list) else [value]))


def gained(old: Any, new: Any) -> bool:
    return bool(items_of(new) - items_of(old))


def widened(old: Any, new: Any) -> bool:
    """Whether an allow-list grew or went. Without such a list, everything is allowed."""
    return old not in (UNSET, "all") and (new is UNSET or gained(old, new))


def lost(old: Any, new: Any) -> bool:
    return gained(new, old) and "*" not in items_of(new)


def turned_off(old: Any, new: Any) -> bool:
    return old not in (UNSET, False) and new is not True and not isinstance(new, dict)


def never(old: Any, new: Any) -> bool:
    return False
