"""Read an answer as JSON that fits a schema."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from runner.core.messages import Json, Message
from runner.core.patterns import lazy_pattern
from runner.formats.json_schema import refuse_constant, schema_errors
from runner.models.think_tags import after_thinking

_FENCED = lazy_pattern(r"```(?:json)?\s*\n(.*?)```", re.DOTALL | re.IGNORECASE)
_MAX_STARTS_TRIED = 50


class ParsedAnswer(NamedTuple):
    value: Any
    # Empty when it fits.
    problems: list[str]

    @property
    def request_to_repair(self) -> Message:
        listed = "\n".join(f"- {problem}" for problem in self.problems)
        return Message("user", f"That answer cannot be used:\n{listed}\nGive the whole answer again, as JSON only.")

    def failure_message(self, model: str) -> str:
        return f"The answer from {model} does not have the form that 'output' describes: {'; '.join(self.problems)}."


def read_answer(text: str, schema: Json) -> ParsedAnswer:
    """The first JSON that fits the schema: the whole text, a fenced block, or an object or list within it."""
    first = None
    for value in _candidates(text):
        reading = ParsedAnswer(value, schema_errors(value, schema))
        if not reading.problems:
            return reading
        first = first or reading
    return first or ParsedAnswer(None, ["it is not JSON"])


def _candidates(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(parse_constant=refuse_constant)
    with suppress(ValueError, RecursionError):
        yield decoder.decode(text)
    text = after_thinking(text)
    for piece in (text, *_FENCED.findall(text)):
        with suppress(ValueError, RecursionError):
            yield decoder.decode(piece)
    position = 0
    for _ in range(_MAX_STARTS_TRIED):
        if not (start := re.compile(r"[{\[]").search(text, position)):
            return
        try:
            value, position = decoder.raw_decode(text, start.start())
            yield value
        except json.JSONDecodeError as error:
            # Going on from where it broke keeps a part of a cut-off answer from passing for the whole.
            position = max(error.pos, start.end())
        except (ValueError, RecursionError):
            return
