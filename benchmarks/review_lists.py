"""How the Conversations screen's queries grow from 50,000 stored turns to a million, in SQLite.

    uv run python benchmarks/review_lists.py

It exits with 1 if one takes more than three times as long over 20 times the turns.
"""

import asyncio
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from runner.store.handovers import visible_to_staff
from runner.store.review import Reviews
from runner.store.sqlite import SqliteDatabase

SIZES, TURNS_EACH, ROUNDS, MOST_GROWTH = (50_000, 1_000_000), 4, 5, 3
NUMBERS = "WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < ?)"
TIME = "strftime('%Y-%m-%dT%H:%M:%S', '2026-01-01', ({}) || ' seconds')"
# One in five is a colleague's own, and the latest 100 wait.
CONVERSATIONS = f"""{NUMBERS} INSERT INTO conversations (id, agent, channel, name, used_at, state_since, state)
    SELECT 'c' || n, 'a', CASE WHEN n % 5 THEN 'website' ELSE 'slack' END, n, {TIME.format("n")}, {TIME.format("n")},
    CASE WHEN n >= ? - 100 THEN 'waiting' ELSE 'agent' END FROM numbers"""
EXCHANGES = f"""{NUMBERS} INSERT INTO exchanges
    (conversation_id, position, user_id, run_id, sent_at, messages, said, words, rating, is_unanswered)
    SELECT 'c' || (n / {TURNS_EACH}), n % {TURNS_EACH}, '', n, {TIME.format(f"n / {TURNS_EACH}")}, ?, ?,
    'how long does delivery take? ' || (n % 100) || 'x', CASE WHEN n % 53 = 0 THEN 'down' END, n % 19 = 0
    FROM numbers"""
QUERIES: dict[str, Callable[[Reviews], Awaitable[object]]] = {
    "first page": lambda reviews: reviews.latest("", None),
    "oldest page": lambda reviews: reviews.latest("", ("2026-01-01T00:01", "")),
    "waiting": lambda reviews: reviews.waiting("", None),
    "count waiting": lambda reviews: reviews.count_waiting(),
    "thumbs down": lambda reviews: reviews.disliked("", None),
    "found nothing": lambda reviews: reviews.unanswered(""),
    "search": lambda reviews: reviews.latest("delivery 45x", None),
}


async def measure(turns: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        database, said = SqliteDatabase(Path(folder)), json.dumps({"text": "How long does delivery take?"})
        await database.write((CONVERSATIONS, (turns // TURNS_EACH,) * 2), (EXCHANGES, (turns, "x" * 300, said)))
        reviews, medians = Reviews(database, visible_to_staff(["a"], [])), {}
        for name, query in QUERIES.items():
            samples = []
            for _ in range(ROUNDS):
                began = time.process_time()
                assert await query(reviews)
                samples.append(time.process_time() - began)
            medians[name] = statistics.median(samples)
        return medians


def main() -> None:
    small, large = (asyncio.run(measure(turns)) for turns in SIZES)
    print(f"{'CPU ms':16}{SIZES[0]:>10,}{SIZES[1]:>12,}{'ratio':>8}")
    for name in QUERIES:
        print(f"{name:16}{small[name] * 1000:10.1f}{large[name] * 1000:12.1f}{large[name] / small[name]:8.2f}")
    sys.exit(any(large[name] > MOST_GROWTH * small[name] for name in QUERIES))


if __name__ == "__main__":
    main()
