"""An agency at work on one task."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from runner.core.messages import Attachment, Json, Message
from runner.core.results import Result
from runner.definitions.options import Agent
from runner.engine.delegation import SKIPPED, run_subagent
from runner.engine.run import Run, Runnable


class Candidate(NamedTuple):
    """A seat on one particular model."""

    runnable: Runnable
    model: str
    # Who made the model, which may differ from who serves it.
    vendor: str
    weight: float = 1

    @property
    def provider(self) -> str:
        return self.model.partition(":")[0]


class Seat(NamedTuple):
    name: str
    # What a manager is told about it.
    about: str
    # By their names in `modelPool`, or under "" for a seat that is not filled from the pool.
    candidates: Mapping[str, Candidate]
    depends_on: Sequence[str] = ()


class TeamSpec(NamedTuple):
    """What an agency is made of. It serves many runs at once."""

    seats: Sequence[Seat]
    options: Agent
    # The agency's own model and prompt: without tools to combine or judge, and with them to manage.
    lead: Runnable
    manager: Runnable | None = None
    chair: Runnable | None = None
    # Gives the manager's run more tools, before it starts.
    add_manager_tools: Callable[["Team", Run], Awaitable[None]] | None = None


class TeamFailed(Exception):
    """The agency cannot go on. It ends as `result` did."""

    def __init__(self, result: Result, agent: str | None = None) -> None:
        self.result, self.agent = result, agent


@dataclass
class Team:
    run: Run
    spec: TeamSpec
    task: str
    attachments: tuple[Attachment, ...]
    # The whole conversation, of which `task` is a transcript.
    messages: Sequence[Message]
    seated: dict[str, Candidate]
    # What finished most recently, and who is writing the answer: what there is, if the run is cut short.
    finished: list[tuple[str, str]] = field(default_factory=list)
    answering: Run | None = None
    running: dict[str, Run] = field(default_factory=dict)
    # Fields that the strategy adds to the result.
    report: Json = field(default_factory=dict)
    # Kept with the answer in the conversation, for later turns.
    saved_state: Json = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [seat.name for seat in self.spec.seats]

    async def try_seat(self, name: str, text: str, *, answers: bool = False, structured: bool = False) -> Result:
        """With `answers`, its text is streamed as the agency's. It is then `shaped` by the agency's `output` too."""
        child = self._child(name, answers=answers, structured=structured)
        self.running[name] = child
        result = await run_subagent(child, self.seated[name].runnable, text, self.attachments)
        del self.running[name]
        if result.status == "completed":
            self.finished.append((name, result.text))
        return result

    async def ask(self, name: str, text: str, *, answers: bool = False, structured: bool = False) -> Result | None:
        """None when a person said to skip the seat. Raises Setback if it gives no whole answer."""
        result = await self.try_seat(name, text, answers=answers, structured=structured)
        if result.error and result.error.kind == SKIPPED:
            self.answering = None
            return None
        if result.status != "completed":
            raise TeamFailed(result, name)
        return result

    async def conclude(
        self, role: str, runnable: Runnable, text: str, prepare: Callable[[Run], Awaitable[None]] | None = None
    ) -> Result:
        """The agency's own last word. It is charged, but is not a call to a seat."""
        child = self._child(role, answers=True, structured=True)
        if prepare:
            await prepare(child)
        return await run_subagent(child, runnable, text, self.attachments, is_own=True)

    def _child(self, name: str, *, answers: bool, structured: bool) -> Run:
        child = self.run.delegate(name, answers=answers)
        child.conversation = self.run.conversation or self.messages
        child.output = self.run.output if answers or structured else None
        self.answering = child if answers else self.answering
        return child

    def answer_with(self, text: str) -> Result:
        """An answer that was not streamed as it was written."""
        self.run.release_text(text)
        return self.run.result("completed", "endTurn")

    def partial_answer(self) -> str:
        partial = "".join(self.answering.state.text) if self.answering else ""
        latest = dict(self.finished) | {
            name: text for name, run in self.running.items() if (text := "".join(run.state.text))
        }
        return partial or (labelled(latest.items()) if len(latest) > 1 else "".join(latest.values()))


def labelled(outputs: Iterable[tuple[str, str]]) -> str:
    return "\n\n".join(f"## {name}\n\n{text}" for name, text in outputs)


def with_work(task: str, outputs: Iterable[tuple[str, str]], request: str = "") -> str:
    work = labelled(outputs)
    return "\n\n".join(
        filter(None, [task, work and f"# Work so far\n\n{work}", request and f"# Your part\n\n{request}"])
    )
