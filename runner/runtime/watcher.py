"""Notice edits as they are saved, without waiting for the next message."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import watchfiles

from runner.runtime.live_agent import LiveAgent


@contextmanager
def watch_files(agent: LiveAgent, on_change: Callable[[], None]) -> Iterator[None]:
    """Calls `on_change` from another thread whenever the agent's files have changed."""
    stop = threading.Event()
    thread = threading.Thread(target=_watch, args=(agent, on_change, stop), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _watch(agent: LiveAgent, on_change: Callable[[], None], stop: threading.Event) -> None:
    while not stop.is_set():
        files = agent.files
        # Folders, because editors save by renaming a new file over the old one.
        folders = {folder for path in files.stamps for folder in (path.parent, path) if folder.is_dir()}
        # The timeout catches what sends no event, such as a network drive or the target of a link.
        events = watchfiles.watch(
            *folders, watch_filter=None, recursive=False, stop_event=stop, rust_timeout=1000, yield_on_timeout=True
        )
        with suppress(OSError, RuntimeError):
            for _ in events:
                if agent.files is not files or files.changed():
                    break
        if not stop.wait(0.1) and agent.files.changed():
            on_change()
