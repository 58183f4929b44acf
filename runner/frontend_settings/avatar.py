"""`avatar`: which files make up an agent's face on the page, and what is wrong with them."""

import re
from collections.abc import Iterator
from pathlib import Path

from runner.core.text import listing
from runner.definitions.files import path_from
from runner.definitions.loader import Definition
from runner.definitions.path_suggestions import missing_file
from runner.definitions.problems import Problem, warning
from runner.definitions.setting import Setting
from runner.definitions.snapshot import SnapshotFiles
from runner.definitions.source import short_path
from runner.plugin.feature import CheckContext, Feature

MAX_BYTES = 20 * 2**20
_WANTED = {"image": "a PNG, JPEG, GIF or WebP image", "video": "an MP4 or WebM video"}
_PLACES = {"portrait": ("anchors", "neutralPortrait"), "sprite": ("spriteProfile", "sheetUrl"), "video": ("video",)}
_NEEDED_BY = {"sprite_sheet": "spriteProfile", "video_loop": "video"}
_WEB_ADDRESS = re.compile(r"\s*(?:[a-z][a-z0-9+.-]+:|//)", re.IGNORECASE)
_ACTIVITIES = ("idle", "thinking", "talking")
# Put before a mood to name its picture.
MOOD_PREFIX = "mood-"


def _named(avatar: Setting) -> dict[str, Setting]:
    """The settings that name a file, by the part that it plays."""
    if isinstance(avatar.value, str):
        return {"video" if avatar.value.lower().endswith((".mp4", ".webm")) else "portrait": avatar}
    named = {part: found for part, keys in _PLACES.items() if (found := avatar.get(*keys))}
    if expressions := avatar.entries.get("expressions"):
        named |= {MOOD_PREFIX + mood.lower(): setting for mood, setting in expressions.entries.items()}
    return {part: setting for part, setting in named.items() if isinstance(setting.value, str)}


def files_of(definition: Definition) -> dict[str, Path]:
    """The avatar's files, by the part that each plays: portrait, sprite, video, or a mood."""
    avatar, of_soul = definition.written.entries.get("avatar"), definition.prompt.soul.portrait
    if avatar and (avatar.value is False or avatar.nearest("enabled").value is False):
        return {}
    files = {part: path_from(one.place, one.value) for part, one in (_named(avatar) if avatar else {}).items()}
    if not files and of_soul and not _WEB_ADDRESS.match(of_soul.value):
        path = path_from(of_soul.place, of_soul.value)
        return {} if fault_of(path, "portrait", definition.root) else {"portrait": path}
    return files


def media_type(path: Path) -> str:
    """A file's type by its content, whatever it is called. Empty for anything that the page does not show."""
    from runner.formats.signatures import COMMON_IMAGES, sniffed_type

    with path.open("rb") as file:
        kind = sniffed_type(file.read(16))
    # SVG is left out, because it can hold a script.
    return kind if kind in (*COMMON_IMAGES, "video/webm", "video/mp4") else ""


def fault_of(path: Path, part: str, root: Path) -> str | None:
    """Why this file may not be sent to a browser."""
    kind = "video" if part == "video" else "image"
    try:
        if not path.resolve().is_relative_to(root.resolve()):
            return f"{short_path(path)} is outside the project, so it cannot be an avatar."
        if not path.is_file():
            return f"There is no file {short_path(path)}."
        if path.stat().st_size > MAX_BYTES:
            return f"{short_path(path)} is larger than the limit of {MAX_BYTES // 2**20} MB for an avatar."
        return None if media_type(path).startswith(kind) else f"{short_path(path)} is not {_WANTED[kind]}."
    except (OSError, ValueError, RuntimeError):
        return f"{short_path(path)} cannot be opened."


def _check(context: CheckContext) -> Iterator[Problem]:
    definition = context.node.definition
    avatar, of_soul = definition.written.entries.get("avatar"), definition.prompt.soul.portrait
    if isinstance(definition.files, SnapshotFiles):
        # A picture that has gone since must not keep a run from being carried on.
        return
    if definition.seat:
        if avatar and avatar.place.source.path == definition.path:
            yield Problem(avatar.key_place, "The page shows no avatar for a seat.", "Give it to the agency instead.")
    elif avatar:
        named = _named(avatar)
        for part, setting in named.items():
            yield from _file_problems(setting, part, definition)
        if isinstance(avatar.value, dict) and not any(one.has_errors for one in avatar.walk()):
            yield from _unused_settings(avatar, named)
            yield from _mood_problems(avatar, definition)
    elif of_soul and not _WEB_ADDRESS.match(of_soul.value):
        for problem in _file_problems(of_soul, "portrait", definition):
            yield warning(problem.place, f"{problem.message} The page shows initials instead.")


def _file_problems(setting: Setting, part: str, definition: Definition) -> Iterator[Problem]:
    if setting.unresolved:
        return
    if _WEB_ADDRESS.match(setting.value):
        hint = "Save the file in the project and write its name, such as  portrait.png"
        yield Problem(setting.place, "An avatar cannot be a web address: the page loads nothing from elsewhere.", hint)
        return
    path = path_from(setting.place, setting.value)
    if definition.files.kind(path) is None:
        yield missing_file(setting, definition.files)
    # The files of an older commit need not be on the disk.
    elif path.exists() and (fault := fault_of(path, part, definition.root)):
        yield Problem(setting.place, fault)


def _unused_settings(avatar: Setting, named: dict[str, Setting]) -> Iterator[Problem]:
    settings = avatar.entries
    moving = [key for key in _NEEDED_BY.values() if key in settings]
    if mode := settings.get("runtimeMode"):
        needed = _NEEDED_BY.get(mode.value)
        if needed and needed not in settings:
            yield Problem(mode.place, f"{mode.value} needs '{needed}' beside it.")
        for key in moving:
            if key != needed:
                yield Problem(settings[key].key_place, f"'{key}' does nothing with {mode.value}.", "Remove one.")
    elif len(moving) > 1:
        yield Problem(settings["video"].key_place, "An avatar has 'spriteProfile' or 'video', not both.", "Keep one.")
    if "expressions" in settings and "portrait" not in named:
        hint = "Add  anchors: {neutralPortrait: portrait.png}  beside it."
        yield Problem(settings["expressions"].key_place, "'expressions' needs a portrait for the other moods.", hint)
    elif not named and settings.keys() != {"enabled"}:
        yield Problem(avatar.key_place, "This avatar names no picture.", "For example:  avatar: portrait.png")


def _mood_problems(avatar: Setting, definition: Definition) -> Iterator[Problem]:
    from runner.memory.emotions import MOODS
    from runner.memory.settings import cognition_of

    soul = definition.prompt.soul
    moods = list(dict.fromkeys([soul.default_mood, *(soul.allowed_moods or MOODS)]))
    cognition = cognition_of(definition)
    can_change = cognition.sentiment and (cognition.presets is None or bool(cognition.presets))
    for keys, others in ((("expressions",), ()), (("spriteProfile", "animations"), _ACTIVITIES)):
        for name, setting in avatar.entries_at(*keys).items():
            if name.lower() not in (known := [*others, *moods]):
                hint = f"Choose from {listing(known, 'or')}."
                yield Problem(setting.key_place, f"This agent has no mood called '{name}'.", hint)
            elif name.lower() not in (*others, soul.default_mood) and not can_change:
                hint = "Add  cognition: {sentiment: true, metaprompts: all}  to the agent."
                yield Problem(setting.key_place, f"'{name}' would never show, as this agent's mood is fixed.", hint)


FEATURE = Feature(check=_check)
