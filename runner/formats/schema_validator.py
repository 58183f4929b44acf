"""jsonschema's validator, with the formats and JavaScript's patterns that it cannot check by itself."""

import json
import re
from collections.abc import Callable, Iterator
from datetime import datetime, time
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from referencing import Registry

from runner.core.first_release import is_first_release
from runner.core.messages import Json
from runner.formats.schema_drafts import to_current_draft
from runner.formats.schema_patterns import compile_pattern

_FORMATS = FormatChecker()


def _add_format(name: str, parse: Callable[[str], Any]) -> None:
    _FORMATS.checks(name, ValueError)(lambda value: not isinstance(value, str) or bool(parse(value)))


# jsonschema checks these only with further packages.
_add_format("date-time", datetime.fromisoformat)
_add_format("time", time.fromisoformat)
_add_format("uri", re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:\S*").fullmatch)


def _matches(pattern: str, text: str) -> bool:
    return bool(compile_pattern(pattern).search(text))


def _pattern(validator: Any, pattern: str, value: Any, schema: Json) -> Iterator[ValidationError]:
    if isinstance(value, str) and not _matches(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, patterns: Json, value: Any, schema: Json) -> Iterator[ValidationError]:
    for name in value if isinstance(value, dict) else ():
        for pattern, subschema in patterns.items():
            if _matches(pattern, name):
                yield from validator.descend(value[name], subschema, path=name, schema_path=pattern)


def _additional_properties(validator: Any, allowed: Any, value: Any, schema: Json) -> Iterator[ValidationError]:
    if isinstance(value, dict) and (patterns := schema.get("patternProperties")):
        value = {name: one for name, one in value.items() if not any(_matches(each, name) for each in patterns)}
        schema = {"properties": schema.get("properties", {})}
    yield from Draft202012Validator.VALIDATORS["additionalProperties"](validator, allowed, value, schema)


_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator,
    {"pattern": _pattern, "patternProperties": _pattern_properties, "additionalProperties": _additional_properties},
)


def iter_errors(value: Any, schema: Json) -> Iterator[ValidationError]:
    """A `$ref` is never fetched."""
    if is_first_release():
        # It knew neither `uri` nor older drafts.
        formats = FormatChecker(())
        formats.checkers = {name: check for name, check in _FORMATS.checkers.items() if name != "uri"}
        yield from Draft202012Validator(schema, registry=Registry(), format_checker=formats).iter_errors(value)
    else:
        yield from _validator_for(json.dumps(schema)).iter_errors(value)


@lru_cache(maxsize=256)
def _validator_for(schema_json: str) -> Any:
    return _Validator(to_current_draft(json.loads(schema_json)), registry=Registry(), format_checker=_FORMATS)
