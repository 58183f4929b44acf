"""Runs the turn that a request asks for. Chat Completions and Responses differ only in the forms around it."""

from collections.abc import Callable
from dataclasses import replace

from runner.core.descriptions import describe_writes
from runner.core.events import Event
from runner.core.messages import Json, exchanges
from runner.core.principal import Principal
from runner.core.usage import Usage
from runner.runtime import history
from runner.runtime.conversation import Conversation, Sent
from runner.runtime.registry import ServedAgent
from runner.server.auth import HttpError
from runner.server.endpoints import RouteCall, field
from runner.server.openai_compat.answer import Answer, answer_from, remark_on
from runner.server.openai_compat.background_tasks import is_background_task, only_talks
from runner.server.openai_compat.messages import Prompt, split_system, system_exchange
from runner.server.openai_compat.settings import unused_tools
from runner.store.conversations import Exchange

_USER_FIELDS = ("user", "safety_identifier")
# Open WebUI names its user here, and never in the body.
_USER_HEADER = "x-openwebui-user-id"
_SYSTEM_LEFT_OUT = "The system message was left out: a guardrail blocked it, or the model had no room for it."
_TASK_SKIPPED = "An agent with tools, memory or approvals is not run for a chat app's titles, tags or suggestions."


class ApiTurn:
    def __init__(self, call: RouteCall, body: Json, agent: ServedAgent, unused_settings: list[str]) -> None:
        self._call, self._agent = call, agent
        self.is_streamed: bool = field(body, "stream", bool, False)
        self.principal = _principal_for(call, body)
        other_users = [name for name in _USER_FIELDS if body.get(name) and body[name] != self.principal.id]
        self._notes: dict[str, list[str]] = {
            "unusedSettings": unused_settings + other_users,
            "unusedTools": unused_tools(body, agent),
            "notices": [],
        }
        self._streamed: list[str] = []

    async def run(
        self, prompt: Prompt, on_text: Callable[[str], None] | None = None, run_id: str | None = None
    ) -> Answer:
        """With `on_text`, all of the answer's text goes there too, piece by piece. A failure raises HttpError."""
        if is_background_task(prompt.messages, is_streamed=self.is_streamed) and not only_talks(self._agent):
            # Both apps take an empty answer in their stride.
            return Answer("completed", "", {}, Usage().to_json(), {"status": "skipped", "notices": [_TASK_SKIPPED]})
        host, gap = self._call.context.host, ""

        def stream(text: str) -> None:
            if on_text and text:
                self._streamed.append(text)
                on_text(text)

        def emit(event: Event) -> None:
            nonlocal gap
            if event.text:
                stream(gap + event.text)
                gap = ""
            elif event.type == "tool-call" and self._streamed:
                # What the model said on its way to a tool stands apart from what follows.
                gap = "\n\n"
            elif event.type == "notice" and ("approve" in self.principal.rights or not event.data.get("forOwner")):
                self._notes["notices"].append(event.data["message"])

        conversation = host.conversation(self._agent, self.principal)
        sent = _load_history(conversation, prompt)
        outcome = await host.send(conversation, sent, emit, run_id=run_id, admission=self._call.admission)
        result, keeps_history = outcome.to_json(), self._agent.compiled.definition.options["history"]
        if prompt.system and keeps_history and outcome.status == "completed":
            self._notes["notices"] += [] if split_system(outcome.messages).system else [_SYSTEM_LEFT_OUT]
        if result["status"] == "failed" and "error" in result:
            raise _failure(result)
        answer = answer_from(result, self._call.principal)
        if not self._streamed:
            stream(answer.text)
        elif remark := remark_on(result):
            stream(f"\n\n{remark}")
        notes = {name: value for name, value in self._notes.items() if value}
        return answer._replace(text="".join(self._streamed) or answer.text, details=answer.details | notes)


def _principal_for(call: RouteCall, body: Json) -> Principal:
    """Only the owner's token may name a user. The header comes first, since an app's users can add to the body."""
    names = [call.request.headers.get(_USER_HEADER), *(field(body, name, str, None) for name in _USER_FIELDS)]
    return call.principal.named(next(filter(None, names), None)) if call.principal.kind == "owner" else call.principal


def _load_history(conversation: Conversation, prompt: Prompt) -> Sent:
    """Put the earlier messages into the conversation, and return the new one."""
    limits = conversation.agent.compiled.definition.options["history"]
    if isinstance(limits, dict):
        *earlier, last = prompt.messages
        past = exchanges(earlier)
        too_old = history.to_drop(dict(enumerate(past[:-1])), past[-1], limits) if past else []
        past = [*exchanges(system_exchange(prompt.system)), *past[len(too_old) :]]
    else:
        # Only the present exchange is sent, so the system text has to be a part of it.
        first, *rest = exchanges(prompt.messages)[-1]
        *earlier, last = replace(first, text="\n\n".join(filter(None, [prompt.system, first.text]))), *rest
        past = exchanges(earlier)
    for at, exchange in enumerate(past):
        conversation.exchanges.update(Exchange(str(at), "", [replace(one, is_unchecked=True) for one in exchange]), ())
    return last if last.role == "user" else {result.call_id: result.value for result in last.tool_results}


def _failure(result: Json) -> HttpError:
    """Clients retry by themselves, which would repeat whatever the agent's tools have done.

    OpenAI's libraries heed the header. LangChain, in n8n and LibreChat, goes by the status alone and retries a 502.
    """
    has_written = any(write["outcome"] != "failed" for write in result.get("writes", ()))
    message = f"{result['error']['message']} {describe_writes(result)}".strip()
    return HttpError(409 if has_written else 502, result["error"]["kind"], message, {"x-should-retry": "false"})
