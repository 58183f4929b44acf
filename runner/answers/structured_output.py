"""`output`: validates the answer against a JSON Schema, and asks the model to repair it."""

import json
from collections.abc import Sequence
from dataclasses import replace

from runner.core.events import notice
from runner.core.messages import Json, Message
from runner.core.model import Failure, Reply, Request
from runner.core.results import Result
from runner.engine.layers import Layer, Next
from runner.engine.run import Run
from runner.formats.json_schema import with_declared_defaults
from runner.models.structured import read_answer


class StructuredOutput(Layer):
    def __init__(self, schema: Json | None, retries: int) -> None:
        self._schema, self._retries = schema, retries

    async def model(self, run: Run, request: Request, proceed: Next[Request, Reply]) -> Reply:
        return await proceed(run, replace(request, output=run.output or self._schema))

    async def turn(self, run: Run, messages: Sequence[Message], proceed: Next[Sequence[Message], Result]) -> Result:
        if (schema := run.output or self._schema) is None:
            return await proceed(run, messages)
        with run.withhold_text() as quiet:
            result = await proceed(quiet, messages)
            reading = read_answer(result.text, schema)
            repairs: list[int] = []
            while result.status == "completed" and reading.problems and len(repairs) < self._retries:
                run.emit(notice(f"{reading.failure_message(result.model)} Asking again."))
                repairs.append(len(result.messages))
                result = await proceed(quiet, [*result.messages, reading.request_to_repair])
                reading = read_answer(result.text, schema)
        # Later turns need not see the failed answers, nor our complaints about them.
        kept = tuple(one for at, one in enumerate(result.messages) if at not in repairs and at + 1 not in repairs)
        if result.status != "completed":
            return replace(result, messages=kept)
        if reading.problems:
            failure = Failure("invalidOutput", reading.failure_message(result.model))
            return replace(result, status="failed", error=failure, messages=kept[:-1])
        parsed = with_declared_defaults(reading.value, schema)
        run.release_text(text := json.dumps(parsed, ensure_ascii=False))
        return replace(result, text=text, parsed=parsed, messages=kept)
