"""The JSON form in which values are stored and journal steps are hashed."""

import json
from collections.abc import Callable
from dataclasses import MISSING, Field, fields
from typing import Any, TypeVar

T = TypeVar("T")


def stored_as(*, v1: str) -> Callable[[type[T]], type[T]]:
    """Lets a dataclass be stored. `v1` names the fields of format version 1, in order, and never changes.

    A field that is added later needs a default, and is written only when it differs from that. So an upgrade changes
    no step's hash, and a run that waited across it repeats no work.
    """

    def register(cls: Any) -> Any:
        cls._stored_fields = names = v1.split()
        later = (one for one in fields(cls) if one.name not in names and one.metadata.get("stored", True))
        cls._later_fields = {one.name: _default(one) for one in later}
        return cls

    return register


def _default(field: Field[Any]) -> Any:
    if field.default is MISSING and field.default_factory is MISSING:
        raise TypeError(f"Stored values lack the new field '{field.name}', so it needs a default.")
    return field.default if field.default_factory is MISSING else field.default_factory()


def stored_form(value: Any) -> dict[str, Any]:
    """The fields of `value` to store. Raises AttributeError for a class without `stored_as`."""
    form = {name: getattr(value, name) for name in value._stored_fields}
    later = value._later_fields.items()
    return form | {name: now for name, default in later if (now := getattr(value, name)) != default} if later else form


_encoder = json.JSONEncoder(default=stored_form, separators=(",", ":"))


def encode(value: object) -> str:
    return _encoder.encode(value)
