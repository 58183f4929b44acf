"""A look behind the product at a project's store, in whichever database it is."""

import os
import sqlite3
import threading
from contextlib import closing, suppress

from runner.store.sqlite import SqliteDatabase, make_private_folder


def copy_new_stores(folder, monkeypatch):
    """Migrating an empty store is a fifth of a short run, so this process does it once and copies the file.

    A process that a test starts still migrates its own.
    """
    open_store, first = SqliteDatabase._open, SqliteDatabase(folder)
    first._open().close()
    empty_store = first._path.read_bytes()

    def open_copy(store):
        with suppress(OSError):
            if store._create and not store._path.exists():
                make_private_folder(store._path.parent)
                (copy := store._path.with_name(f"copy-{threading.get_native_id()}")).write_bytes(empty_store)
                try:
                    # Unlike a rename, this leaves a store that another process has just made.
                    os.link(copy, store._path)
                finally:
                    copy.unlink()
        return open_store(store)

    monkeypatch.setattr(SqliteDatabase, "_open", open_copy)


def run_sql(project, script):
    """The rows of its last statement."""
    if url := os.environ.get("AGENTRUN_DATABASE_URL"):
        import psycopg

        connection = psycopg.connect(url, autocommit=True, options="-c search_path=agentrun")
    else:
        connection = sqlite3.connect(project.root / ".agentrun/store.sqlite", isolation_level=None)
    with closing(connection):
        *_, last = [connection.execute(statement) for statement in script.split(";")]
        return last.fetchall() if last.description else []


def store_bytes(project):
    """Every byte in its files or, for PostgreSQL, in its rows."""
    if not os.environ.get("AGENTRUN_DATABASE_URL"):
        found = b""
        for path in (project.root / ".agentrun").rglob("*"):
            # A run that is still going removes files of its own.
            with suppress(FileNotFoundError):
                found += path.read_bytes() if path.is_file() else b""
        return found
    tables = run_sql(project, "SELECT tablename FROM pg_tables WHERE schemaname = 'agentrun'")
    return repr(
        run_sql(project, " UNION ALL ".join(f"SELECT one::text FROM {name} one" for (name,) in tables))
    ).encode()


def repeat_first_turn(project, turns):
    """Lengthens the only conversation. Each 1 in what was said becomes the number of the turn."""
    run_sql(
        project,
        f"""WITH RECURSIVE numbers (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < {turns})
        INSERT INTO exchanges (conversation_id, position, user_id, run_id, sent_at, is_reviewed, messages, said, result)
        SELECT conversation_id, n, user_id, 'r' || n, sent_at, is_reviewed, messages, REPLACE(said, '1', n),
            REPLACE((SELECT result FROM runs), run_id, 'r' || n) FROM exchanges, numbers""",
    )
