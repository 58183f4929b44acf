"""What the routes of the studio's home share."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from runner.core.messages import Json
from runner.definitions.problems import DefinitionError
from runner.scaffold.names import one_line
from runner.scaffold.plan import check_wording
from runner.server.auth import HttpError
from runner.server.endpoints import RouteCall, field, invalid

_T = TypeVar("_T")


def require_whole_project(call: RouteCall) -> Path:
    """The project's root, for a caller whose link is not limited to some agents."""
    if call.principal.agents is not None:
        raise HttpError(403, "permission_denied", "This concerns the whole project, and your link is for some agents.")
    return call.context.host.root


async def on_disk(work: Callable[[], _T]) -> _T:
    """Does it in a thread, and words what the disk or the loader refuses."""
    try:
        return await asyncio.to_thread(work)
    except OSError as error:
        raise HttpError(507, "not_saved", f"Nothing was saved: {error.strerror}.") from None
    except DefinitionError as error:
        raise invalid(" ".join(f"{one.message} {one.hint}".strip() for one in error.problems[:3])) from None


def name_in(body: Json) -> str:
    """The name that a person typed for an agent or a soul."""
    check_wording(name := field(body, "name", str))
    return one_line(name)


def agent_files(call: RouteCall) -> dict[str, Path]:
    """The caller's agents, working or not, by name."""
    registry = call.context.host.registry
    paths = [*registry.broken, *(agent.path for agent in registry.agents.values())]
    return {path.stem: path for path in paths if call.principal.may_use(path.name)}
