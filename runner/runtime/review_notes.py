"""What a turn leaves in its conversation for the Conversations screen."""

from runner.build.compiled_agent import CompiledAgent
from runner.core.principal import Principal
from runner.core.results import Result
from runner.core.secrets import redact
from runner.definitions.loader import Definition
from runner.store import review
from runner.store.database import Statement


def is_reviewed(definition: Definition) -> bool:
    return bool(definition.options.get("conversations", {}).get("review"))


def _may_be_shown(definition: Definition, principal: Principal) -> bool:
    return principal.channel == "website" or "handover" in definition.options or is_reviewed(definition)


def rows_at_start(compiled: CompiledAgent, principal: Principal, run_id: str, question: str) -> list[Statement]:
    if not _may_be_shown(compiled.definition, principal):
        return []
    # The page and the channels tell people that staff may read along. The terminal and a schedule do not.
    is_told = principal.kind in ("owner", "invited", "channel") and not principal.is_local
    opened = review.note_reviewed(run_id) if is_told and is_reviewed(compiled.definition) else []
    return [review.note_words(run_id, redact(question, compiled.secrets)), *opened]


def rows_at_end(compiled: CompiledAgent, principal: Principal, question: str, result: Result) -> list[Statement]:
    if not _may_be_shown(compiled.definition, principal):
        return []
    words = (redact(text, compiled.secrets) for text in (question, result.text * (result.status == "completed")))
    is_unanswered = _found_nothing(compiled.definition, question, result)
    return [
        review.note_words(result.run_id, *words),
        *review.note_outcome(result.run_id, result.usage, is_unanswered=is_unanswered),
    ]


def _found_nothing(definition: Definition, question: str, result: Result) -> bool:
    """Whether a real question got no passage, nor an answer from a tool."""
    has_documents = any("rag" in one.options for one in (definition, *definition.seats.values()))
    calls = [*result.tool_calls, *(call for seat in result.agent_calls for call in seat["toolCalls"])]
    used_a_tool = any("result" in call and call["name"] != "hand_over" for call in calls)
    if not has_documents or result.sources or used_a_tool or result.status != "completed":
        return False
    from runner.search.message_kinds import asks_something

    return asks_something(question)
