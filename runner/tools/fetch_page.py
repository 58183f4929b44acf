"""Fetch a public page whose address the model chooses."""

import asyncio
import ipaddress
import re
import socket
from collections.abc import Iterator
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING, Any

from runner.core.messages import Json
from runner.core.text import listing
from runner.definitions.path_suggestions import suggest
from runner.definitions.problems import Problem
from runner.definitions.setting import is_known
from runner.engine.run import Run
from runner.engine.tool import Tool, ToolError
from runner.formats.json_schema import full_schema
from runner.plugin.tool_declaration import Declaration

if TYPE_CHECKING:
    import httpx

_DOMAIN = re.compile(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?")
_CONNECT_SECONDS = 8
_GLOBAL_V6 = ipaddress.ip_network("2000::/3")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
# They pass for public, but lead to a cloud's own services.
_INTERNAL = (ipaddress.ip_network("168.63.129.16/32"), ipaddress.ip_network("192.0.0.0/24"))


def check(tool: Declaration) -> Iterator[Problem]:
    for setting in tool.written.entries.keys() & {"allowedDomains", "blockedDomains"}:
        for item in tool.written.entries[setting].value:
            if is_known(item) and not _DOMAIN.fullmatch(item.value):
                message = "This must be a site's name alone. It covers every page and subdomain of that site."
                name = _DOMAIN.search(item.value.rpartition("://")[2])
                yield suggest(item, message, [name[0]]) if name else Problem(item.place, message)


def build(tool: Declaration) -> list[Tool]:
    async def fetch(run: Run, args: Json) -> Any:
        import httpx

        from runner.net.capped_read import MAX_REDIRECTS
        from runner.net.transport import Transport
        from runner.tools.http_request import as_tool_errors
        from runner.tools.http_response import read_answer

        with as_tool_errors():
            url = httpx.URL(args["url"].strip())
            for _ in range(MAX_REDIRECTS + 1):
                _check_site(tool, url)
                # With no cookie, and no connection kept from another site.
                async with (
                    Transport(tool.definition.env) as transport,
                    aclosing(await _get(transport, url)) as response,
                ):
                    if not response.has_redirect_location:
                        return (await read_answer(response, tool.definition.secrets, links_from=str(url))).result()
                    url = url.join(response.headers["location"])
        raise ToolError(f"The page redirected more than {MAX_REDIRECTS} times.")

    parameters = full_schema({"url": {"type": "string", "description": "The whole address, with https://"}})
    return [Tool(tool.spec("Fetch a public web page and give its text.", parameters), fetch)]


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        inner = ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        return is_public(str(inner)) if inner else ip in _GLOBAL_V6 and ip.is_global
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in _INTERNAL)


def _check_site(tool: Declaration, url: "httpx.URL") -> None:
    if url.scheme not in ("http", "https") or not url.raw_host or url.userinfo:
        raise ToolError("The address must start with https:// or http://, and have no user name or password in it.")

    def is_among(domains: list[str]) -> bool:
        host = f".{url.raw_host.decode().lower().rstrip('.')}"
        return any(host.endswith(f".{url.copy_with(host=one).raw_host.decode().rstrip('.')}") for one in domains)

    if is_among(tool.settings.get("blockedDomains", [])):
        raise ToolError(f"{url.host} is blocked for this tool.")
    if (allowed := tool.settings.get("allowedDomains")) and not is_among(allowed):
        raise ToolError(f"{url.host} is not allowed. This tool can only reach {listing(allowed)}.")


async def _get(transport: "httpx.AsyncBaseTransport", url: "httpx.URL") -> "httpx.Response":
    """GET from a public address. The name is looked up once, so it cannot change between check and connection.

    A proxy is given the checked address too. Given the name, it could find a private one behind it.
    """
    import httpx

    from runner.net.capped_read import DOWNLOAD_HEADERS

    host = url.raw_host.decode()
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except OSError:
        raise ToolError(
            f"No site called {url.host} could be found. This computer must find it by itself, even behind a proxy."
        ) from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not all(map(is_public, addresses)):
        raise ToolError(f"{url.host} is a private address, and only public pages can be fetched.")

    async def ask(address: str) -> httpx.Response:
        request = httpx.Request(
            "GET",
            url.copy_with(host=address),
            headers=DOWNLOAD_HEADERS | {"host": url.netloc.decode()},
            extensions={"sni_hostname": host, "timeout": {"connect": _CONNECT_SECONDS}},
        )
        return await transport.handle_async_request(request)

    for address in addresses[:-1]:
        with suppress(httpx.ConnectError):
            return await ask(address)
    return await ask(addresses[-1])
