"""A run's result, and a request for approval, as messages."""

from collections.abc import Sequence

from runner.channels.platform import Destination, FilePlatform, Platform
from runner.core.descriptions import describe_writes
from runner.core.files import OutputFile
from runner.core.messages import Json
from runner.core.results import listed_sources
from runner.definitions.loader import Definition
from runner.handover.settings import notify_of, words_of
from runner.runtime.handover_notices import Owed
from runner.runtime.project_host import ProjectHost
from runner.safety.checks import CAPS
from runner.store.deliveries import PendingReply
from runner.store.handovers import NOTICE

WAITING = "This needs a person's approval. I will answer here once it has been decided."
REVIEWED = "Staff can read this conversation, from this message on."
STARTED_AFRESH = "This is a new conversation. I no longer see the messages above."


def reply_for(result: Json) -> str:
    """The answer, in Markdown. A failure's details may name keys and hosts, so they go only to the log."""
    return "\n\n".join(filter(None, [_answer(result), describe_writes(result)]))


async def post_answer(
    platform: Platform, place: Destination, markdown: str, files: Sequence[OutputFile], asker: str | None
) -> None:
    if files and isinstance(platform, FilePlatform):
        await platform.post_with_files(place, markdown, files, asker)
    else:
        notes = [not_sent(file, "Files cannot be sent here.") for file in files]
        await platform.post(place, "\n\n".join([markdown, *notes]))


def entry_message(
    host: ProjectHost, definition: Definition, kind: str, pending: PendingReply, owed: Owed
) -> tuple[str, Destination, str]:
    """For staff's words or a notice: what the log calls it, where it goes, and its Markdown."""
    place, text = Destination(*pending.place), owed.entry.said["text"]
    if pending.run_id.endswith(NOTICE):
        # A chat that has been put right in the file counts for the next try.
        notified, chat = notify_of(definition) or ("", "")
        place = Destination(chat) if notified == kind else place
        return f"The notice of the conversation {owed.conversation.id}", place, owed.notice(host, definition.name)
    text = f"**{words_of(definition)['staff']}:**\n\n{text}" if owed.entry.kind == "staff" else text
    return f"A message in the conversation {owed.conversation.id}", place, text


def not_sent(file: OutputFile, reason: str) -> str:
    return f"I made {_named(file)}, but could not send it. {reason}"


def sent_privately(file: OutputFile) -> str:
    return f"I sent you {_named(file)} in a direct message."


def _named(file: OutputFile) -> str:
    return f"`{file.name.replace('`', '')}`"


def _answer(result: Json) -> str:
    status, text = result["status"], result["text"].strip()
    if status in ("failed", "aborted", "toolCalls") and result.get("error", {}).get("kind") not in CAPS:
        if result.get("error", {}).get("isTooLong"):
            return "That is more than I can read at once. Please send less of it."
        if result.get("error", {}).get("kind") == "invalidRequest":
            return "Sorry, something went wrong, and I have no answer. If it happens again, write /new to start afresh."
        may_repeat = all(one["outcome"] == "failed" for one in result.get("writes", ()))
        return "Sorry, something went wrong, and I have no answer." + " Please try again later." * may_repeat
    if status == "refused":
        return text or "I cannot help with that."
    if status != "completed":
        return "\n\n".join(filter(None, [text, f"({result['error']['message']})" if "error" in result else ""]))
    names = dict.fromkeys(f"`{source['source'].replace('`', '')}`" for source in listed_sources(result))
    notes = [f"Sources: {', '.join(names)}"] if names else []
    if not result.get("grounding", {}).get("overallGrounded", True):
        notes.append("The sources do not bear all of this out.")
    return "\n\n".join([text or "Done.", *notes])
