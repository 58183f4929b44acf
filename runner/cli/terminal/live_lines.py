"""A few lines on a terminal that are redrawn in place, and leave nothing behind."""

from rich.console import Group
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from runner.cli.terminal.markdown import console_for


class LiveLines:
    def __init__(self) -> None:
        self._console = console_for(stderr=True)
        self._spinner = Spinner("dots", style="dim")
        self._live: Live | None = None

    def show(self, lines: list[str]) -> None:
        view = Table.grid(padding=(0, 1))
        # Cut rather than wrapped: what scrolls off the screen cannot be erased.
        view.add_row(self._spinner, Group(*(Text(line, "dim", no_wrap=True, overflow="ellipsis") for line in lines)))
        if self._live:
            self._live.update(view)
        else:
            self._live = Live(view, console=self._console, transient=True, redirect_stdout=False, redirect_stderr=False)
            self._live.start(refresh=True)

    def hide(self) -> None:
        if live := self._live:
            self._live = None
            live.update("")
            live.stop()
