"""Limits for each network address, which hold someone who keeps coming back as a new visitor."""

import datetime
import ipaddress
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.requests import Request

from runner.core.rate_limit import RateLimiter
from runner.runtime.host import RateLimited

# For each visitor that an address counts as. A visitor has a stream only in a tab that is in view.
_REQUESTS_A_MINUTE, _STREAMS = 120, 10
_MAX_STREAMS, _MAX_ADDRESSES = 4000, 100_000
_SECONDS_WITHOUT_A_STREAM = 10


def address_of(request: Request, proxies: int) -> str:
    """The caller's address or, in IPv6, their /64. Each trusted proxy has added one entry to X-Forwarded-For."""
    peer = request.client.host if request.client else ""
    forwarded = [one.strip() for line in request.headers.getlist("x-forwarded-for") for one in line.split(",")]
    # Whatever stands further left was written by the caller.
    named = forwarded[-proxies] if 0 < proxies <= len(forwarded) else peer
    return _network(named) or _network(peer) or peer


def _network(text: str) -> str | None:
    # Some proxies add the port.
    host = text[1:].partition("]")[0] if text.startswith("[") else text.split(":")[0] if "." in text[:4] else text
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    if isinstance(address, ipaddress.IPv6Address):
        return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
    return str(address)


class AddressLimits:
    """Each `caller` is an agent and an address. They are kept in memory only, so no address is ever stored."""

    def __init__(self) -> None:
        self._requests, self._messages = RateLimiter(), RateLimiter()
        self._streams: Counter[str] = Counter()
        self._open = 0
        self._spent: dict[str, float] = {}
        self._day = datetime.date.today()

    def count_request(self, caller: str, visitors: int) -> None:
        _refuse_for(self._requests.retry_after(caller, visitors * _REQUESTS_A_MINUTE))

    def count_message(self, caller: str, per_minute: int) -> None:
        _refuse_for(self._messages.retry_after(caller, per_minute))

    @contextmanager
    def stream(self, caller: str, visitors: int) -> Iterator[None]:
        if self._streams[caller] >= visitors * _STREAMS or self._open >= _MAX_STREAMS:
            _refuse_for(_SECONDS_WITHOUT_A_STREAM)
        self._streams[caller] += 1
        self._open += 1
        try:
            yield
        finally:
            self._open -= 1
            self._streams[caller] -= 1
            if not self._streams[caller]:
                del self._streams[caller]

    def spent_today(self, caller: str) -> float:
        if self._day != (today := datetime.date.today()):
            self._day, self._spent = today, {}
        return self._spent.get(caller, 0)

    def add_spend(self, caller: str, cost: float) -> None:
        total = self.spent_today(caller) + cost
        self._spent.pop(caller, None)
        if len(self._spent) >= _MAX_ADDRESSES:
            del self._spent[next(iter(self._spent))]
        self._spent[caller] = total


def _refuse_for(seconds: int) -> None:
    if seconds:
        raise RateLimited(f"That is too many requests. Try again in {seconds} s.", seconds)
