"""Skills that came, went or were edited. Their other files are compared with the documents."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from runner.diff.renames import renames
from runner.diff.sentences import text_change
from runner.plugin.changes import Change, quote
from runner.plugin.snapshot import AgentSnapshot

if TYPE_CHECKING:
    from runner.definitions.skills.skill import Skill


def skill_changes(old: AgentSnapshot | None, new: AgentSnapshot) -> Iterator[Change]:
    before, after = _own_skills(old), _own_skills(new)
    earlier_names = renames(*({name: one.body for name, one in side.items()} for side in (before, after)))
    for name, now in after.items():
        was, files = before.pop(earlier_names.get(name, name), None), (new.name_of(now.path),)
        if was is None:
            text = f"New skill: {quote(name)}. The model will follow it, so read the whole file:"
            yield Change("prompt", text, (("skills",),), files=files, added=(quote(now.description),))
            continue
        if was.name != name:
            yield Change(
                "prompt", f"Renamed skill: {quote(was.name)} is now {quote(name)}", (("skills",),), files=files
            )
        for label, first, second in (
            (f"What the skill {quote(name)} is for", was.description, now.description),
            (f"The instructions of the skill {quote(name)}", was.body, now.body),
        ):
            if first != second:
                yield text_change("prompt", label, first, second)._replace(files=files)
    for name, was in before.items():
        assert old is not None
        yield Change("prompt", f"Removed skill: {quote(name)}", (("skills",),), files=(old.name_of(was.path),))


def _own_skills(agent: AgentSnapshot | None) -> "dict[str, Skill]":
    """Without those of its agency, which are reported there."""
    if agent is None:
        return {}
    inherited = agent.above.definition.prompt.skills if agent.above and agent.definition.seat else ()
    return {skill.name: skill for skill in agent.definition.prompt.skills if skill not in inherited}
