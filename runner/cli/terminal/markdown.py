"""Markdown on a terminal, drawn as it arrives."""

import os
import re
import threading
import time

from markdown_it import MarkdownIt
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.markdown import Markdown
from rich.spinner import Spinner
from rich.text import Text

from runner.core.text import strip_control_codes

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})(.*)")
# With HTML on, rich would silently drop anything in angle brackets.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
_SECONDS_PER_FRAME = 0.06
_MAX_CHARACTERS_PER_FRAME = 8000


def console_for(*, stderr: bool) -> Console:
    # rich's own reading of NO_COLOR keeps bold and dim; people who set it expect neither.
    return Console(stderr=stderr, highlight=False, color_system=None if os.environ.get("NO_COLOR") else "auto")


def _rows(console: Console, text: str) -> list[Text]:
    """The rows on screen for some Markdown, without rich's padding, which would be copied along with the text."""
    markdown = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    markdown.parsed = _PARSER.parse(text)
    if not markdown.parsed:
        # Only definitions of links, whose addresses the reader still needs.
        return list(Text(text.strip()).wrap(console, console.width)) if text.strip() else []
    for token in markdown.parsed:
        # rich would centre a first-level heading, far from its text.
        token.tag = "h2" if token.tag == "h1" else token.tag
        for child in token.children or ():
            # An address or a poem keeps its lines.
            child.type = "hardbreak" if child.type == "softbreak" else child.type
        # An address that is its own link would be shown twice.
        token.children = token.children and [child for child in token.children if child.markup != "autolink"]
    rows: list[Text] = []
    for segments in console.render_lines(markdown, pad=False):
        # Cleaned again, because Markdown can spell a control character as an entity.
        row = Text.assemble(*((strip_control_codes(segment.text), segment.style or "") for segment in segments))
        row.rstrip()
        if row or rows:
            rows.append(row)
    while rows and not rows[-1]:
        rows.pop()
    return rows


class MarkdownAnswer:
    """Finished blocks are printed once. Only the last is redrawn, so a long answer stays cheap and can scroll."""

    def __init__(self) -> None:
        self._console, self._errors = console_for(stderr=False), console_for(stderr=True)
        self._spinner = Spinner("dots", style="dim")
        self._lines: list[str] = []
        self._open_line = ""
        self._fence = ""
        self._printed = False
        self._live: Live | None = None
        self._changed = False
        # rich's own refreshing can come between erasing a block and printing it, and leave it on screen twice.
        self._drawing = threading.RLock()

    def wait(self, doing: str) -> None:
        with self._drawing:
            self._spinner.update(text=Text(doing or " ", style="dim"))
            self._start()

    def add(self, text: str) -> None:
        with self._drawing:
            self._start()
            *whole_lines, self._open_line = (self._open_line + strip_control_codes(text)).split("\n")
            for line in whole_lines:
                self._take(line)
            self._changed = True

    def pause(self, *, is_answer: bool) -> None:
        with self._drawing:
            self._stop()
            self._lines.append(self._open_line)
            self._open_line = self._fence = ""
            self._print_block()

    def aside(self, message: str) -> None:
        with self._drawing:
            was_live = self._live is not None
            self._stop()
            self._errors.print(Text(message, style="dim"), soft_wrap=True)
            if was_live:
                self._start()

    def _take(self, line: str) -> None:
        # An indented line after a blank one may still belong to a list above it.
        if not self._fence and self._lines and not self._lines[-1].strip() and line[:1].strip():
            self._print_block()
        if fence := _FENCE.match(line):
            if not self._fence:
                self._fence = fence[1]
            elif fence[1].startswith(self._fence) and not fence[2].strip():
                self._fence = ""
        self._lines.append(line)

    def _print_block(self) -> None:
        text, self._lines = "\n".join(self._lines), []
        if rows := self._spaced_rows(text):
            # One write, so that the block does not blink.
            with self._console:
                if self._live:
                    self._live.update("", refresh=True)
                self._console.print(Group(*rows))
            self._printed = True

    def _spaced_rows(self, text: str) -> list[Text]:
        rows = _rows(self._console, text)
        return [Text(), *rows] if rows and self._printed else rows

    def _view(self) -> RenderableType:
        text = "\n".join([*self._lines, self._open_line])
        if len(text) > _MAX_CHARACTERS_PER_FRAME:
            text = f"{self._fence}\n{text[-_MAX_CHARACTERS_PER_FRAME:]}"
        # The newest rows, and no more than fit: what scrolls off the screen cannot be erased.
        rows = self._spaced_rows(text)[-max(self._console.height - 1, 1) :]
        self._changed = not rows
        return Group(*rows) if rows else self._spinner

    def _start(self) -> None:
        if self._live is None:
            self._live = Live(
                console=self._console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
            )
            self._live.start()
            self._changed = True
            threading.Thread(target=self._animate, args=(self._live,), daemon=True).start()

    def _animate(self, live: Live) -> None:
        while True:
            time.sleep(_SECONDS_PER_FRAME)
            with self._drawing:
                if self._live is not live:
                    return
                if self._changed:
                    live.update(self._view(), refresh=True)

    def _stop(self) -> None:
        if live := self._live:
            self._live = None
            live.update("")
            live.stop()
