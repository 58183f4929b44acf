"""Tells which format a source is in, and finds what can be imported in a folder."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

from runner.definitions.problems import DefinitionError
from runner.definitions.souls import front_matter
from runner.formats.signatures import PNG, ZIP
from runner.importing.conversion import Conversion
from runner.importing.fields import read_yaml
from runner.importing.formats import card, card_files, crewai, docker_agent, subagent, workspace
from runner.importing.sources import Entry, SourceError
from runner.scaffold.names import one_line

# Takes the source, and the model that the person chose, if any.
Converter = Callable[[Entry, str], Conversion]

MAX_ENTRIES = 20_000
_MAX_DEPTH = 8
_MAX_LISTED = 30
_KINDS = (
    "agentrun imports a character card (JSON, PNG or CHARX), CrewAI's agents.yaml with tasks.yaml, "
    "a Markdown sub-agent, an OpenClaw workspace, a docker-agent file or a SOUL.md."
)
_USING_A_SKILL = (
    "Copy its folder into your project's folder skills, and add this to an agent's file:  skills: [skills/]"
)
_HIDDEN_BUT_SEARCHED = (".claude", ".github", ".opencode", ".gemini", ".cursor", ".openclaw")
_NOT_SEARCHED = ("node_modules", "venv", "site-packages", "__pycache__", "skills", "commands")
_SOUL_KEYS = {"hexaco", "hardLimits", "agentId", "defaultMood", "tone", "values", "personality", "template"}
_SUBAGENT_KEYS = {"name", "tools", "model", "mode"}
_CARD_IN_JSON = re.compile(rb'"(chara_card_v[23]|first_mes|char_persona)"')
_CARD_IN_PNG = re.compile(rb"(tEXt|zTXt|iTXt)(chara|ccv3)\0", re.IGNORECASE)


def identify(entry: Entry) -> tuple[Entry, Converter]:
    """The one thing to import at or within `entry`, and how."""
    if entry.kind != "folder":
        return entry, _of_file(entry)
    found = list(_search(entry))
    if not found and any(child.name.lower() == "skill.md" for child in entry.children()):
        raise SourceError(f"{entry} is a skill, not an agent.", _USING_A_SKILL)
    if not found:
        raise SourceError(f"{entry} holds nothing that can be imported.", _KINDS)
    if len(found) > 1:
        paths = sorted(one_line(one.path.relative_to(entry.path).as_posix()) for one, _ in found)
        more = [f"and {len(paths) - _MAX_LISTED:,} more"] * (len(paths) > _MAX_LISTED)
        heading = f"{entry} holds {len(paths):,} things that can be imported. Choose one with --path:"
        raise SourceError("\n  ".join([heading, *paths[:_MAX_LISTED], *more]))
    return found[0]


def _of_file(entry: Entry) -> Converter:
    if entry.kind == "file" and not entry.tree.size(entry.path):
        raise SourceError(f"{entry} is empty.")
    if entry.suffix in (".md", ".markdown"):
        return _of_markdown(entry)
    if entry.suffix in (".yaml", ".yml"):
        return _of_yaml(entry)
    if entry.suffix in (".json", ".png", ".apng", ".charx"):
        return card.convert
    if entry.read(card_files.MAX_BYTES).lstrip(b"\xef\xbb\xbf \r\n").startswith((PNG, ZIP, b"{")):
        return card.convert
    raise SourceError(f"{entry} is not a kind of file that can be imported.", _KINDS)


def _of_markdown(entry: Entry) -> Converter:
    name, folder = entry.name.lower(), entry.parent.name.lower()
    if name == "skill.md":
        raise SourceError(f"{entry} is a skill, not an agent.", _USING_A_SKILL)
    if name.endswith("soul.md") or folder == "souls":
        return workspace.convert
    settings = front_matter.split(entry.source()).settings
    keys = set(re.findall(r"^[\"']?(\w+)[\"']? *:", settings.text, re.MULTILINE)) if settings else set()
    if keys & _SOUL_KEYS and "tools" not in keys:
        return workspace.convert
    is_among_agents = folder in ("agent", "agents") or name.endswith(".agent.md")
    if ("description" in keys and (keys & _SUBAGENT_KEYS or is_among_agents)) or keys & {"tools", "model"}:
        return subagent.convert
    if "name" in keys:
        return workspace.convert
    message = f"{entry} is not a sub-agent, which starts with its 'name' and 'description' between two lines of ---."
    raise SourceError(message, "If it is a soul, rename it to SOUL.md. For a workspace, name the folder.")


def _of_yaml(entry: Entry) -> Converter:
    values = read_yaml(entry.source())
    if docker_agent.is_docker_agent(values):
        return docker_agent.convert
    if entry.name.lower() in (*crewai.AGENTS, *crewai.TASKS):
        return crewai.convert
    if isinstance(values, dict) and values.keys() & {"instructions", "soul", "strategy"}:
        raise SourceError(f"{entry} looks like one of agentrun's own files.", "Copy it into the folder agents.")
    if isinstance(values, dict) and any(isinstance(one, dict) and "backstory" in one for one in values.values()):
        raise SourceError(f"{entry} looks like CrewAI's.", "Call it agents.yaml, and put tasks.yaml beside it.")
    raise SourceError(f"{entry} is YAML, but not an agent that can be imported.", _KINDS)


def _search(top: Entry) -> Iterator[tuple[Entry, Converter]]:
    folders, seen = deque([(top, 0)]), 0
    while folders:
        folder, depth = folders.popleft()
        children = folder.children()
        if (seen := seen + len(children)) > MAX_ENTRIES:
            message = f"{top} has more than the limit of {MAX_ENTRIES:,} files to look through."
            raise SourceError(message, "Say where the agent is with --path.")
        names = {child.name.lower() for child in children}
        has_agents, has_tasks = bool(names & {*crewai.AGENTS}), bool(names & {*crewai.TASKS})
        if "soul.md" in names or (has_agents and has_tasks):
            yield folder, workspace.convert if "soul.md" in names else crewai.convert
            continue
        for child in children:
            is_hidden = child.name.startswith(".") and child.name not in _HIDDEN_BUT_SEARCHED
            if child.kind == "folder" and depth < _MAX_DEPTH and not is_hidden and child.name not in _NOT_SEARCHED:
                folders.append((child, depth + 1))
            elif child.kind == "file" and not is_hidden:
                with suppress(SourceError, DefinitionError):
                    if _is_promising(child):
                        yield child, _of_file(child)


def _is_promising(entry: Entry) -> bool:
    """A quick look, since most files in a folder are something else."""
    if entry.suffix in (".json", ".png"):
        return bool(
            (_CARD_IN_JSON if entry.suffix == ".json" else _CARD_IN_PNG).search(entry.read(card_files.MAX_BYTES))
        )
    if entry.suffix in (".yaml", ".yml"):
        return entry.name.lower() in crewai.AGENTS or bool(re.search(rb"(?m)^(\xef\xbb\xbf)?agents:", entry.read()))
    return entry.suffix == ".charx" or (entry.suffix == ".md" and not entry.name.lower().startswith("readme"))
