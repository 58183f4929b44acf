"""`agentrun backup` and `agentrun restore`."""

import gzip
import os
import random
import sqlite3
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from runner.store.transfer import COPIED_TABLES
from tests.releases.keeping import HERE
from tests.support.provider import says
from tests.support.serving import eventually
from tests.support.store import run_sql, store_bytes

AGENT = "memory: true\nprovenance: true"


def rows(project):
    """Less the token that tells a process to drop its cache."""
    tables = {table: "id, user_id, newest" if table == "minds" else "*" for table in COPIED_TABLES}
    return {table: set(run_sql(project, f"SELECT {columns} FROM {table}")) for table, columns in tables.items()}


def test_a_running_server_goes_on_with_what_was_restored(project, provider, serve, either_store, tmp_path):
    project.agent(AGENT)
    server, path = serve(), tmp_path / "copy"
    ann = server.invite("ann")
    server.say("My parrot is called Quill.", ann)
    provider.will(says(go_on := threading.Event(), "Late."))
    with ThreadPoolExecutor() as pool:
        pool.submit(server.say, "Under way at the backup", session="slow")
        eventually(lambda: len(provider.requests) == 2)
        assert "2 conversations, 2 runs" in project.run("backup", path).out
        go_on.set()
    assert os.name != "posix" or path.stat().st_mode & 0o077 == 0
    server.say("My tortoise is called Boulder.", ann)
    server.say("What is my tortoise called?", ann, "other")
    assert "Boulder" in str(provider.last.body)
    project.run("invite", "ann", "--revoke")

    refused = project.run("restore", path)
    assert refused.code == 2 and "add --yes" in refused.err and "will work again, for ann" in refused.err
    assert "3 conversations, 4 runs" in refused.err and b"Boulder" in store_bytes(project)
    provider.will(says(go_on := threading.Event(), "Late."))
    with ThreadPoolExecutor() as pool:
        pool.submit(server.say, "Under way at the restore", session="cut")
        eventually(lambda: len(provider.requests) == 5)
        undo = project.run("restore", path, "--yes").out.split()[-1]
        go_on.set()
    assert not run_sql(project, "SELECT 1 FROM steps WHERE run_id NOT IN (SELECT id FROM runs)")
    statuses = {run["message"]: run["status"] for run in project.run("runs", "--json").json}
    assert statuses["Under way at the backup"] == "interrupted"
    # These take the numbers of the memories that are gone, which a stale index would go on using.
    server.say("My goldfish is called Ember.", ann)
    server.say("What is my goldfish called? And my parrot and tortoise?", ann, "new")
    assert [name in str(provider.last.body) for name in ("Quill", "Ember", "Boulder")] == [True, True, False]
    assert project.run("audit", "verify").code == 0
    assert project.run("restore", undo, "--yes").code == 0 and server.request("GET", "/api/me", ann).status_code == 401
    assert run_sql(project, "SELECT 1 FROM exchanges WHERE said LIKE '%Boulder%'")


def test_a_backup_of_either_store_restores_into_the_other(project, on_postgres, monkeypatch, tmp_path):
    monkeypatch.delenv("AGENTRUN_DATABASE_URL")
    project.run(project.agent(AGENT), "Grüße, 100% 🦜", "--session", "s", "--user", "ann")
    project.run("invite", "ann", "--agents", "a")
    original = rows(project)
    project.run("backup", tmp_path / "first")
    with monkeypatch.context() as patch:
        patch.setenv("AGENTRUN_DATABASE_URL", on_postgres)
        assert project.run("restore", tmp_path / "first").code == 0 and rows(project) == original
        project.run("backup", tmp_path / "second")
    project.run("agents/a.yaml", "More")
    assert project.run("restore", tmp_path / "second", "--yes").code == 0 and rows(project) == original


def test_a_backup_is_of_one_moment(project, either_store, tmp_path, monkeypatch):
    from runner.store import backup

    project.run(project.agent(), "Hi", "--session", "s")
    original, write = rows(project), backup.write_backup

    def disturbed(tables):
        for name, content in tables:
            yield name, content
            run_sql(project, "DELETE FROM exchanges; DELETE FROM steps")

    monkeypatch.setattr(backup, "write_backup", lambda path, tables, **more: write(path, disturbed(tables), **more))
    project.run("backup", tmp_path / "copy")
    monkeypatch.setattr(backup, "write_backup", write)
    assert rows(project) != original
    assert project.run("restore", tmp_path / "copy", "--yes").code == 0 and rows(project) == original


