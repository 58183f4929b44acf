"""Reading no more of a response than the cap."""

import asyncio
import gzip
import random

import httpx
import pytest

from runner.net.capped_read import read_capped


def read(body, cap, encoding="", piece=1000):
    async def pieces():
        for start in range(0, len(body), piece):
            yield body[start : start + piece]

    return asyncio.run(read_capped(httpx.Response(200, headers={"content-encoding": encoding}, content=pieces()), cap))


def test_a_body_is_whole_unless_the_result_is_over_the_cap():
    chance = random.Random(1)
    for _ in range(100):
        body, cap = bytes(chance.choices(b"ab", k=chance.randint(0, 60))), chance.randint(0, 60)
        for sent, encoding in ((body, ""), (gzip.compress(body), "gzip")):
            result = read(sent, cap, encoding, chance.randint(1, 20))
            assert result == body if len(body) <= cap else len(result) > cap and body.startswith(result)


def test_a_small_body_is_not_unpacked_into_a_huge_one():
    assert len(read(gzip.compress(bytes(5_000_000)), 100, "gzip")) == 101


def test_a_body_that_cannot_be_unpacked_is_an_http_error():
    with pytest.raises(httpx.HTTPError):
        read(b"not gzip", 100, "gzip")
