"""What would keep a loaded skill from working in this agent."""

from collections.abc import Iterator
from pathlib import Path

from runner.core.messages import estimate_tokens
from runner.core.text import listing
from runner.definitions.files import name_from, path_from
from runner.definitions.loader import Definition
from runner.definitions.problems import Problem, note, warning
from runner.definitions.prompts.prompt import SKILL_TOOL
from runner.definitions.skills.resources import MAX_ENTRIES, Resources, resources_of
from runner.definitions.skills.skill import Skill
from runner.definitions.source import Place
from runner.plugin.feature import CheckContext
from runner.skills.tool import declaration
from runner.tools.permissions import Policy


def skill_problems(context: CheckContext) -> Iterator[Problem]:
    definition = context.node.definition
    if not definition.prompt.skills:
        return
    if own := definition.written.get("tools", SKILL_TOOL):
        yield Problem(own.key_place, "'skills' gives a tool of this name.", "Call yours something else.")
    setting = definition.written.get("skills")
    policy = Policy(tuple(one.options for one in context.chain))
    reason = policy.denial(declaration(definition), [SKILL_TOOL], changes_world=False)
    if reason and setting:
        message = f"The model cannot open these skills, because {reason} leaves out {SKILL_TOOL}."
        yield warning(setting.key_place, message, f"Add {SKILL_TOOL} to that list.")
    window = None if reason or definition.seats else context.node.window
    for skill in definition.prompt.skills:
        if window and (tokens := estimate_tokens(len(skill.body))) > window:
            message = f"This skill has about {tokens:,} tokens, and the model holds only {window:,}."
            yield warning(skill.place, message, "Move parts to other files in its folder, or choose a larger model.")
        if setting:
            yield from _folder_problems(skill, definition)


def _folder_problems(skill: Skill, definition: Definition) -> Iterator[Problem]:
    if definition.path.is_relative_to(skill.folder):
        message = "The agent's own file is within this skill's folder, so the model can read it and all beside it."
        yield warning(skill.place, message, "Give the skill a folder of its own.")
    resources = resources_of(skill.path)
    if not resources.is_complete:
        message = f"This skill has more than {MAX_ENTRIES:,} files and folders, and the rest cannot be opened."
        yield warning(skill.place, message, "Move documents to rag.documents.")
    for link in resources.links[:10]:
        hint = "A link could bring in any file on this computer. Use the file itself."
        yield warning(Place.of_file(skill.folder / link), "The model cannot open this, because it is a link.", hint)
    yield from _undeclared_scripts(skill, resources, definition)


def _undeclared_scripts(skill: Skill, resources: Resources, definition: Definition) -> Iterator[Problem]:
    declared = _paths_in_tools(definition)
    # The others are taken to serve those that the instructions name.
    named = [name for name in resources.scripts if Path(name).name in skill.body] or resources.scripts
    if idle := [name for name in named if skill.folder / name not in declared]:
        shown = listing([*idle[:3], f"{len(idle) - 3} more"] if len(idle) > 4 else idle)
        path = name_from(definition.path.parent, skill.folder / idle[0])
        hint = f"If you trust one, declare it under 'tools' with a 'command' that names it, as {path}"
        yield note(skill.place, f"No tool runs {shown}. The model can read a skill's scripts, and not run them.", hint)


def _paths_in_tools(definition: Definition) -> set[Path]:
    paths = {path for seat in definition.seats.values() for path in _paths_in_tools(seat)}
    for tool in definition.written.entries_at("tools").values():
        if python := tool.get("python"):
            paths.add(path_from(python.place, python.value.rpartition(":")[0]))
        for command in filter(None, (tool.get("command"), tool.get("mcp", "command"))):
            paths |= {path_from(word.place, word.value) for word in command.value}
    return paths
