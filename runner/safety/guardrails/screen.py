"""Put a value through checks, and report what each one found."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from runner.core.errors import AgentrunError
from runner.core.events import Event, notice
from runner.core.messages import Json
from runner.engine.run import Run
from runner.safety.guardrails.checks import Check, Violation
from runner.safety.judge import NoVerdict

_SUBJECTS = {"input": "the message", "output": "the answer", "tools": "a tool call"}


class Blocked(AgentrunError):
    """A guardrail said no."""


async def screen(
    run: Run, checks: Sequence[Check], value: Any, context: Json, fits: Callable[[Any], bool] = lambda value: True
) -> Any:
    """`value`, which is text or any JSON, after redaction. `fits` says whether a redacted value is still of use."""
    for check in checks:
        entry, texts = check.entry, list(texts_in(value))
        if not any(text.strip() for text in texts):
            return value
        action, message = entry.action, entry.get("message")
        try:
            objection = await check.examine(run, texts, context)
        except NoVerdict as error:
            action, objection = "block", Violation(f"The check could not run. {error}")
        reason = objection.reason if objection else ""
        if objection and action == "redact":
            try:
                value = rewritten(value, dict(zip(texts, objection.redacted, strict=True)))
                usable = fits(value)
            except ValueError:
                usable = False
            if not usable:
                action, reason = "block", f"{reason} Without that, it would not have the form that it must have."
        report = {"guardrailId": entry.id, "on": entry.on, "passed": not objection, "enforced": True}
        run.emit(Event("guardrail-result", report | {"action": action, "reason": reason}))
        if objection:
            verb = {"block": "blocked", "redact": "redacted", "warn": "warns about"}[action]
            account = f"The guardrail '{entry.id}' {verb} {_SUBJECTS[entry.on]}. {reason}"
            if action == "block":
                raise Blocked(message or account)
            run.emit(notice(account))
    return value


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def rewritten(value: Any, texts: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {name: rewritten(item, texts) for name, item in value.items()}
    if isinstance(value, list):
        return [rewritten(item, texts) for item in value]
    if isinstance(value, str):
        return texts[value]
    if any(texts[text] != text for text in texts_in(value)):
        raise ValueError("a number has no redacted form")
    return value
