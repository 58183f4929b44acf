"""A conversation on a terminal."""

import asyncio
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from prompt_toolkit import PromptSession
from prompt_toolkit.application import run_in_terminal
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.output import create_output
from prompt_toolkit.shortcuts import CompleteStyle
from rich.text import Text

from runner.cli.exits import say
from runner.cli.prompt_text import prompts_of
from runner.cli.quoting import as_typed
from runner.cli.terminal.approval_prompt import ApprovalPrompt, is_interactive
from runner.cli.terminal.display import Display, PlainAnswer, display_on_terminal
from runner.cli.terminal.markdown import console_for
from runner.cli.terminal.streams import is_terminal
from runner.core.errors import AgentrunError
from runner.core.events import Event
from runner.core.messages import Message
from runner.core.results import Result
from runner.core.text import count, nearest, strip_control_codes
from runner.definitions.problems import DefinitionError
from runner.definitions.source import short_path
from runner.engine.halt import interruptible
from runner.plugin.node import Node
from runner.runtime.conversation import MAX_MESSAGE_CHARACTERS, Conversation
from runner.runtime.host import AgentHost
from runner.runtime.live_agent import Reload
from runner.runtime.watcher import watch_files

_KEYS = """Enter sends, and Alt-Enter starts a new line. The up arrow brings back earlier messages.
Ctrl-C stops a reply. Ctrl-D leaves.
Edit and save the agent's files at any time: the next reply uses them."""


@contextmanager
def _typing_hidden() -> Iterator[None]:
    """Turn echo off during a reply, where typed keys would tear the text that is being drawn."""
    if sys.platform == "win32":
        yield  # Its console echoes only while a program reads.
        return
    import termios

    usual, quiet = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
    quiet[3] &= ~termios.ECHO
    try:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, quiet)
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, usual)


def _preload_search(root: Node) -> None:
    """Loads the search model while the person types their first message."""
    for node in root.walk():
        if "rag" in node.definition.options and (preload := getattr(node.embedder(), "preload", None)):
            preload()


