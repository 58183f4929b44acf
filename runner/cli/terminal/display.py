"""Show a turn: the answer on standard output, and everything else on standard error."""

import json
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Protocol

from runner.cli.exits import say
from runner.cli.terminal.progress import Downloads
from runner.cli.terminal.seats import Seats
from runner.cli.terminal.streams import is_terminal
from runner.core.descriptions import describe_approval, describe_files, describe_tool_error, describe_writes
from runner.core.events import Event
from runner.core.messages import Json
from runner.core.results import listed_sources
from runner.core.text import count, listing, shorten, strip_control_codes

if TYPE_CHECKING:
    from runner.cli.terminal.live_lines import LiveLines

_MAX_APPROVALS = 10


class Answer(Protocol):
    def wait(self, doing: str) -> None:
        """Nothing can be shown yet."""

    def add(self, text: str) -> None: ...

    def pause(self, *, is_answer: bool) -> None:
        """Clear the way for other output. Text that came before a tool call is not the answer."""


class PlainAnswer:
    """For a pipe or a file, which gets the answer and nothing else."""

    def __init__(self, *, may_use_tools: bool) -> None:
        # Until a reply ends, there is no telling whether it is the answer or a remark before a tool call.
        self._held: list[str] | None = [] if may_use_tools else None
        self._line_is_open = False

    def wait(self, doing: str) -> None:
        pass

    def add(self, text: str) -> None:
        if self._held is None:
            self._write(text)
        else:
            self._held.append(text)

    def pause(self, *, is_answer: bool) -> None:
        if self._held:
            text, self._held = "".join(self._held), []
            if is_answer:
                self._write(text)
            else:
                say(strip_control_codes(text))
        if self._line_is_open:
            self._write("\n")

    def _write(self, text: str) -> None:
        self._line_is_open = not text.endswith("\n")
        sys.stdout.write(text)
        sys.stdout.flush()


class Display:
    def __init__(self, answer: Answer | None, aside: Callable[[str], None] = say) -> None:
        self._answer, self._aside = answer, aside
        self._downloads = Downloads()
        self._answer_began = False
        self._seats, self._on_terminal = Seats(), is_terminal(sys.stderr)
        self._board: LiveLines | None = None
        # Seats go on working while an answer streams or a question is asked. Their lines must not tear either.
        self._streaming = self._asking = False
        self._held: list[str] = []

    def show(self, event: Event) -> None:
        answer, data = self._answer, event.data
        if (finished := self._seats.follow(event)) and not self._on_terminal:
            self._held += finished
        self._asking = self._asking and bool(self._seats.asking) and event.type != "final-output"
        seat = f"{data['agent']}: " if "agent" in data else ""
        if event.type == "text":
            self._answer_began = True
            if answer:
                self._streaming = True
                self._hide_board()
                answer.add(data["text"])
        elif event.type == "progress":
            self._pause(is_answer=False)
            if not self._asking:
                self._downloads.show(data["task"], data["done"], data["total"], data.get("unit"))
            if data["done"] != data["total"]:
                return
            self._wait("")  # Loading the model comes next, and is slow too.
        elif event.type in ("agent-start", "thinking"):
            self._wait("Thinking" if event.type == "thinking" else "")
        elif event.type == "notice":
            self._log(data["message"])
        elif "loop" in data and event.type.startswith("tool-"):
            pass  # A loop has one line, however many items it has.
        elif event.type == "tool-call":
            self._answer_began = False
            self._pause(is_answer=False)
            self._log(f"{seat}Using {data['name']} {shorten(json.dumps(data['args'], ensure_ascii=False), 200)}")
        elif event.type == "tool-result":
            if "error" in data:
                self._log(f"{seat}{data['name']} {shorten(describe_tool_error(str(data['error'])), 300)}")
            self._wait("")
        elif event.type == "failover":
            self._log(f"{data['error']['message']} Trying {data['to']} instead.")
        elif event.type == "agent-end" and "status" not in data:
            self._pause(is_answer=True)
        elif event.type == "approval-decided" and data["reason"]:
            self._log(f"{data['action']} was {'approved' if data['approved'] else 'not approved'}. {data['reason']}")
        elif event.type == "consensus":
            self._log(_second_opinion(data))
        elif event.type == "final-output":
            self._finish(data)
            return
        if not self._streaming and not self._asking:
            self._log()
            self._draw_board()

    def clear_the_way(self) -> None:
        self._downloads.close()
        self._pause(is_answer=False)
        self._log()
        self._asking = True

    def close(self) -> None:
        self._asking = False
        self._downloads.close()
        self._pause(is_answer=True)
        self._log()

    def _finish(self, result: Json) -> None:
        self._hide_board()
        is_cut_short = result["status"] in ("stopped", "aborted") and "agentCalls" in result
        if self._answer and not self._answer_began and is_cut_short:
            self._answer.add(result["text"])
        self._pause(is_answer=True)
        self._log()
        if self._on_terminal and (bill := self._seats.bill(result["usage"])):
            self._log("\n".join(["", *bill]))
        if self._answer and result["status"] == "completed":
            self._log(*_about_sources(result))
        if ending := _ending(result):
            self._log(ending)
        if writes := describe_writes(result):
            self._log(writes)
        self._log(*describe_files(result))

    def _draw_board(self) -> None:
        if not self._on_terminal or not self._seats.at_work:
            self._hide_board()
            return
        if self._board is None:
            from runner.cli.terminal.live_lines import LiveLines

            self._board = LiveLines()
        if self._answer:
            self._answer.pause(is_answer=False)  # The board takes the place of its spinner.
        self._board.show([strip_control_codes(line) for line in self._seats.now()])

    def _hide_board(self) -> None:
        if self._board:
            self._board.hide()

    def _wait(self, doing: str) -> None:
        if self._answer and not self._asking and not self._seats.at_work:
            self._hide_board()
            self._answer.wait(doing)

    def _pause(self, *, is_answer: bool) -> None:
        self._streaming = False
        self._hide_board()
        if self._answer:
            self._answer.pause(is_answer=is_answer)

    def _log(self, *messages: str) -> None:
        """Say these after any that were held back."""
        self._held += messages
        while self._held and not self._asking:
            self._downloads.close()
            self._hide_board()
            self._aside(strip_control_codes(self._held.pop(0)))


