"""Watches a trigger's folder, and stores an event for each file once it is whole. No file is moved or changed."""

import asyncio
import datetime
import hashlib
import logging
import os
import re
import signal
import stat
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from runner.build.compiled_agent import CompiledAgent
from runner.core.errors import user_message
from runner.definitions.files import name_from
from runner.definitions.loader import Definition
from runner.definitions.source import short_path
from runner.frontend_settings.triggers import Trigger, triggers_of
from runner.models.attachments import MAX_BYTES
from runner.runtime.trigger_input import event_for
from runner.store.trigger_events import TriggerEvent, TriggerEvents, TriggerId

logger = logging.getLogger(__name__)
QUIET_SECONDS = 3.0
# Many programs make the file well before they fill it.
_QUIET_SECONDS_IF_EMPTY = 60.0
# The store holds a copy of each file that waits, so a full folder is taken a part at a time.
_MAX_WAITING = 40
_TEMPORARY = re.compile(
    r"[.~].*|#.*#|.*~|.*\.(tmp|temp|part|partial|filepart|crdownload|download|opdownload|swp|lock|lck)"
    r"|thumbs\.db|desktop\.ini|icon\r",
    re.IGNORECASE | re.DOTALL,
)


@dataclass
class _Seen:
    """A file as it has been `since` a time."""

    stamp: tuple[int, ...]
    since: float
    is_taken: bool = False
    # Under which the store has noted a file of this name.
    run_id: str = ""


class FolderWatcher:
    def __init__(self, folder: Path, events: TriggerEvents, *, may_create: bool) -> None:
        self._folder, self._events, self._may_create = folder, events, may_create
        self._seen: dict[str, _Seen] = {}
        self._identity: tuple[int, int] | None = None
        self._warned: set[str] = set()
        self._is_noted = False

    async def look(self, compiled: CompiledAgent, trigger: Trigger) -> None:
        """Store the events of the files that have become whole. What fails is tried again at the next look."""
        try:
            await self._look(compiled, trigger)
        except Exception as error:
            reason = f"{error.strerror}." if isinstance(error, OSError) else user_message(error)
            self._warn(f"Files in {short_path(self._folder)} start no run from this process. {reason}")

    async def _look(self, compiled: CompiledAgent, trigger: Trigger) -> None:
        agent = compiled.definition.id
        identity, files = await asyncio.to_thread(self._list)
        # An agent that has been renamed is served under both names for a moment.
        if not compiled.definition.path.is_file():
            return
        if not self._is_noted:
            await self._note_folder(compiled.definition, trigger, files)
        if identity != self._identity:
            # The files of a drive that was disconnected have not been deleted.
            self._identity, self._seen = identity, {}
        for name in self._seen.keys() - files.keys():
            await self._events.forget_file(agent, trigger.name, name, self._seen[name].run_id)
            del self._seen[name]
        now, room = time.monotonic(), None
        for name, status in files.items():
            seen = self._seen.setdefault(name, _Seen(_stamp(status), now))
            if seen.stamp != _stamp(status) or f"{name}.lock" in files:
                seen.stamp, seen.since, seen.is_taken = _stamp(status), now, False
            quiet = QUIET_SECONDS if status.st_size else _QUIET_SECONDS_IF_EMPTY
            if seen.is_taken or now - seen.since < quiet or _TEMPORARY.fullmatch(name):
                continue
            if not stat.S_ISREG(status.st_mode):
                self._warn(f"{short_path(self._folder / name)} is passed over: folders and links are not followed.")
                continue
            room = _MAX_WAITING - await self._events.count(agent, trigger.name) if room is None else room
            if room > 0:
                room -= await self._take(compiled, trigger, name, status)

    async def _note_folder(self, definition: Definition, trigger: Trigger, files: Iterable[str]) -> None:
        """If the trigger or its agent has been renamed, what was taken under the old name is not run again."""
        own, folder = TriggerId(definition.id, trigger.name), name_from(definition.root, self._folder)
        if own not in (known := await self._events.triggers_of_folder(folder)):
            if old := next((one for one in known if _is_former_name(one, own, definition)), None):
                await self._events.rename_trigger(old, own, folder, files)
                logger.info(
                    f"The trigger {own.name} in {own.agent} carries on from {old.name} in {old.agent}, so the files"
                    f" in {short_path(self._folder)} that have been taken are not run again."
                )
            else:
                await self._events.note_folder(own, folder)
                if known:
                    self._warn(
                        f"The trigger {own.name} in {own.agent} is new, so it runs each file in"
                        f" {short_path(self._folder)}, even one that {known[0].name} in {known[0].agent} has run."
                    )
        self._is_noted = True

    def _list(self) -> tuple[tuple[int, int], dict[str, os.stat_result]]:
        """What tells this folder from another at its path, and its entries, oldest first."""
        if self._may_create and not self._identity:
            self._folder.mkdir(exist_ok=True)
        before, files = self._folder.stat(), {}
        for name in os.listdir(self._folder):
            with suppress(FileNotFoundError):
                files[name] = os.lstat(self._folder / name)
        return (before.st_dev, before.st_ino), dict(sorted(files.items(), key=lambda one: (one[1].st_mtime, one[0])))

    async def _take(self, compiled: CompiledAgent, trigger: Trigger, name: str, status: os.stat_result) -> bool:
        """Whether it stored an event."""
        path, agent = self._folder / name, compiled.definition.id
        if not (read := await asyncio.to_thread(_read, path, status)):
            return False
        (content, digest, reason), event = read, None
        known = await self._events.file_version(agent, trigger.name, name)
        if not known or known[0] != digest:
            shown = Path(_printable(name))
            data = {
                "name": shown.name,
                "stem": shown.stem,
                "extension": shown.suffix[1:].lower(),
                "path": _printable(name_from(compiled.definition.root, path)),
                "size": status.st_size,
                "modified": datetime.datetime.fromtimestamp(status.st_mtime).astimezone().isoformat("T", "seconds"),
            }
            error = reason and f"{shown} cannot be attached: {reason}."
            event = await asyncio.to_thread(event_for, compiled, trigger, data, [(shown.name, content)], error)
            noted = event or TriggerEvent(agent, trigger.name, data)
            await self._events.add_file(noted, name, digest, is_wanted=event is not None)
            known = await self._events.file_version(agent, trigger.name, name)
        self._seen[name].is_taken, self._seen[name].run_id = True, known[1] if known else ""
        return event is not None

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            logger.warning(_printable(message))


