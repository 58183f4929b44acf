"""The files of an agent's avatar, and how the page is told of them."""

from urllib.parse import quote

from starlette.responses import FileResponse, Response

from runner.core.messages import Json
from runner.definitions.loader import Definition
from runner.frontend_settings.avatar import MOOD_PREFIX, fault_of, files_of, media_type
from runner.server.auth import HttpError
from runner.server.endpoints import RouteCall, Routes

routes = Routes()


def avatar_for(name: str, definition: Definition) -> Json | None:
    """The agent's avatar as the page needs it, or None to show initials."""
    # The address changes with the file, so that an open page fetches it again.
    addresses = {
        part: f"/api/agents/{quote(name)}/avatar/{quote(part)}?v={abs(hash(definition.files.stamps.get(path))):x}"
        for part, path in files_of(definition).items()
    }
    if not addresses:
        return None
    avatar: Json = {part: addresses[part] for part in ("portrait", "video") if part in addresses}
    avatar["mood"] = definition.prompt.soul.default_mood
    avatar["expressions"] = {
        part.removeprefix(MOOD_PREFIX): at for part, at in addresses.items() if part.startswith(MOOD_PREFIX)
    }
    settings = definition.options.get("avatar")
    if isinstance(settings, dict) and (sprite := settings.get("spriteProfile")):
        avatar["sprite"] = {
            "sheet": addresses["sprite"],
            "frameWidth": sprite["frameWidth"],
            "frameHeight": sprite["frameHeight"],
            "fps": sprite["fps"],
            "animations": {key.lower(): frames for key, frames in sprite.get("animations", {}).items()},
        }
    return avatar


@routes.add("GET", "/api/agents/{agent}/avatar/{part:path}", "any")
async def file(call: RouteCall) -> Response:
    definition, part = (await call.agent()).compiled.definition, call.part("part")
    path = files_of(definition).get(part)
    # Checked again, since a stale version still names a file that has changed.
    if path is None or fault_of(path, part, definition.root):
        raise HttpError(404, "not_found", "This agent has no such picture.")
    return FileResponse(path, media_type=media_type(path))