class Chat:
    def __init__(self, host: AgentHost, conversation: Conversation, attached: Message) -> None:
        # What --attach gave. It goes with the first message.
        self._attached = attached
        self._host, self._conversation, self._agent = host, conversation, conversation.agent
        self._so_far: list[tuple[str, Result, list[Event]]] = []
        self._async = asyncio.Runner()
        self._console = console_for(stderr=True)
        self._commands: dict[str, tuple[str, Callable[[], None]]] = {
            "/help": ("Show this list.", self._help),
            "/new": ("Start a new conversation.", self._new),
            "/prompt": ("Show what the model is told about its job.", self._show_prompt),
            "/save-test": ("Turn this conversation into a test. A name may follow.", self._save_test),
            "/exit": ("Leave.", self._leave),
        }

    def run(self) -> int:
        with self._async:
            line_editor = self._open()
            threading.Thread(target=_preload_search, args=(self._agent.compiled.root,)).start()
            with watch_files(self._agent, lambda: self._on_edit(line_editor)):
                while True:
                    try:
                        self._report_edit()
                        line = line_editor.prompt(self._prompt_label).strip()
                        with _typing_hidden():
                            self._handle(line)
                    except KeyboardInterrupt:
                        # With something typed, Ctrl-C only means "forget this line".
                        if not line_editor.default_buffer.text:
                            self._note("To leave, press Ctrl-D or type /exit.")
                    except EOFError:
                        return 0

    def _open(self) -> PromptSession[str]:
        compiled, name = self._agent.compiled, self._conversation.name
        earlier = list(self._async.run(self._conversation.exchanges.read()).values())
        about = f" · {short_path(self._agent.path)} · {compiled.model.choice.id or 'no model'}"
        self._console.print(
            Text.assemble((strip_control_codes(compiled.name), "bold"), (strip_control_codes(about), "dim"))
        )
        if description := compiled.definition.options.get("description"):
            self._console.print(Text(strip_control_codes(description.strip())))
        if earlier:
            self._note(f"Carrying on '{name}', which has {count(len(earlier), 'earlier exchange')}.")
        self._note("Type a message and press Enter. /help shows what else you can do.\n")
        keys = KeyBindings()
        keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
        return PromptSession(
            history=InMemoryHistory([exchange.messages[0].text for exchange in earlier]),
            completer=WordCompleter(list(self._commands), sentence=True),
            complete_while_typing=False,
            complete_style=CompleteStyle.READLINE_LIKE,
            key_bindings=keys,
            # With the answers sent to a file, the person still needs to see what they type.
            output=create_output(always_prefer_tty=True),
        )

    def _prompt_label(self) -> StyleAndTextTuples:
        plain = bool(os.environ.get("NO_COLOR"))
        stale: StyleAndTextTuples = (
            [("" if plain else "ansiyellow", "(stale: old version) ")] if self._agent.stale else []
        )
        return [*stale, ("" if plain else "bold ansicyan", "You: ")]

    def _handle(self, line: str) -> None:
        word = "/exit" if line.lower() in ("/quit", "exit", "quit") else line.lower()
        if word.startswith("/save-test "):
            self._save_test(line.partition(" ")[2].strip())
        elif word in self._commands:
            self._commands[word][1]()
        elif re.fullmatch(r"/[a-z-]+", word):
            close = nearest(word, self._commands, cutoff=0.6)
            self._note(f"There is no command {line}. " + (f"Did you mean {close[0]}?" if close else "Try /help."))
        elif len(line) > MAX_MESSAGE_CHARACTERS:
            self._note(f"That is longer than the limit of {MAX_MESSAGE_CHARACTERS:,} characters.")
        elif line or self._attached.attachments or self._attached.quoted:
            self._reply_to(line)

    def _reply_to(self, message: str) -> None:
        sent, self._attached = replace(self._attached, text=message + self._attached.text), Message("user")
        self._report_edit()
        self._console.print(Text(f"\n{strip_control_codes(self._agent.compiled.name)}:", style="bold green"))
        display = display_on_terminal() if is_terminal(sys.stdout) else Display(PlainAnswer(may_use_tools=False))
        self._conversation.prompt_approval = ApprovalPrompt(display.clear_the_way) if is_interactive() else None
        events: list[Event] = []

        def show(event: Event) -> None:
            events.extend([] if event.type in ("text", "thinking") else [event])
            display.show(event)

        try:
            result = self._async.run(interruptible(self._host.send(self._conversation, sent, show)))
            self._so_far += [(sent.text, result, events)] if result.status not in ("failed", "aborted") else []
        except KeyboardInterrupt:
            pass  # The turn has already said that it stopped.
        except DefinitionError as error:
            say(error)
        finally:
            display.close()
        say("")

    def _on_edit(self, line_editor: PromptSession[str]) -> None:
        """Report an edit, from the watcher's thread. During a reply, the report waits for the next prompt."""

        def report_above_prompt() -> None:
            if line_editor.app.is_running and (reload := self._agent.refresh()):
                run_in_terminal(lambda: self._report(reload))

        if loop := line_editor.app.loop:
            with suppress(RuntimeError):  # The prompt has just ended, and its loop is closed.
                loop.call_soon_threadsafe(report_above_prompt)

    def _report_edit(self) -> None:
        if reload := self._agent.refresh():
            self._report(reload)

    def _report(self, reload: Reload) -> None:
        for problem in reload.problems:
            say(strip_control_codes(f"{problem}\n"))
        self._note(reload.message)

    def _note(self, message: str) -> None:
        self._console.print(Text(strip_control_codes(message), style="dim"), soft_wrap=True)

    def _help(self) -> None:
        say("\n".join(f"{name:12}{purpose}" for name, (purpose, _) in self._commands.items()) + f"\n\n{_KEYS}\n")

    def _new(self) -> None:
        old = self._conversation
        self._conversation, self._so_far = self._host.conversation(self._agent, old.principal), []
        kept = f" It is not saved; '{old.name}' stays as it was." if old.name else ""
        self._note(f"This is a new conversation.{kept}")

    def _show_prompt(self) -> None:
        self._report_edit()
        definition, variables = self._agent.compiled.definition, self._agent.overrides.variables
        try:
            text = prompts_of(definition, variables, self._conversation.principal.stored_user)
        except DefinitionError as error:
            text = str(error)
        say(f"{strip_control_codes(text) or 'This agent has no system prompt.'}\n")

    def _save_test(self, name: str = "") -> None:
        from runner.testing.capture import save_test
        from runner.testing.expectations import TurnResult

        if not self._so_far:
            self._note("There is nothing to save yet. Say something first.")
            return
        chat = [(said, TurnResult(result, events)) for said, result, events in self._so_far]
        try:
            path = short_path(save_test(self._conversation, chat, name))
        except (AgentrunError, OSError) as error:
            say(f"{error}\nThe test was not saved.")
            return
        self._note(f"Saved in {path}. Take out anything private, and add the words that each answer must have.")
        self._note(f"Then run:  agentrun test --record {as_typed(path)}")

    def _leave(self) -> None:
        raise EOFError
