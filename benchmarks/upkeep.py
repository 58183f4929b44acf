"""Backup and restore of a store and of one ten times its size, and the answers of a server while keepDays erases it.

Each conversation is a copy of one real turn, with 4 kB of random text. To measure PostgreSQL, set
AGENTRUN_DATABASE_URL to an empty database.
"""

import asyncio
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

import click
import httpx
from measuring import environment, loopback_model

from runner.store.database import Database, Statement
from runner.store.location import open_store

TARGET = 1.5
COMMAND = [sys.executable, "-m", "runner"]
TABLES = ("conversations", "exchanges", "runs", "steps", "stories")
LONG_AGO = "2001-01-01T00:00:00+00:00"


def run(*arguments: str, cwd: Path, env: Mapping[str, str]) -> tuple[float, float]:
    """Seconds on the clock, and peak megabytes."""
    began = time.monotonic()
    child = subprocess.Popen(
        [*COMMAND, *arguments],
        cwd=cwd,
        env=env,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        stdin=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(child.communicate()[1].decode())
    return time.monotonic() - began, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


async def add_copies(store: Database, rows: Mapping[str, list[tuple[object, ...]]], numbers: range) -> None:
    conversation, (run_id, *_, given, _) = rows["conversations"][0][0], rows["runs"][0][:11]
    message = json.loads(str(given))["texts"][1]
    for start in numbers[::100]:
        statements: list[Statement] = []
        for number in range(start, start + 100):
            new = {str(old): os.urandom(8).hex() for old in (conversation, run_id, message, "the-session")}
            ids = re.compile("|".join(new))
            statements.append(
                ("INSERT INTO texts VALUES (?, '', ?)", (new[message], f"{number}{os.urandom(2000).hex()}"))
            )
            for table in TABLES:
                for row in rows[table]:
                    values = [
                        ids.sub(lambda old, new=new: new[old[0]], one) if isinstance(one, str) else one for one in row
                    ]
                    statements.append((f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", values))
        await store.write(*statements)


def erase_while_serving(store: Database, root: Path, env: Mapping[str, str]) -> None:
    old = ("UPDATE conversations SET used_at = ?", "UPDATE runs SET started_at = ?, finished_at = ?")
    asyncio.run(store.write(*((sql, [LONG_AGO] * sql.count("?")) for sql in old)))
    with subprocess.Popen(
        [*COMMAND, "serve", "--port", "0"], cwd=root, env=env, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            assert server.stderr
            url, token = next(
                filter(None, (re.match(r"Open (\S+)/\?token=(\w+)", line) for line in server.stderr))
            ).groups()
            client = httpx.Client(base_url=url, headers={"authorization": f"Bearer {token}"}, timeout=60)

            def answer() -> float:
                began = time.monotonic()
                client.post("/v1/responses", json={"model": "a", "input": "Hi"}).raise_for_status()
                return time.monotonic() - began

            began, _ = time.monotonic(), answer()
            during = [answer()]
            while asyncio.run(store.query("SELECT 1 FROM leases WHERE name = 'keepDays'")):
                time.sleep(0.2)
                during.append(answer())
            took, after = time.monotonic() - began, statistics.median(answer() for _ in range(20))
        finally:
            server.kill()
    if asyncio.run(store.query("SELECT 1 FROM runs WHERE started_at = ?", (LONG_AGO,))):
        sys.exit("Some were not erased.")
    middle = statistics.median(during)
    print(
        f"Erased in {took:.0f} s. An answer meanwhile: median {middle * 1000:.0f} ms, most {max(during) * 1000:.0f} ms."
    )
    print(f"Afterwards: {after * 1000:.0f} ms.")


@click.command(help=__doc__)
@click.option("--conversations", default=20_000, show_default=True, help="In the larger store.")
def main(conversations: int) -> None:
    with tempfile.TemporaryDirectory() as folder, loopback_model() as url:
        root = Path(folder)
        env = environment(url, root) | {
            name: value for name, value in os.environ.items() if name == "AGENTRUN_DATABASE_URL"
        }
        (root / "agents").mkdir()
        (root / "agents/a.yaml").write_text("model: openai:gpt-4o\nconversations: {keepDays: 90}\n")
        run("agents/a.yaml", "Hi", "--session", "the-session", cwd=root, env=env)
        run("backup", "copy", cwd=root, env=env)
        store = open_store(root, env)
        rows = {table: asyncio.run(store.query(f"SELECT * FROM {table}")) for table in TABLES}
        peaks = []
        for numbers in (range(conversations // 10), range(conversations // 10, conversations)):
            asyncio.run(add_copies(store, rows, numbers))
            for command in (("backup", "copy"), ("restore", "copy", "--yes")):
                seconds, megabytes = run(*command, cwd=root, env=env)
                peaks.append(megabytes)
                print(f"{numbers.stop:7,} conversations: {command[0]:8}{seconds:6.1f} s{megabytes:6.0f} MB", flush=True)
        size = max(one.stat().st_size for one in root.glob("state/*.backup")) / 1e6
        print(
            f"The larger store is {size:.0f} MB. Memory grew {(growth := max(peaks[2:]) / max(peaks[:2])):.2f} times."
        )
        erase_while_serving(store, root, env)
    sys.exit(growth > TARGET)


if __name__ == "__main__":
    main()
