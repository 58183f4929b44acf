"""What a comparison found. The keys of its JSON are public."""

from dataclasses import dataclass, field
from typing import Literal

from runner.core.messages import Json
from runner.core.usage import Usage

CallOutcome = Literal["ran", "standIn", "wouldCall", "waiting", "error", "unfinished"]


@dataclass(frozen=True)
class Call:
    name: str
    args: Json
    outcome: CallOutcome
    error: str = ""
    # The seat or other agent that made it.
    agent: str = ""

    def to_json(self) -> Json:
        return {name: value for name, value in vars(self).items() if value != ""}


@dataclass(frozen=True)
class Answer:
    """One side's turn."""

    # That of a run, or `skipped` for a turn that could not be taken.
    status: str
    text: str = ""
    error: Json | None = None
    model: str = ""
    calls: tuple[Call, ...] = ()
    # What it asked approval for, by the names that tests use.
    approvals: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0.0
    # Why it does not meet its test's expectations. None where nothing was checked.
    problems: tuple[str, ...] | None = None

    @property
    def has_failed(self) -> bool:
        """Whether it failed, and not because its test expects that."""
        return self.status == "failed" and self.problems != ()

    def to_json(self) -> Json:
        data = {
            "status": self.status,
            "text": self.text,
            "model": self.model or None,
            "toolCalls": [call.to_json() for call in self.calls],
            "asksApproval": list(self.approvals),
            "sources": list(self.sources),
            "usage": self.usage.to_json(),
            "durationMs": round(self.seconds * 1000),
        }
        checked = {} if self.problems is None else {"passed": not self.problems, "problems": list(self.problems)}
        return data | ({"error": self.error} if self.error else {}) | checked


@dataclass
class Turn:
    # One of `say`, `approve` and `reject`, as in a test file.
    action: str
    text: str
    # Expectations that would take a judge.
    not_checked: tuple[str, ...] = ()
    attached: tuple[str, ...] = ()
    is_new_conversation: bool = False
    # One for each side, unless the comparison was interrupted.
    answers: list[Answer] = field(default_factory=list)

    def to_json(self) -> Json:
        optional = {
            "attach": list(self.attached),
            "newConversation": self.is_new_conversation,
            "notChecked": list(self.not_checked),
        }
        answers = [answer.to_json() for answer in self.answers]
        return {
            self.action: self.text,
            **{name: value for name, value in optional.items() if value},
            "answers": answers,
        }


@dataclass
class Dialogue:
    """A test, or a row of a table."""

    name: str
    # How many turns the test has. None for a row.
    test_turns: int | None = None
    turns: list[Turn] = field(default_factory=list)

    def answers_of(self, side: int) -> list[Answer]:
        return [turn.answers[side] for turn in self.turns if side < len(turn.answers)]

    def has_passed(self, side: int) -> bool | None:
        """None for a row, and for a test that was not played to its end."""
        answers = self.answers_of(side)
        is_whole = len(answers) == self.test_turns and all(answer.problems is not None for answer in answers)
        return not any(answer.problems for answer in answers) if is_whole else None


@dataclass(frozen=True)
class SideInfo:
    # As the person would type it, with its @REV.
    file: str
    model: str
    commit: str | None


@dataclass(frozen=True)
class Totals:
    answers: int
    failed: int
    usage: Usage
    seconds: float
    tests: int
    tests_passed: int


@dataclass
class Report:
    sides: list[SideInfo]
    conversations: list[Dialogue] = field(default_factory=list)
    # Set if it ended early: Ctrl-C, or a cap on spend.
    cut_short: Literal["aborted", "stopped"] | None = None

    @property
    def status(self) -> str:
        has_failure = any(self.totals(side).failed for side in range(len(self.sides)))
        return self.cut_short or ("failed" if has_failure else "completed")

    def totals(self, side: int) -> Totals:
        answers = [answer for one in self.conversations for answer in one.answers_of(side)]
        verdicts = [one.has_passed(side) for one in self.conversations]
        return Totals(
            answers=sum(answer.status != "skipped" for answer in answers),
            failed=sum(answer.has_failed for answer in answers),
            usage=sum((answer.usage for answer in answers), Usage()),
            seconds=sum(answer.seconds for answer in answers),
            tests=len(verdicts) - verdicts.count(None),
            tests_passed=verdicts.count(True),
        )

    def to_json(self) -> Json:
        sides = []
        for number, side in enumerate(self.sides):
            totals = self.totals(number)
            tests = {"tests": totals.tests, "testsPassed": totals.tests_passed} if totals.tests else {}
            counts = {"turns": totals.answers, "failed": totals.failed, **tests}
            spent = {"usage": totals.usage.to_json(), "durationMs": round(totals.seconds * 1000)}
            sides.append(vars(side) | counts | spent)
        conversations = [
            {"name": one.name, "turns": [turn.to_json() for turn in one.turns]} for one in self.conversations
        ]
        return {"status": self.status, "sides": sides, "conversations": conversations}
