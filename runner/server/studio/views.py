"""What the browser is told about a draft."""

import datetime
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from runner.core.messages import Json
from runner.definitions.loader import Definition
from runner.definitions.problems import DefinitionError, Problem
from runner.definitions.yaml import nodes
from runner.definitions.yaml.scalars import number_in
from runner.runtime.registry import ServedAgent
from runner.server.studio.draft import SOUL_TEXT, Draft, Findings
from runner.server.studio.soul_text import TRAITS, described
from runner.server.studio.yaml_editor import CannotEdit, KeyPath, tree_of

Agents = Mapping[str, ServedAgent]


def opened(draft: Draft, agents: Agents, failure: DefinitionError | None) -> Json:
    """The view of an agent as it is saved. `failure` is why the server could not start that."""
    return examined(draft, draft.as_saved, agents) | {
        "file": draft.name_of(draft.path),
        "values": None if draft.values is None else draft.shown_values,
        "readOnly": draft.why_read_only,
        "usedBy": _others_using(draft.path, draft, agents),
        "modelOverride": draft.overrides.model,
        "notRunning": [_problem(draft, one) for one in failure.problems if one.severity == "error"] if failure else [],
    }


def examined(draft: Draft, findings: Findings, agents: Agents) -> Json:
    problems, prompts = findings.problems, None
    try:
        prompts = list(_prompts(draft, findings.definition)) if findings.definition else None
    except DefinitionError as error:
        # A variable that only a run gives leaves the prompt unknown, and is no reason to refuse the draft.
        problems = [*problems, *(replace(one, severity="warning") for one in error.problems)]
    return {
        "versions": draft.versions,
        "bases": draft.bases_to_show(),
        "soul": _soul(draft, agents),
        "traits": [_trait(draft, trait) for trait in TRAITS],
        "changes": [draft.name_of(path) for path in draft.changed],
        "prompts": prompts,
        "problems": [_problem(draft, problem) for problem in problems],
    }


def refused(draft: Draft, error: CannotEdit) -> Json:
    problem = {"severity": "error", "message": draft.masker.redact(str(error)), "setting": error.setting or None}
    return {"prompts": None, "problems": [problem]}


def _prompts(draft: Draft, definition: Definition) -> Iterator[Json]:
    text = definition.prompt.render(draft.overrides.variables, "", datetime.date.today())
    if text or not definition.seats:
        yield {"seat": "/".join(part or "chair" for part in definition.seat), "text": draft.masker.redact(text)}
    for seat in filter(None, (*definition.seats.values(), definition.chair)):
        yield from _prompts(draft, seat)


def _others_using(path: Path, draft: Draft, agents: Agents) -> list[str]:
    return sorted(name for name, agent in agents.items() if agent.path != draft.path and path in agent.files.sources)


def _soul(draft: Draft, agents: Agents) -> Json | None:
    if not draft.soul_file:
        return None
    return {
        "file": draft.name_of(draft.soul_file),
        "text": draft.masker.mask_text(draft.soul.body, SOUL_TEXT),
        "readOnly": draft.why_soul_is_read_only,
        "sharedWith": _others_using(draft.soul_file, draft, agents),
    }


def _trait(draft: Draft, trait: str) -> Json:
    file = (draft.place_in_soul(trait) and draft.soul_file) or draft.path
    return described(trait, draft.trait_scale) | {
        "level": number_in(str(draft.level_of(trait))),
        "file": draft.name_of(file),
    }


def _problem(draft: Draft, problem: Problem) -> Json:
    """A problem for the browser, without the line's text, which could hold a secret in an unknown form."""
    place, shown = problem.place, problem.to_json()
    setting = SOUL_TEXT if place.source.path == draft.soul_file else None
    if place.source.text and place.source.path in draft.layers:
        tree = tree_of(draft.text_of(place.source.path) or "")
        before = [one for one in _settings_in(tree) if one[0] <= (place.line, place.column)]
        setting = max(before, key=lambda one: (one[0], len(one[1])))[1] if before else None
    words = {name: draft.masker.redact(shown[name]) for name in ("message", "hint") if name in shown}
    file = draft.name_of(place.source.path)
    return words | {"severity": problem.severity, "file": file, "line": place.line, "setting": setting}


def _settings_in(node: nodes.Node | None, above: KeyPath = ()) -> Iterator[tuple[tuple[int, int], KeyPath]]:
    """Each with the line and column where it begins."""
    inside: list[tuple[Any, nodes.Node, nodes.Node]] = []
    if isinstance(node, nodes.Mapping):
        inside = [(name, key, value) for name, (key, value) in node.entries.items()]
    elif isinstance(node, nodes.Sequence):
        inside = [(index, item, item) for index, item in enumerate(node.items)]
    for step, first, value in inside:
        yield (first.place.line, first.place.column), (*above, step)
        yield from _settings_in(value, (*above, step))
