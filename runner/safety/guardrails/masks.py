"""What of a run may be stored: the checks that need no model, applied without a report."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from runner.core.messages import Message
from runner.core.model import Reply, Request
from runner.definitions.loader import Definition
from runner.safety.guardrails.checks import Check, PatternCheck, pattern_check
from runner.safety.guardrails.entries import entries_of
from runner.safety.guardrails.screen import rewritten, texts_in
from runner.safety.judge import NoVerdict


class Masks:
    def __init__(self, checks: Sequence[Check]) -> None:
        self._checks = [one for one in checks if isinstance(one, PatternCheck) and one.entry.action != "warn"]

    @classmethod
    def of_input(cls, definition: Definition) -> "Masks":
        entries = (one for one in entries_of(definition) if one.on == "input" and one.id != "grounding-guard")
        return cls([pattern_check(one) for one in entries if not one.needs_model])

    async def apply(self, value: Any) -> Any:
        """Text or JSON as the checks leave it, or None if they block it."""
        return await asyncio.to_thread(self._apply, value) if self._checks else value

    async def apply_to_exchange(self, messages: Sequence[Message]) -> list[Message]:
        """The same for an exchange, which is empty if they block it."""
        texts = await self.apply([message.text for message in messages])
        return [replace(message, text=text) for message, text in zip(messages, texts or (), strict=False)]

    def _apply(self, value: Any) -> Any:
        try:
            for check in self._checks:
                if objection := check.violation_in(texts := list(texts_in(value))):
                    if check.entry.action == "block":
                        return None
                    value = rewritten(value, dict(zip(texts, objection.redacted, strict=True)))
        except (NoVerdict, ValueError):
            return None
        return value


class ReplyMasker:
    """Masks one turn's replies on their way to the journal.

    A resumed run has the masked replies, so each later request is journalled as that run will make it.
    """

    def __init__(self, masks: Masks) -> None:
        self._masks = masks
        self._masked: dict[str, str] = {}

    async def __call__(self, request: Request, reply: Reply) -> tuple[Request, Reply]:
        if self._masked:
            request = replace(request, messages=tuple(map(self._message, request.messages)))
        text = reply.message.text
        if text and (masked := await self._masks.apply(text)) not in (text, None):
            self._masked[text] = masked
        return request, replace(reply, message=self._message(reply.message))

    def _message(self, message: Message) -> Message:
        is_masked = message.role == "assistant" and message.text in self._masked
        return replace(message, text=self._masked[message.text], replay=None) if is_masked else message
