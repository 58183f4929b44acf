"""Which proxy a connection goes through, by the usual variables or else the system's settings."""

import ipaddress
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from runner.core.errors import AgentrunError
from runner.core.patterns import lazy_pattern

_DEFAULT_PORTS = {"http": 80, "https": 443, "socks5": 1080}
# socks5h asks the proxy to look names up, as we always do. GNOME writes socks.
_SCHEME_ALIASES = {"socks5h": "socks5", "socks": "socks5"}
_EXCEPTION = lazy_pattern(r"(?:\w+://)?(?:\[(?P<v6>.*)\]|(?P<host>[^:]*))(?::(?P<port>\d{1,5}))?/?")
_HAS_SYSTEM_SETTINGS = sys.platform in ("win32", "darwin")
_SYSTEM_SETTINGS = "this computer's network settings"


class InvalidProxy(AgentrunError):
    """A proxy's address cannot be read."""


class Proxy(NamedTuple):
    # http, https or socks5.
    scheme: str
    host: str
    port: int
    # A user name and a password.
    auth: tuple[str, str] | None
    # The variable that names it.
    source: str

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def __repr__(self) -> str:
        return f"{self.address} (from {self.source})"


def proxy_variable(env: Mapping[str, str], name: str) -> str:
    return env.get(name.lower(), "").strip() or env.get(name, "").strip()


def configured_proxy(scheme: str, env: Mapping[str, str]) -> Proxy | None:
    """The proxy for `http` or `https` addresses, before any exception. Raises InvalidProxy."""
    for name in (f"{scheme.upper()}_PROXY", "ALL_PROXY"):
        if written := proxy_variable(env, name):
            return _parse(written, name)
    if not _HAS_SYSTEM_SETTINGS or any(proxy_variable(env, name) for name in ("HTTPS_PROXY", "HTTP_PROXY")):
        return None
    return _parse(written, _SYSTEM_SETTINGS) if (written := _system_proxies().get(scheme, "")) else None


def proxy_for(scheme: str, host: str, port: int | None, env: Mapping[str, str]) -> Proxy | None:
    """The proxy for one connection, or None to connect directly. Raises InvalidProxy."""
    host = host.lower().rstrip(".")
    if is_this_computer(host) or _is_excepted(host, port or _DEFAULT_PORTS.get(scheme), env):
        return None
    proxy = configured_proxy(scheme, env)
    return None if proxy and proxy.source == _SYSTEM_SETTINGS and _system_excepts(host) else proxy


def _parse(written: str, source: str) -> Proxy:
    with suppress(ValueError):
        parts = urlsplit(written if "://" in written else f"http://{written}")
        scheme, host = _SCHEME_ALIASES.get(parts.scheme, parts.scheme), parts.hostname or ""
        # With a bare / or # in the password, a part of it would pass for the host, and be shown.
        is_plain = parts.path in ("", "/") and not parts.query and not parts.fragment
        if scheme in _DEFAULT_PORTS and is_plain and re.fullmatch(r"[\w.:-]+", host, re.ASCII):
            auth = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
            return Proxy(scheme, host, parts.port or _DEFAULT_PORTS[scheme], auth, source)
    raise InvalidProxy(
        f"What {source} holds is not a proxy's address.",
        "It should look like  http://proxy.example.com:8080  or  socks5://proxy.example.com:1080 . "
        "In a password, write / as %2F, # as %23 and ? as %3F. A setup script (.pac) cannot be used.",
    )


@lru_cache(maxsize=256)
def _as_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_this_computer(host: str) -> bool:
    address = _as_address(host)
    return address.is_loopback or address.is_unspecified if address else f".{host}".endswith(".localhost")


def _is_excepted(host: str, port: int | None, env: Mapping[str, str]) -> bool:
    """Whether NO_PROXY has it: as *, a name with all below it, an address or a range, each with or without a port."""
    for entry in re.findall(r"[^\s,;]+", proxy_variable(env, "NO_PROXY").lower()):
        if parts := _EXCEPTION.fullmatch(entry.removesuffix("/")):
            if parts["port"] and int(parts["port"]) != port:
                continue
            entry = parts["v6"] or parts["host"] or ""
        if entry == "*":
            return True
        if address := _as_address(host):
            with suppress(ValueError):
                if address in ipaddress.ip_network(entry, strict=False):
                    return True
        elif f".{host}".endswith(f".{entry.lstrip('*').strip('.')}"):
            return True
    return False


def _system_proxies() -> Mapping[str, str]:
    from urllib import request

    # Not getproxies, which passes the system's settings over as soon as NO_PROXY is set.
    read = getattr(request, "getproxies_registry" if sys.platform == "win32" else "getproxies_macosx_sysconf")
    return dict(read())


@lru_cache(maxsize=256)
def _system_excepts(host: str) -> bool:
    from urllib import request

    excepts = getattr(request, "proxy_bypass_registry" if sys.platform == "win32" else "proxy_bypass_macosx_sysconf")
    return bool(excepts(host))