def _about_sources(result: Json) -> Iterator[str]:
    places = dict.fromkeys(
        ", ".join(filter(None, [one["source"], one.get("location")])) for one in listed_sources(result)
    )
    if places:
        yield "\n  ".join(["Sources:", *places])
    if grounding := result.get("grounding"):
        doubts = [
            f"{one['verdict']}: {shorten(one['text'], 160)}"
            for one in grounding["claims"]
            if one["verdict"] != "supported"
        ]
        yield "\n  ".join(
            [
                f"The sources support {grounding['supportedCount']} of {count(grounding['totalClaims'], 'claim')}.",
                *doubts,
            ]
        )


def _second_opinion(verdict: Json) -> str:
    words = {"full": "agrees", "partial": "agrees only in part", "divergent": "disagrees"}[verdict["agreement"]]
    spent = [
        f"{model} used {usage['totalTokens']:,} tokens"
        + (f" (${usage['costUSD']:.4f})." if "costUSD" in usage else ".")
        for model, usage in verdict["usageByModel"].items()
    ]
    if verdict["agreement"] == "partial" and all("gave no answer" in line for line in verdict["details"]):
        return " ".join(["There was no second opinion.", *verdict["details"]])
    return " ".join([f"The second opinion {words}.", *verdict["details"], *spent])


def _ending(result: Json) -> str | None:
    if "error" in result:
        return str(result["error"]["message"])
    if result["status"] == "refused":
        details = result.get("stopDetails", {})
        reason = details.get("explanation") or details.get("category")
        return "The model declined to answer." + (f" Its reason: {reason}" if reason else "")
    if result["status"] == "toolCalls":
        waiting = [call["name"] for call in result["toolCalls"] if "result" not in call and "error" not in call]
        return f"The agent asks for {listing(waiting)}, which its file leaves to the caller. --json gives the details."
    if result["status"] == "waiting":
        how = "To decide, run this in the project's folder:  agentrun approvals approve {0}  (or reject {0})"
        requests = result.get("approvals", ())
        told = [
            f"{describe_approval(one)}\nIt is waiting for approval. {how.format(one['id'])}"
            for one in requests[:_MAX_APPROVALS]
        ]
        if more := len(requests) - len(told):
            told.append(f"And {more:,} more. To see them all, run:  agentrun approvals list")
        return "\n\n".join(told)
    if result["status"] == "aborted":
        return "Stopped."
    return None if result["text"].strip() else "The agent finished without saying anything."


def display_on_terminal() -> Display:
    from runner.cli.terminal.markdown import MarkdownAnswer

    answer = MarkdownAnswer()
    return Display(answer, answer.aside)
