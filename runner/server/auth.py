"""Who is calling the server, and from where."""

import hmac
import ipaddress
import re
from collections.abc import Collection
from urllib.parse import urlsplit

from runner.core.errors import AgentrunError
from runner.core.principal import RIGHTS, Principal
from runner.store.invites import Invites

# What Docker and Podman call this computer. No site can have such a name, as .internal is never delegated.
_CONTAINER_HOSTS = ("host.docker.internal", "host.containers.internal")


class HttpError(AgentrunError):
    """A request that is not carried out."""

    def __init__(self, status: int, code: str, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.headers = status, code, headers or {}


class Authenticator:
    def __init__(
        self, token: str, invites: Invites, hosts: Collection[str], url: str = "", metrics_token: str = ""
    ) -> None:
        self._metrics_token = metrics_token.encode()
        self._origin = "://".join(urlsplit(url.lower())[:2])
        self._token, self._invites = token.encode(), invites
        self._hosts = {"localhost", *(host.lower() for host in hosts)}

    def check_address(self, host: str, origin: str | None) -> None:
        """Check Host and Origin, against DNS rebinding and calls from the pages of other sites."""
        name = _name_in(f"//{host}")
        if name not in self._hosts and name not in _CONTAINER_HOSTS and not _is_number(name):
            example = f", such as  --url http://{host}" if re.fullmatch(r"[\w.-]{1,100}(:\d{1,5})?", host) else "."
            message = f"This server does not answer to that name. Start it with --url and the address in use{example}"
            raise HttpError(403, "host_not_allowed", message)
        is_own = origin is None or origin.lower() == self._origin or origin.lower().partition("://")[2] == host.lower()
        if not is_own and _name_in(origin or "") not in self._hosts - {"localhost"}:
            raise HttpError(403, "origin_not_allowed", "Pages of other sites may not call this server.")

    async def authenticate(self, token: str) -> Principal:
        if hmac.compare_digest(token.encode(errors="replace"), self._token):
            return Principal("owner", RIGHTS)
        if token and (invite := await self._invites.holder_of(token)):
            return Principal("invited", tuple(invite.rights), invite.name, agents=invite.agents)
        message = "This link or token is not valid, or has been revoked." if token else "A token is needed."
        raise HttpError(401, "invalid_api_key", message, {"www-authenticate": "Bearer"})

    async def check_for_metrics(self, token: str) -> None:
        if token and hmac.compare_digest(token.encode(errors="replace"), self._metrics_token):
            return
        if (await self.authenticate(token)).kind != "owner":
            raise HttpError(403, "permission_denied", "This takes AGENTRUN_METRICS_TOKEN or the owner's token.")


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
