"""Who is calling, from where, and how often."""

import hmac
import ipaddress
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from runner.core.errors import AgentrunError
from runner.core.rate_limit import RateLimiter
from runner.store.invites import Invites

Right = Literal["chat", "approve", "edit"]
RIGHTS: tuple[Right, ...] = ("chat", "approve", "edit")


class HttpError(AgentrunError):
    """A request that is not carried out."""

    def __init__(self, status: int, code: str, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.headers = status, code, headers or {}


@dataclass(frozen=True)
class Caller:
    # Empty for the owner, whose token may be shared and so says nothing of who is talking.
    user: str
    rights: Collection[str]

    @property
    def is_owner(self) -> bool:
        return not self.user


class Authenticator:
    def __init__(self, token: str, invites: Invites, hosts: Collection[str], rates: tuple[int, int]) -> None:
        """`rates` are the requests a minute for the owner's token and for each personal one."""
        self._token, self._invites, self._rates = token.encode(), invites, rates
        self._hosts = {"localhost", *(host.lower() for host in hosts)}
        self._rate_limiter = RateLimiter()

    def check_address(self, host: str, origin: str | None) -> None:
        """Another site can neither point its own name at this server nor have a visitor's browser call it."""
        name = _name_in(f"//{host}")
        if name not in self._hosts and not _is_number(name):
            message = "This server does not answer to that name. Start it with --url and the address that people use."
            raise HttpError(403, "host_not_allowed", message)
        is_own = origin is None or origin.lower().partition("://")[2] == host.lower()
        if not is_own and _name_in(origin or "") not in self._hosts - {"localhost"}:
            raise HttpError(403, "origin_not_allowed", "Pages of other sites may not call this server.")

    async def caller_with(self, token: str) -> Caller:
        if hmac.compare_digest(token.encode(errors="replace"), self._token):
            return Caller("", RIGHTS)
        if token and (invite := await self._invites.holder_of(token)):
            return Caller(invite.name, invite.rights)
        message = "This link or token is not valid, or has been revoked." if token else "A token is needed."
        raise HttpError(401, "invalid_api_key", message, {"www-authenticate": "Bearer"})

    def count(self, caller: Caller) -> None:
        most = self._rates[not caller.is_owner]
        if wait := self._rate_limiter.retry_after(caller.user, most):
            message = f"That is more than the limit of {most:,} requests a minute. Try again in {wait} s."
            raise HttpError(429, "rate_limit_exceeded", message, {"retry-after": str(wait)})


def _name_in(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _is_number(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
