"""A turn, the Runs screen and the Conversations screen over 1,000,000 stored runs, against 1,000.

Two servers take turns, and the figure is each one's CPU time for all the requests that the page makes. The stored runs
are copies of a real one, four to a conversation, all of one user and within the last two weeks.
"""

import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import click
import httpx
from measuring import interleaved, loopback_model, print_row
from served import TOKEN, Server, served, server_environment

TARGET, FEW, ROUNDS = 2, 1000, 21
POLLED = ["/api/agents", "/api/approvals", "/api/review/waiting", "/api/alerts", "/api/usage/alerts"]
RUNS_SCREEN = [*POLLED, "/api/runs", "/api/usage"]
CONVERSATIONS_SCREEN = [*POLLED, "/api/conversations", "/api/review/figures"]
NUMBERS = "WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < ?)"
RUN, CONVERSATION = "printf('%016x', n)", "printf('c%015x', n / 4)"
AT = "strftime('%Y-%m-%dT%H:%M:%S+00:00', 'now', '-13 days', n || ' seconds')"
# For each table, the columns in which a copy differs.
COPIES = {
    "runs": {"id": RUN, "session": CONVERSATION, "started_at": AT},
    "stories": {"run_id": RUN},
    "exchanges": {"conversation_id": CONVERSATION, "position": "n % 4 + 1", "run_id": RUN, "sent_at": AT},
    "conversations": {"id": CONVERSATION, "name": CONVERSATION, "used_at": AT},
}


def fill(store: Path, runs: int) -> None:
    with closing(sqlite3.connect(store, isolation_level=None)) as connection:
        connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        for table, changed in COPIES.items():
            connection.execute(f"CREATE TEMP TABLE one_{table} AS SELECT * FROM {table}")
            names = [one[0] for one in connection.execute(f"SELECT * FROM {table}").description]
            columns = ", ".join(changed.get(name, name) for name in names)
            copies = f"SELECT {columns} FROM numbers CROSS JOIN one_{table}"
            connection.execute(f"{NUMBERS} INSERT OR IGNORE INTO {table} {copies}", (runs,))


def turn(client: httpx.Client) -> None:
    response = client.post(f"/api/agents/a/sessions/s{time.monotonic_ns()}/messages", json={"text": "Hello"})
    assert '"completed"' in response.text, response.text


def screen(paths: list[str], client: httpx.Client) -> None:
    for path in paths:
        client.get(path).raise_for_status()


def client_of(server: Server) -> httpx.Client:
    headers = {"authorization": f"Bearer {TOKEN}"}
    return httpx.Client(base_url=f"http://127.0.0.1:{server.port}", headers=headers, timeout=60, trust_env=False)


def cpu_of(server: Server, work: Callable[[], None]) -> float:
    before = server.cpu_seconds()
    work()
    return server.cpu_seconds() - before


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="100,000 runs.")
def main(quick: bool) -> None:
    many, servers = 100_000 if quick else 1_000_000, {}
    with loopback_model() as url, tempfile.TemporaryDirectory() as temporary, ExitStack() as stack:
        for runs in (FEW, many):
            (agents := Path(temporary, str(runs), "agents")).mkdir(parents=True)
            (agents / "a.yaml").write_text("instructions: Be kind.\nmodel: openai:m\nconversations: {review: true}\n")
            env = server_environment(url, agents.parent)
            with served(agents.parent, env) as server, client_of(server) as client:
                turn(client)
            fill(agents.parent / "state/store.sqlite", runs)
            server = stack.enter_context(served(agents.parent, env))
            servers[f"{runs:,}"] = server, stack.enter_context(client_of(server))
        measures: dict[str, Callable[[httpx.Client], None]] = {
            "A turn": turn,
            "The Runs screen": partial(screen, RUNS_SCREEN),
            "The Conversations screen": partial(screen, CONVERSATIONS_SCREEN),
        }
        print(f"{'CPU ms':44}", *(f"{size:>10}" for size in servers))
        # The second server has only just started, and the rest of its start-up would be counted.
        time.sleep(2)
        first = [cpu_of(one, partial(screen, CONVERSATIONS_SCREEN, client)) for one, client in servers.values()]
        print(f"{'The Conversations screen, first opening':44}", *(f"{1000 * one:10.1f}" for one in first))
        for runs, (_, client) in zip((FEW, many), servers.values(), strict=True):
            assert len(client.get("/api/conversations").json()["conversations"]) > 1
            # The real run has a conversation of its own.
            assert client.get("/api/review/figures").json()["settled"] == runs // 4 + 1
        ratios = [first[1] / first[0]]
        for name, work in measures.items():
            each = {size: partial(cpu_of, one, partial(work, client)) for size, (one, client) in servers.items()}
            small, large = map(statistics.median, interleaved(each, ROUNDS).values())
            print(f"{name:44} {1000 * small:10.1f} {1000 * large:10.1f}")
            ratios.append(large / small)
    measure = "A turn, the Runs screen and the Conversations screen over 1,000,000 runs, against 1,000: the worst"
    sys.exit(not print_row(measure, max(ratios), target=TARGET, scaled="100,000 runs" * quick))


if __name__ == "__main__":
    main()
