"""Approvals on a terminal."""

import time

import pytest

from tests.support.shop import paid, refund_tool, refunds

pytest.importorskip("termios", reason="this system has no pseudo-terminals")

from tests.support.terminal import BACKSPACE, CTRL_C, Terminal

QUESTION = "Allow this? (y)es, (n)o, (e)dit:"


@pytest.fixture
def start(project, provider, second_provider):
    terminals = []
    provider.otherwise = refunds(80)

    def start(*words, settings=""):
        terminals.append(Terminal(project.root, project.agent(refund_tool(second_provider) + settings), *words))
        return terminals[-1]

    yield start
    for terminal in terminals:
        terminal.close()


@pytest.mark.parametrize(("keys", "code", "amounts"), [("y\r", 0, [80]), ("\rmaybe\rno\r", 0, []), (CTRL_C, 130, [])])
def test_the_person_is_asked_there_and_then(start, second_provider, keys, code, amounts):
    terminal = start("Go")
    terminal.wait_for(QUESTION)
    assert "amount: 80" in terminal.text and paid(second_provider) == []
    terminal.press(keys)
    assert (terminal.exit_code(), paid(second_provider)) == (code, amounts)


def test_someone_who_may_not_decide_is_not_asked(start, second_provider):
    terminal = start("Go", "--user", "ana", settings="hitl: {selfApproval: false}")
    terminal.wait_for("hitl.selfApproval")
    assert (terminal.exit_code(), paid(second_provider)) == (4, []) and QUESTION not in terminal.text


def test_editing_in_a_chat_while_the_clock_stands_still(start, second_provider):
    terminal = start(settings="controls: {maxDurationMs: 2000}")
    terminal.wait_for_prompt()
    terminal.press("Go\r")
    terminal.wait_for(QUESTION)
    time.sleep(2.1)
    terminal.press("e\r")
    terminal.wait_for_prompt("amount: 80")
    terminal.press(BACKSPACE * 2, "25\r")
    terminal.wait_for_prompt("note:")
    terminal.press("\r")
    terminal.wait_for("Outcome:")
    assert paid(second_provider) == [25]


def test_the_stored_handler_does_not_ask(start):
    assert start("Go", settings="hitl: {handler: stored}").exit_code() == 4
