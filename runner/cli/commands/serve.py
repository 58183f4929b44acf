"""`agentrun serve`."""

import asyncio
import logging
import secrets
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

import click

from runner.cli.arguments import var_option
from runner.cli.host import address_file, open_host
from runner.cli.logs import log_format_option, log_to_stderr
from runner.core import collector
from runner.definitions.source import short_path
from runner.net.urls import is_loopback
from runner.store.database import StoreError

logger = logging.getLogger(__name__)
DEFAULT_PORT, _MAX_BODY_MB, _MAX_RUNS = 8000, 10, 2000
_OWNER_RATE, _PERSONAL_RATE = 60_000, 300
_MIN_PUBLIC_TOKEN_LENGTH = 16
_positive = click.IntRange(min=1)


class StudioLaunch(NamedTuple):
    """How `agentrun studio` differs from `serve --edit`."""

    # Whether any free port will do, if the one asked for is taken.
    may_move: bool
    # Is given a link that signs the owner in, once the server listens.
    open_link: Callable[[str], None]


def public_url(context: click.Context, parameter: click.Parameter, url: str | None) -> str | None:
    with suppress(ValueError):
        if url is None or (urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname):
            if url and ("?" in url or "#" in url):
                raise click.UsageError("--url ends with its path, as in https://example.com/agents. Leave out ? and #.")
            return url and url.rstrip("/")
    raise click.UsageError("--url takes a whole address, such as https://agents.example.com")


@click.command()
@click.argument("paths", nargs=-1)
@click.option("--port", default=DEFAULT_PORT, type=click.IntRange(0, 65535), show_default=True)
@click.option("--host", default="127.0.0.1", help="Where to listen. 0.0.0.0 lets other computers in.")
@click.option("--url", callback=public_url, help="The address that people use, with any path.")
@click.option(
    "--trust-proxy", "proxies", count=True, help="Take visitors' addresses from X-Forwarded-For. Once for each proxy."
)
@click.option("--edit", is_flag=True, help="Let those who have the right edit agents in the browser.")
@var_option
@click.option(
    "--max-body", default=_MAX_BODY_MB, type=_positive, show_default=True, metavar="MB", help="The largest request."
)
@click.option("--max-runs", default=_MAX_RUNS, type=_positive, show_default=True, metavar="N", help="Answers at once.")
@click.option("--rate", type=_positive, metavar="N", help="Requests a minute for each token. [default: 300 for a link]")
@log_format_option
def command(**options: Any) -> None:
    """Serve agents as a web page and an OpenAI-compatible API. With no PATHS, all those of the project."""
    run_server(**options)