def _is_former_name(other: TriggerId, own: TriggerId, definition: Definition) -> bool:
    """Whether it differs from `own` in only one of the two names, and no longer exists."""
    if other.agent == own.agent:
        return other.name not in triggers_of(definition)
    # Where the disk ignores the case of letters, the old name may still lead to the file.
    is_gone = other.agent.casefold() == own.agent.casefold() or not (definition.root / other.agent).is_file()
    return other.name == own.name and is_gone


def _printable(name: str) -> str:
    """A file's name may hold bytes that are no text."""
    return name.encode(errors="replace").decode()


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def _read(path: Path, status: os.stat_result) -> tuple[bytes, str, str] | None:
    """The file's content, its digest and why it cannot be used, if so. None while it is being written."""
    # It may have been swapped for a link or a pipe since it was listed.
    flags = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    try:
        with open(path, "rb", opener=lambda name, mode: os.open(name, mode | flags)) as file:
            if _is_open_for_writing(file.fileno()):
                return None
            content = file.read(MAX_BYTES + 1) or b""
        if _stamp(path.lstat()) != _stamp(status):
            return None
    except OSError as error:
        # Windows refuses to open a file that is being copied.
        if isinstance(error, FileNotFoundError) or (sys.platform == "win32" and isinstance(error, PermissionError)):
            return None
        return b"", f"unreadable {status.st_size} {status.st_mtime_ns}", error.strerror or "it cannot be read"
    digest = f"{hashlib.sha256(content).hexdigest()} {status.st_size}"
    if len(content) > MAX_BYTES:
        return b"", digest, f"it is larger than the limit of {MAX_BYTES // 2**20} MB"
    return content, digest, ""


def _is_open_for_writing(descriptor: int) -> bool:
    """Linux refuses a read lease on such a file, which tells a copy that has stalled from one that has ended."""
    if sys.platform == "linux":
        import fcntl

        try:
            # A writer who came during the lease would otherwise end this process with SIGIO.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except BlockingIOError:
            # Network drives refuse every lease in the same way, so only a local disk is believed.
            return not _is_on_network(descriptor)
        except OSError:
            return False
    return False


def _is_on_network(descriptor: int) -> bool:
    device = os.fstat(descriptor).st_dev
    mounts = Path("/proc/self/mountinfo").read_text(errors="replace")
    return bool(re.search(rf"^\d+ \d+ {os.major(device)}:{os.minor(device)} .* - (nfs|cifs|smb)", mounts, re.MULTILINE))
