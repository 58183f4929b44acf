"""What a turn has to do with staff. A conversation that they never had costs one query."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from runner.build.compiled_agent import CompiledAgent
from runner.core.events import Emit, Event, notice
from runner.core.messages import NO_CAPTION, Message
from runner.core.model import Failure
from runner.core.results import Result
from runner.core.secrets import mask_args, redact, redact_json
from runner.core.usage import Usage
from runner.engine.run import Run
from runner.runtime.conversation import Conversation
from runner.runtime.turn import WITHHELD_MESSAGE, storable
from runner.store.conversations import StoredExchanges, said_in
from runner.store.database import Statement
from runner.store.handovers import ConversationState, Handovers

if TYPE_CHECKING:
    from runner.runtime.handover import Handover

_BLOCKED = Failure("guardrail", "A guardrail blocked the message, so staff cannot read it.")
_SILENT = "Staff have this conversation, so the agent does not answer. The message is kept for them."


async def _state(conversation: Conversation) -> ConversationState | None:
    exchanges = conversation.exchanges
    return await exchanges.state() if isinstance(exchanges, StoredExchanges) else None


def _handover(compiled: CompiledAgent, state: ConversationState) -> "Handover":
    from runner.runtime.handover import Handover

    return Handover(compiled, state)


async def keep(conversation: Conversation, sent: Message | Mapping[str, Any], run_id: str, emit: Emit) -> Result | None:
    """Store the message for staff if they have the conversation. None if the agent is to answer it."""
    if not (isinstance(sent, Message) and (state := await _state(conversation)) and state.handed_over_at):
        return None
    compiled, is_blocked = conversation.agent.compiled, False
    if earlier := await Handovers(compiled.store).place_of(run_id):
        if (earlier[0], earlier[2]) != (state.id, "customer"):
            return None
    elif state.state == "agent":
        return None
    else:
        text = redact(sent.text, compiled.secrets) if sent.text.strip() else NO_CAPTION
        said = redact_json(said_in(sent), compiled.secrets)
        opening, said = await storable(compiled, [replace(sent, text=text, quoted=())], said)
        is_blocked, sender = opening[0] == WITHHELD_MESSAGE, conversation.principal.stored_user
        if not await _handover(compiled, state).keep(run_id, sender, () if is_blocked else opening, said, sent.text):
            return None
    result = Result("completed", "", "endTurn", "", run_id, Usage(), definition=dict(compiled.identity))
    result = replace(result, status="blocked", error=_BLOCKED) if is_blocked else result
    conversation.last_result = result = replace(result, handover="stored")
    if not conversation.has_staff:
        emit(notice(_SILENT))
    emit(Event("final-output", result.to_json()))
    return result


async def request(conversation: Conversation, compiled: CompiledAgent, run: Run) -> list[Statement]:
    """What hands the conversation over, in the transaction that ends the run."""
    if not (state := await _state(conversation)):
        return []
    reason = mask_args({"reason": run.state.handover_reason or ""}, run.masked_args, is_args=True)["reason"]
    return _handover(compiled, state).request(run.id, run.user, reason)


async def leave(conversation: Conversation) -> None:
    """The customer starts afresh, so the agent has the conversation again."""
    if (state := await _state(conversation)) and state.state != "agent":
        await _handover(conversation.agent.compiled, state).hand_back(None)
