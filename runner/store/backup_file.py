"""A backup of either store: a zip file with a manifest and a SQLite store. Zip's checksums show damage."""

import datetime
import errno
import json
import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from runner.core.errors import InputError
from runner.store.database import StoreError, Tables
from runner.store.migrations import MIGRATIONS
from runner.store.sqlite import SqliteDatabase

_FORMAT, _VERSION = "agentrun-backup", 1
_MANIFEST, _STORE = "agentrun-backup.json", "store.sqlite"
_SQLITE_HEADER = b"SQLite format 3\0"
# The name of its first member follows the 30 bytes of zip's header, so that a file which was cut short is still known.
_NAME_AT = 30
_MAX_MANIFEST_BYTES = 10_000
_SCHEMA = """SELECT t.type, t.name, c.name FROM sqlite_master t LEFT JOIN pragma_table_info(t.name) c
    WHERE t.type <> 'index' ORDER BY t.name, c.cid"""


class Backup(NamedTuple):
    # A copy that may be changed, brought up to today's version.
    store: SqliteDatabase
    # None for a plain copy of a store's file.
    made_at: datetime.datetime | None


def write_backup(path: Path, tables: Tables, *, compress: bool = True) -> None:
    """Write it whole or not at all, for the eyes of this account only."""
    with _scratch_store(path.parent) as (folder, copy):
        try:
            copy.replace_rows(tables)
        except StoreError as error:
            # Its own words would be about the scratch folder.
            raise OSError(errno.EIO, str(error.__cause__ or error), str(path)) from error
        copy.close()
        draft = folder / "draft"
        draft.touch(0o600)
        manifest = {"format": _FORMAT, "version": _VERSION, "madeAt": datetime.datetime.now().astimezone().isoformat()}
        with draft.open("wb") as file:
            method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            with zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
                archive.writestr(_MANIFEST, json.dumps(manifest))
                archive.write(folder / _STORE, _STORE)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def looks_like_backup(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(_NAME_AT + len(_MANIFEST))
    return start.startswith(b"PK") and start[_NAME_AT:] == _MANIFEST.encode()


@contextmanager
def open_backup(path: Path, scratch: Path) -> Iterator[Backup]:
    """Unpack it into a folder under `scratch`, and check it. Raises InputError."""
    with _scratch_store(scratch) as (folder, copy):
        try:
            made_at = _unpack(path, folder / _STORE)
            _check(path, folder / _STORE, copy)
        except InputError:
            raise
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            sqlite3.Error,
            ValueError,
            RuntimeError,
            KeyError,
            StoreError,
        ):
            raise _refusal(path, "is damaged, or was not copied whole. Try another backup") from None
        yield Backup(copy, made_at)


@contextmanager
def _scratch_store(parent: Path) -> Iterator[tuple[Path, SqliteDatabase]]:
    # Not the system's temporary folder, which is often small, or in memory.
    with (
        tempfile.TemporaryDirectory(".tmp", ".agentrun-", parent) as name,
        closing(SqliteDatabase(Path(name))) as store,
    ):
        yield Path(name), store


def _refusal(path: Path, why: str) -> InputError:
    return InputError(f"{path} {why}. Nothing was changed.")


def _foreign(path: Path) -> InputError:
    return _refusal(path, "is not a backup. Give a file that  agentrun backup  wrote")


def _newer(path: Path) -> InputError:
    return _refusal(path, "was written by a newer agentrun. Update this one to restore it")


def _unpack(path: Path, target: Path) -> datetime.datetime | None:
    with path.open("rb") as file:
        if file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER:
            # In a copy of a store's folder, the newest rows may be in the log.
            for ending in ("", "-wal"):
                if os.path.exists(f"{path}{ending}"):
                    shutil.copyfile(f"{path}{ending}", f"{target}{ending}")
            return None
    if not looks_like_backup(path):
        raise _foreign(path)
    try:
        with zipfile.ZipFile(path) as archive:
            with archive.open(_MANIFEST) as member:
                manifest = json.loads(member.read(_MAX_MANIFEST_BYTES))
            if not isinstance(manifest, dict) or manifest.get("format") != _FORMAT:
                raise _foreign(path)
            if manifest["version"] != _VERSION:
                raise _newer(path)
            if archive.getinfo(_STORE).file_size > shutil.disk_usage(target.parent).free:
                raise _refusal(path, f"needs more room than is free in {target.parent.parent}")
            with archive.open(_STORE) as member, target.open("wb") as unpacked:
                shutil.copyfileobj(member, unpacked)
    except OSError as error:
        # A damaged offset makes zipfile seek to before the start.
        if error.errno in (errno.EINVAL, None):
            raise zipfile.BadZipFile from error
        raise
    return datetime.datetime.fromisoformat(str(manifest["madeAt"]))


def _check(path: Path, unpacked: Path, copy: SqliteDatabase) -> None:
    with closing(sqlite3.connect(unpacked)) as connection:
        ((version,),) = connection.execute("PRAGMA user_version")
        if version < 1 or not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'trail_tip'").fetchall():
            raise _foreign(path)
        if version > len(MIGRATIONS):
            raise _newer(path)
        if connection.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
            raise sqlite3.DatabaseError
    with SqliteDatabase(None).as_of_now() as empty, copy.as_of_now() as connection:
        wanted = empty.execute(_SCHEMA).fetchall()
        names = {name for _, name, _ in wanted}
        if [row for row in connection.execute(_SCHEMA) if row[1] in names] != wanted:
            raise sqlite3.DatabaseError
