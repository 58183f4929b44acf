"""What of a run may be stored: the checks that need no model, applied without a report."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from runner.core.messages import Message
from runner.definitions.loader import Definition
from runner.safety.guardrails.checks import PatternCheck, pattern_check
from runner.safety.guardrails.entries import entries_of
from runner.safety.guardrails.screen import rewritten, texts_in
from runner.safety.judge import NoVerdict


class Masks:
    def __init__(self, definition: Definition) -> None:
        entries = [one for one in entries_of(definition) if one.id != "grounding-guard" and one.action != "warn"]
        self._input = [pattern_check(one) for one in entries if one.on == "input" and not one.needs_model]

    async def of_input(self, value: Any) -> Any:
        """Text or JSON as the input guardrails leave it, or None if they block it."""
        return await asyncio.to_thread(_masked, self._input, value) if self._input else value

    async def of_messages(self, messages: Sequence[Message]) -> list[Message]:
        """The same for an exchange, which is empty if they block it."""
        texts = await self.of_input([message.text for message in messages])
        return [replace(message, text=text) for message, text in zip(messages, texts or (), strict=False)]


def _masked(checks: Sequence[PatternCheck], value: Any) -> Any:
    try:
        for check in checks:
            if objection := check.violation_in(texts := list(texts_in(value))):
                if check.entry.action == "block":
                    return None
                value = rewritten(value, dict(zip(texts, objection.redacted, strict=True)))
    except (NoVerdict, ValueError):
        return None
    return value
