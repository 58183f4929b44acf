"""The command line on a pseudo-terminal, and the screen that a person would see."""

import os
import termios
import time
from pathlib import Path
from subprocess import check_output

import pexpect
import pyte
from pexpect.fdpexpect import fdspawn

from tests.support import forking
from tests.support.project import COMMAND

UP, LEFT, HOME, BACKSPACE, ALT_ENTER = "\x1b[A", "\x1b[D", "\x01", "\x7f", "\x1b\r"
CTRL_C, CTRL_D = "\x03", "\x04"
_SECONDS_TO_GIVE_UP = 30


class _Screen(pyte.Screen):
    def __init__(self, columns, rows, answer):
        self.scrolled_off = []
        # The line editor asks the terminal where the cursor is.
        self.write_process_input = answer
        super().__init__(columns, rows)

    def row(self, y):
        return "".join(self.buffer[y][x].data for x in range(self.columns)).rstrip()

    def index(self):
        if self.cursor.y == self.lines - 1:
            self.scrolled_off.append(self.row(0))
        super().index()


class _Forked(fdspawn):
    """What `pexpect.spawn` gives, without the wait for the imports."""

    def __init__(self, command, folder, env, size):
        ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, size)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self._child = forking.popen(
            command, ("runner.cli.terminal.chat",), cwd=folder, env=env, start_new_session=True, **streams
        )
        os.close(theirs)
        super().__init__(ours, encoding="utf-8", use_poll=True)
        self.pid = self._child.pid

    def wait(self):
        return self._child.wait()

    def close(self, force):
        super().close()
        self._child.kill()
        self._child.wait()


class Terminal:
    def __init__(self, folder, *args, env=None, command=COMMAND, rows=24, columns=100):
        inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        env = inherited | {"TERM": "xterm-256color"} | (env or {})
        if command is COMMAND and forking.IS_AVAILABLE:
            self._process = _Forked([*command, *map(str, args)], folder, env, (rows, columns))
        else:
            self._process = pexpect.spawn(
                command[0], [*command[1:], *args], cwd=folder, env=env, dimensions=(rows, columns), encoding="utf-8"
            )
        self._process.delaybeforesend = None
        self.screen = _Screen(columns, rows, self.press)
        self._stream = pyte.Stream(self.screen)
        # Everything that the program wrote, escape codes included.
        self.raw = ""
        self._ended = False

    @property
    def visible(self):
        return "\n".join(self.screen.row(y) for y in range(self.screen.lines)).rstrip()

    @property
    def text(self):
        """The screen and all that has scrolled off it."""
        return "\n".join([*self.screen.scrolled_off, self.visible])

    def wait_until_reading(self):
        """Python's `input` can lose a Ctrl-C that comes while it is still writing the question."""
        asked = ["ps", "-o", "state=", "-p", str(self._process.pid)]
        stat = Path(f"/proc/{self._process.pid}/stat")
        deadline = time.monotonic() + _SECONDS_TO_GIVE_UP
        while not (
            stat.read_text().rpartition(") ")[2] if stat.exists() else check_output(asked, text=True)
        ).startswith("S"):
            assert time.monotonic() < deadline, "it never waited for a key"
            time.sleep(0.01)

    def press(self, *keys):
        self._process.send("".join(keys))

    def enter(self, *keys):
        """Press keys and then Enter, and wait for the next prompt."""
        prompts = self.text.count("You:")
        self.press(*keys, "\r")
        self.wait_until(lambda: self.text.count("You:") > prompts and self.text.endswith("You:"), "the next prompt")

    def wait_for(self, text):
        self.wait_until(lambda: text in self.text, repr(text))

    def wait_for_prompt(self, label="You:"):
        self.wait_until(lambda: self.text.rpartition("\n")[2] == label, f"the prompt {label!r}")

    def wait_until(self, condition, what):
        deadline = time.monotonic() + _SECONDS_TO_GIVE_UP
        while not condition():
            assert time.monotonic() < deadline and not self._ended, f"{what} did not come. The screen:\n{self.text}"
            self._read()

    def exit_code(self):
        self.wait_until(lambda: self._ended, "the end of the program")
        return self._process.wait()

    def close(self):
        self._process.close(force=True)

    def _read(self):
        try:
            output = self._process.read_nonblocking(65536, timeout=0.05)
        except pexpect.TIMEOUT:
            return
        except pexpect.EOF:
            self._ended = True
            return
        self.raw += output
        self._stream.feed(output)
