"""Put an approval request to the person at the terminal."""

import asyncio
import json
import sys
from collections.abc import Callable

from runner.cli.exits import say
from runner.cli.terminal.streams import is_terminal
from runner.core.approvals import FIXED, ApprovalRequest, Decision
from runner.core.descriptions import describe_approval, describe_asker
from runner.core.errors import InputError
from runner.core.text import strip_control_codes
from runner.engine.halt import Halt


class _Interrupted(Exception):
    pass


def is_interactive() -> bool:
    return is_terminal(sys.stdin) and is_terminal(sys.stderr)


def typed_value(text: str, name: str, request: ApprovalRequest) -> object:
    """What a person typed for an argument, as the kind of value that the tool takes."""
    from runner.definitions.yaml.scalars import typed

    kinds = request["details"].get("parameters", {}).get("properties", {}).get(name, {}).get("type", ())
    kinds = (kinds,) if isinstance(kinds, str) else tuple(kinds)
    if kinds and not {"array", "object"} & set(kinds):
        return typed(text, kinds)
    try:
        return json.loads(text)
    except ValueError:
        return text


class ApprovalPrompt:
    def __init__(self, clear_the_way: Callable[[], None]) -> None:
        self._clear_the_way = clear_the_way
        self._one_at_a_time = asyncio.Lock()

    async def __call__(self, request: ApprovalRequest) -> Decision:
        async with self._one_at_a_time:
            self._clear_the_way()
            say(f"\n{strip_control_codes(describe_approval(request))}")
            if request["askedBy"]:
                say(strip_control_codes(describe_asker(request)))
            _forget_typed_keys()
            try:
                return await self._decide(request)
            except (_Interrupted, EOFError):
                raise Halt("aborted") from None

    async def _decide(self, request: ApprovalRequest) -> Decision:
        from runner.runtime.run_lookup import decision_on

        can_edit = request["type"] == "output" or (request["type"] == "tool" and request["details"]["args"])
        while True:
            answer = (await _line(f"Allow this? (y)es, (n)o{', (e)dit' if can_edit else ''}: ")).strip().lower()
            if answer in ("y", "yes", "n", "no"):
                return decision_on(request, answer[0] == "y")
            if answer in ("e", "edit") and request["type"] == "output":
                return decision_on(request, True, answer=await _line("Answer: ", request["details"]["output"]))
            if answer in ("e", "edit") and can_edit:
                changes, fields = {}, request["details"]["parameters"].get("properties", {})
                for name, value in request["details"]["args"].items():
                    if isinstance(fields.get(name), dict) and fields[name].get(FIXED):
                        continue
                    shown = strip_control_codes(value) if isinstance(value, str) else json.dumps(value)
                    changes[name] = typed_value(await _line(f"{strip_control_codes(name)}: ", shown), name, request)
                try:
                    return decision_on(request, True, changes=changes)
                except InputError as error:
                    say(error)


async def _line(label: str, default: str = "") -> str:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    session: PromptSession[str] = PromptSession(output=create_output(sys.stderr), interrupt_exception=_Interrupted)
    return await session.prompt_async(label, default=default, handle_sigint=False)


def _forget_typed_keys() -> None:
    """Discard type-ahead, which is no answer to a question that had not appeared yet."""
    from prompt_toolkit.input import create_input
    from prompt_toolkit.input.typeahead import clear_typeahead

    clear_typeahead(create_input())
    if sys.platform != "win32":
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