def repacked(source, target, manifest=None, store=None):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        new.writestr("agentrun-backup.json", manifest or old.read("agentrun-backup.json"))
        new.writestr("store.sqlite", store or old.read("store.sqlite"))
    return target.read_bytes()


def test_an_older_store_is_brought_up_to_date(project, tmp_path):
    project.run(project.agent(), "Hi")
    project.run("backup", tmp_path / "today")
    for release in ("1", "3"):
        old = gzip.decompress((HERE / release / "store.sqlite.gz").read_bytes())
        for content in (old, repacked(tmp_path / "today", tmp_path / "old", store=old)):
            assert project.run("restore", project.write("old", content), "--yes").code == 0
            assert run_sql(project, "SELECT 1 FROM conversations") and project.run("audit", "verify").code == 0


def test_a_newer_damaged_or_foreign_file_changes_nothing(project, tmp_path):
    project.run(project.agent(), "Hi", "--session", "s")
    project.run("backup", good := tmp_path / "good")
    original, whole, other = rows(project), good.read_bytes(), tmp_path / "other"

    def store_after(sql):
        with (
            zipfile.ZipFile(good) as archive,
            closing(sqlite3.connect(path := archive.extract("store.sqlite", tmp_path))) as connection,
        ):
            connection.executescript(sql)
        return repacked(good, other, store=(tmp_path / os.path.basename(path)).read_bytes())

    cases = [
        (b"", "not a backup"),
        (b"name: A", "not a backup"),
        (repacked(good, other, '{"name": "an extension"}'), "not a backup"),
        (store_after("DROP TABLE trail_tip"), "not a backup"),
        (repacked(good, other, '{"format": "agentrun-backup", "version": 2}'), "newer"),
        (store_after("PRAGMA user_version = 999"), "newer"),
        (store_after("DROP TABLE steps"), "damaged"),
        (whole[:-1], "damaged"),
        (whole[: len(whole) // 2], "damaged"),
    ]
    for content, words in cases:
        outcome = project.run("restore", project.write("file", content), "--yes")
        assert outcome.code == 2 and words in outcome.err and "Nothing was changed" in outcome.err, outcome
    assert rows(project) == original and not list(project.root.glob(".agentrun/*.[bt][am][cp]*"))
    chance = random.Random(1)
    for at in [*chance.sample(range(len(whole)), 10), *chance.sample(range(-140, 60), 25)]:
        (content := bytearray(whole))[at] ^= 1 << chance.randrange(8)
        # Some bytes of a zip file, such as its dates, say nothing of its content.
        assert project.run("restore", project.write("file", bytes(content)), "--yes").code in (0, 2), at
        assert rows(project) == original


def test_a_backup_replaces_nothing_but_a_backup(project, tmp_path, monkeypatch):
    project.agent()
    (folder := tmp_path / "backups").mkdir()
    assert "Nothing is stored" in project.run("backup", folder).err
    project.run("agents/a.yaml", "Hi")
    for path in ("agents/a.yaml", ".agentrun/store.sqlite"):
        assert "left alone" in project.run("backup", path).err
    assert "no folder called" in project.run("backup", "absent/").err
    assert "is a file, which the next backup there replaces" in project.run("backup", "weekly").err
    assert "name a folder" not in project.run("backup", folder).err
    (made,) = folder.iterdir()
    assert "took the place of the earlier backup" in project.run("backup", made).err
    before = made.read_bytes()

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(zipfile.ZipFile, "write", full)
    assert "could not be written: No space" in project.run("backup", made).err
    assert list(folder.iterdir()) == [made] and made.read_bytes() == before


@pytest.mark.parametrize(("answer", "runs"), [("n", 2), ("y", 1)])
def test_it_asks_at_a_terminal(project, monkeypatch, answer, runs):
    project.run(project.agent(), "Hi")
    project.run("backup", "copy")
    project.run("agents/a.yaml", "More")
    monkeypatch.setattr("runner.cli.commands.restore.is_interactive", lambda: True)
    assert "Restore it?" in project.run("restore", "copy", input=f"{answer}\n").err
    assert len(project.run("runs", "--json").json) == runs
