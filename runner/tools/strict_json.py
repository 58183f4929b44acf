"""Parses the JSON that a tool gave."""

import json
from typing import Any

from runner.formats.json_schema import refuse_constant


def parse_json(text: str) -> Any:
    """Raises ValueError, also for what could not be stored or sent on to a model: NaN, or half of a character."""
    try:
        value = json.loads(text, parse_constant=refuse_constant)
        json.dumps(value, ensure_ascii=False).encode()
    except RecursionError:
        raise ValueError("It is nested too deeply.") from None
    return value
