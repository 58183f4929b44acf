"""When Python's garbage collector runs."""

import gc

_START_UP_OBJECTS, _MAX_GARBAGE_BYTES = 200_000, 16 * 2**20
_garbage_bytes = 0
# The thresholds to go back to. Empty unless `postpone` was called, so a program that imports us keeps its own.
_usual: list[tuple[int, ...]] = []


def postpone() -> None:
    """Start-up makes many objects and little garbage, so the first collection waits."""
    _usual.append(gc.get_threshold())
    gc.set_threshold(_START_UP_OBJECTS)
    gc.callbacks.append(lambda *_: resume())


def freeze_modules() -> None:
    """Leaves what exists now out of all collections, which shortens their pauses. Call it before any agent is built."""
    if _usual:
        gc.freeze()


def resume() -> None:
    """For a process that goes on after its start-up."""
    for thresholds in _usual[:1]:
        gc.set_threshold(*thresholds)
    _usual.clear()


def note_garbage(size: int) -> None:
    """Collect once enough bytes are left in reference cycles, such as httpx's, which holds a request's body.

    The collector counts only objects, and a photo is a single one.
    """
    global _garbage_bytes
    _garbage_bytes += size
    if _garbage_bytes >= _MAX_GARBAGE_BYTES and gc.isenabled():
        _garbage_bytes = 0
        gc.collect()
