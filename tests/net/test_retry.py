"""The waits of the retry loop."""

import asyncio
import random

import pytest

from runner.net.retry import Retry


@pytest.fixture
def waits_of(monkeypatch):
    def run(loop, asked=None):
        waits = []

        async def sleep(seconds):
            waits.append(seconds)

        async def fail_always():
            async for retry in loop:
                retry.wait = (asked or {}).get(retry.attempt, retry.wait)

        monkeypatch.setattr(asyncio, "sleep", sleep)
        asyncio.run(fail_always())
        return waits

    return run


def test_waits_double_up_to_the_limit_and_none_follows_the_last_attempt(waits_of):
    assert waits_of(Retry(6, max_wait=5)) == [1, 2, 4, 5, 5]
    assert waits_of(Retry(1)) == []


def test_a_wait_that_was_asked_for_counts_once(waits_of):
    assert waits_of(Retry(4), asked={2: 30}) == [1, 30, 4]


def test_jitter_only_shortens_a_wait(waits_of):
    chance = random.Random(1)
    for _ in range(50):
        attempts, first, limit = chance.randint(1, 40), chance.random(), chance.uniform(1, 60)
        plain, jittered = (waits_of(Retry(attempts, first, limit, jitter)) for jitter in (0, 0.25))
        assert len(plain) == attempts - 1
        assert all(0.75 * whole <= wait <= whole <= limit for whole, wait in zip(plain, jittered, strict=True))
