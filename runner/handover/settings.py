"""The settings under `handover`. Staff can take a conversation over without them, so the defaults always apply."""

from functools import cache

from runner.core.messages import Json
from runner.definitions.loader import Definition
from runner.definitions.schema.validation import with_defaults
from runner.definitions.shape import Shape

TOOL = "hand_over"


@cache
def _defaults() -> Json:
    return dict(with_defaults({}, Shape.of_file("agent.schema.json").properties["handover"]))


def settings_of(definition: Definition) -> Json:
    return dict(definition.options.get("handover") or _defaults())


def words_of(definition: Definition) -> dict[str, str]:
    """What customers are told."""
    return dict(settings_of(definition)["words"])


def notify_of(definition: Definition) -> tuple[str, str] | None:
    """The channel in which staff are told, and the chat."""
    return next(iter(settings_of(definition).get("notify", {}).items()), None)