def run_server(
    paths: tuple[str, ...],
    port: int,
    *,
    host: str = "127.0.0.1",
    url: str | None = None,
    proxies: int = 0,
    edit: bool = False,
    variables: dict[str, Any] | None = None,
    max_body: int = _MAX_BODY_MB,
    max_runs: int = _MAX_RUNS,
    rate: int | None = None,
    log_format: str = "text",
    studio: StudioLaunch | None = None,
) -> None:
    from runner.channels.manager import ChannelManager
    from runner.frontend_settings.triggers import triggers_of
    from runner.frontend_settings.website import website_of
    from runner.models.local.threads import leave_a_core_free
    from runner.runtime.handover_notices import follow_handovers
    from runner.runtime.handover_recovery import recover_turns
    from runner.server import http_server
    from runner.server.application import Application
    from runner.server.auth import Authenticator
    from runner.server.endpoints import ServerContext
    from runner.server.routes.triggers import TriggerRoute
    from runner.store.invites import Invites
    from runner.workers.scheduler import Scheduler
    from runner.workers.server_queues import follow_queues
    from runner.workers.triggers import TriggerRunner

    # Each would otherwise be imported in the first turn, on the event loop.
    for module in ("runner.models.http_model", "httpcore", "genai_prices.data"):
        import_module(module)
    collector.freeze_modules()
    leave_a_core_free()
    # The link is no log record, since it holds the token. Among JSON lines it would break their reader.
    console = sys.stdout if log_format == "json" else sys.stderr
    log_to_stderr(log_format)
    agent_host, environment = open_host(paths, variables or {}, max_runs, for_studio=studio is not None)
    agent_host.rates = {"owner": rate or _OWNER_RATE, "invited": rate or _PERSONAL_RATE}
    own = f"[{host}]" if ":" in host else host
    is_local, chosen = is_loopback(f"http://{own}"), environment.values.get("AGENTRUN_TOKEN", "").strip()
    if chosen and len(chosen) < _MIN_PUBLIC_TOKEN_LENGTH and (url or not is_local):
        message = (
            f"Others can reach this server, so AGENTRUN_TOKEN needs {_MIN_PUBLIC_TOKEN_LENGTH} characters or more."
        )
        raise click.ClickException(message)
    metrics_token = environment.values.get("AGENTRUN_METRICS_TOKEN", "").strip()
    if metrics_token and (len(metrics_token) < _MIN_PUBLIC_TOKEN_LENGTH or metrics_token == chosen):
        raise click.ClickException(
            f"AGENTRUN_METRICS_TOKEN needs {_MIN_PUBLIC_TOKEN_LENGTH} characters or more, "
            "and must differ from AGENTRUN_TOKEN."
        )
    listener = _listen(host, port, may_move=bool(studio and studio.may_move))
    _allow_many_connections()
    name = socket.gethostname() if host in ("0.0.0.0", "::") else own
    address, token = url or f"http://{name}:{listener.getsockname()[1]}", chosen or secrets.token_hex(24)
    agent_host.url = address
    hosts = [one for one in (urlsplit(address).hostname, name) if one and not is_loopback(f"http://{one}")]
    authenticator = Authenticator(token, Invites(agent_host.store), hosts, address, metrics_token)
    server_context = ServerContext(
        agent_host, edit, max_body * 2**20, url=address, trusted_proxies=proxies, starts_in_studio=studio is not None
    )
    with suppress(OSError, StoreError):
        # Opening the store makes its folder, private and out of git.
        asyncio.run(Invites(agent_host.store).all())
        address_file(agent_host.root).write_text(address, encoding="utf-8")
    if not is_local and not address.startswith("https:"):
        logger.warning(
            "Other computers can reach this, and nothing is encrypted. Outside a network you trust, add HTTPS."
        )
    link = f"Open {address}/ and enter AGENTRUN_TOKEN." if chosen else f"Open {address}/?token={token}"
    lines = [link, "That has every right. For a colleague, run:  agentrun invite NAME"]
    for served, agent in agent_host.registry.agents.items():
        if website_of(agent.compiled.definition):
            page = f"{address}/channels/{quote(served)}/website{'' if chosen else f'?token={token}'}"
            lines.append(f"Try the chat bubble of {served} at {page}")
        for trigger in triggers_of(agent.compiled.definition).values():
            hook = f"POST {address}/triggers/{quote(served)}/{quote(trigger.name)}"
            source = f"each file in {short_path(trigger.folder)}" if trigger.folder else hook
            lines.append(f"The trigger {trigger.name} of {served} takes {source}")
    if studio:
        lines.append(
            f"The project is in {click.format_filename(agent_host.root)}. Leave this window open while you work."
        )
    print("\n".join([*lines, "Press Ctrl-C to stop."]), file=console, flush=True)
    if studio:
        studio.open_link(f"{address}/?token={quote(token, safe='')}#/studio-home")
    channel_manager = ChannelManager(agent_host)
    scheduler = Scheduler(agent_host)
    triggers = TriggerRunner(agent_host, scheduler.unattended)
    routes = [*channel_manager.inbound_routes(server_context), *TriggerRoute(server_context, triggers.wake).routes]
    application = Application(server_context, authenticator, routes)
    asyncio.run(
        http_server.serve(
            application,
            agent_host,
            listener,
            [
                channel_manager.follow,
                partial(follow_queues, agent_host, environment.values, scheduler, triggers),
                partial(follow_handovers, agent_host),
                partial(recover_turns, agent_host),
                application.website.answers.resume_interrupted,
            ],
        )
    )


def _listen(host: str, port: int, *, may_move: bool) -> socket.socket:
    from runner.server.http_server import listen

    try:
        return listen(host, port)
    except OSError as error:
        if may_move:
            # The next port up is likely to be the same at the next start, and a browser keeps drafts by address.
            return _listen(host, port + 1 if port < DEFAULT_PORT + 20 else 0, may_move=port < DEFAULT_PORT + 20)
        own, reason = f"[{host}]" if ":" in host else host, (error.strerror or "").partition(" (")[0]
        raise click.ClickException(f"Nothing can listen on {own}:{port}: {reason}. Try another --port.") from None


def _allow_many_connections() -> None:
    """Each answer holds two, and systems often start a program with room for 256 or 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, hard if 0 < hard < 10_240 else 10_240), hard))
