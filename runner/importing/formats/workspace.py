"""A soul with its companions. An OpenClaw workspace is one, with a few more files."""

import re
from collections.abc import Iterator
from contextlib import suppress

from runner.definitions.souls import front_matter
from runner.definitions.souls.companions import COMPANIONS
from runner.definitions.source import Source
from runner.definitions.yaml.scalars import untyped
from runner.importing.conversion import Conversion, with_front_matter
from runner.importing.fields import read_yaml
from runner.importing.formats.card_files import MAX_PICTURE_BYTES
from runner.importing.formats.skills import add_skills
from runner.importing.sources import Entry, SourceError, within
from runner.scaffold.names import is_portable, one_line

_OPENCLAW = {
    "user.md": "It describes one person, and every user could draw it out. For notes on each user, add 'memory: true'.",
    "tools.md": "It describes tools that the agent does not have here.",
    "heartbeat.md": "An import starts nothing by itself. For regular runs, add a 'schedule'.",
    "boot.md": "An import starts nothing by itself.",
    "bootstrap.md": "It is for OpenClaw's first run.",
}
_FOLDERS = {"memory": (".md",), "examples": (".md", ".txt")}
_LICENCES = ("license", "licence", "notice")
_NOT_A_PART = "It is not part of a soul."
# The value stands beside its label or below it. The blank form has a hint in brackets there.
_IDENTITY = r"^[-* ]*{}\**:\**[ \t]*(?:\n[ \t]+)?[*_]*([^\s(*_-][^\n]*)"


def convert(entry: Entry, model: str) -> Conversion:
    """`entry` is the folder, or the soul's main file."""
    main = entry.child("SOUL.md") if entry.kind == "folder" else entry
    assert main is not None
    source, folder, is_alone = main.source(), main.parent, main.name.lower() != "soul.md"
    markdown = front_matter.split(source)
    settings = (read_yaml(markdown.settings) if markdown.settings else None) or {}
    if not isinstance(settings, dict):
        raise SourceError(f"{main}: the lines between the dashes must be settings, such as  name: Aria")
    if not (markdown.body or settings):
        raise SourceError(f"{main} is empty.")

    beside = [] if is_alone else [one for one in folder.children() if one != main and one.name != ".git"]
    is_openclaw = any(one.name.lower() in _OPENCLAW for one in beside)
    identity = next(
        (one.source().text for one in beside if one.name.lower() == "identity.md" and one.kind == "file"), ""
    )
    name = settings.get("name") or _from_identity("Name", identity) or (main.path.stem if is_alone else folder.name)
    conversion = Conversion("an OpenClaw workspace" if is_openclaw else "a soul", one_line(str(name)), {"soul": ""})

    changed = dict(settings)
    if untyped(str(settings.get("template", False))):
        del changed["template"]
        conversion.leave_out("'template' of the soul", "Braces in imported text stay text, until you put it back.")
    avatar = settings.get("avatar")
    picture = avatar.get("sourceUrl") if isinstance(avatar, dict) else _from_identity("Avatar", identity)
    if isinstance(picture, str) and "." in picture and "//" not in picture:
        changed.pop("avatar", None)
        changed |= _portrait(folder, picture, conversion)
    conversion.add_file("SOUL.md", source.text if changed == settings else with_front_matter(changed, markdown.body))

    for one in beside:
        _add_companion(one, conversion, list_others=entry.kind == "folder")
    if private := [path for path in conversion.soul_files if path in ("MEMORY.md", "USER.md") or "memory/" in path]:
        shown = ", ".join(dict.fromkeys(path.partition("/")[0] for path in private))
        conversion.note(f"Anyone who can talk to the agent, or read the project, can learn what is in: {shown}.")
    if is_openclaw:
        why = "They are set outside the workspace, and an import grants no tools."
        conversion.leave_out("OpenClaw's tools, channels and model", why)
    return conversion


def _from_identity(label: str, text: str) -> str:
    match = re.search(_IDENTITY.format(label), text, re.MULTILINE | re.IGNORECASE)
    return match[1].strip("*_ \t") if match else ""


def _portrait(folder: Entry, path: str, conversion: Conversion) -> dict[str, dict[str, str]]:
    with suppress(SourceError):
        picture = within(folder, path)
        if picture.suffix in (".png", ".jpg", ".jpeg", ".gif", ".webp"):
            conversion.add_file(f"portrait{picture.suffix}", picture.read(MAX_PICTURE_BYTES))
            conversion.note(f"{path} became the agent's portrait.")
            return {"avatar": {"sourceUrl": f"portrait{picture.suffix}"}}
    conversion.leave_out(f"The avatar {path}", "It is not a picture within the soul's folder.")
    return {}


def _add_companion(entry: Entry, conversion: Conversion, *, list_others: bool) -> None:
    name = entry.name.lower()
    usual = next((one for one in COMPANIONS if one.lower() == name), None)
    if entry.kind not in ("file", "folder") and (list_others or usual or name in (*_FOLDERS, "skills")):
        conversion.leave_out(entry.name, entry.why_unread)
    elif entry.kind == "file" and usual in conversion.soul_files:
        conversion.leave_out(entry.name, f"There is also a {usual}.")
    elif entry.kind == "file" and usual:
        conversion.add_file(usual, entry.source().text)
    elif entry.kind == "file" and name.startswith(_LICENCES) and list_others and is_portable(entry.name):
        conversion.add_file(entry.name, entry.read().decode(errors="replace"))
    elif entry.kind == "folder" and name in _FOLDERS:
        for path, source in _pages(entry, conversion):
            conversion.add_file(f"{name}/{path}", source.text)
    elif entry.kind == "folder" and name == "skills":
        add_skills(entry, conversion)
    elif list_others or name in _OPENCLAW:
        conversion.leave_out(entry.name + "/" * (entry.kind == "folder"), _OPENCLAW.get(name, _NOT_A_PART))


def _pages(folder: Entry, conversion: Conversion) -> Iterator[tuple[str, Source]]:
    name = folder.name.lower()
    for one in folder.walk(7 if name == "memory" else 0):
        path = one.path.relative_to(folder.path).as_posix()
        if one.kind == "file" and one.suffix in _FOLDERS[name] and is_portable(path):
            yield path, one.source()
        else:
            conversion.leave_out(f"{folder.name}/{path}", _NOT_A_PART if one.kind == "file" else one.why_unread)
