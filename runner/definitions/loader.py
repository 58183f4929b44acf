"""Definition, and the loader that reads one from an agent's file."""

import datetime
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from runner.core.records import record
from runner.definitions.agent_file import read_agent_file, with_bases
from runner.definitions.environment import Environment
from runner.definitions.files import Files, name_from
from runner.definitions.options import Agent, Tool
from runner.definitions.problems import DefinitionError, Problem
from runner.definitions.project import root_above
from runner.definitions.prompts.checks import checked_prompt, unused_variables
from runner.definitions.prompts.prompt import SKILL_TOOL, Prompt
from runner.definitions.schema.validation import validate, with_defaults
from runner.definitions.seats import (
    agency_problems,
    has_lead,
    inherit,
    is_plain,
    misplaced_settings,
    plain_seat_problems,
    strategy_of,
    take_out_seats,
)
from runner.definitions.setting import Setting
from runner.definitions.shape import Shape
from runner.definitions.souls.soul import Soul, load_soul
from runner.definitions.source import Place
from runner.definitions.tool_checks import check_tools, dangling_references

if TYPE_CHECKING:
    from runner.definitions.skills.skill import Skill

_SCHEMA = "agent.schema.json"
MAX_DEPTH, MAX_AGENTS = 8, 2000
TOO_MANY_AGENTS = f"Agents may be {MAX_DEPTH} deep and {MAX_AGENTS:,} in all, and this is past that limit."


@record
class Definition:
    """One version of an agent's file and all that it includes. With errors in `problems`, it is fit only for checks."""

    path: Path
    root: Path
    files: Files
    # Those of its seats too, which have none of their own.
    problems: tuple[Problem, ...]
    options: Agent = field(repr=False)
    written: Setting = field(repr=False)
    # Those given from outside, over the file's `vars`.
    variables: Mapping[str, Any] = field(repr=False)
    prompt: Prompt = field(repr=False)
    env: Mapping[str, str] = field(repr=False)
    env_places: Mapping[str, Place] = field(repr=False)
    secrets: Collection[str] = field(repr=False)
    # For a seat: its name, after those of the seats that it sits within.
    seat: tuple[str, ...] = ()
    # For a seat that comes from a file.
    seat_file: Path | None = None
    seats: Mapping[str, "Definition"] = field(default_factory=dict, repr=False)
    chair: "Definition | None" = field(default=None, repr=False)

    # By identity, so that it can be a key: two seats with the same settings are still two seats.
    __eq__, __hash__ = object.__eq__, object.__hash__

    @property
    def rendered_instructions(self) -> str:
        return self.prompt.preview_instructions(self.prompt.values(self.variables, "", datetime.date.today()))

    @property
    def name(self) -> str:
        return self.prompt.name or (self.seat[-1] if self.seat else self.path.stem)

    @property
    def tools(self) -> dict[str, Tool]:
        tools = self.options.get("tools", {})
        assert isinstance(tools, dict), "loading turns a list of tools into a map"
        return tools

    @property
    def is_plain(self) -> bool:
        """Whether it is a `tool` or `text` seat."""
        return is_plain(self.written)

    @property
    def strategy(self) -> str:
        return strategy_of(self.options, {name: seat.options for name, seat in self.seats.items()})

    @property
    def has_lead(self) -> bool:
        """Whether it is an agency whose own model acts, as manager, judge or combiner."""
        seats = {name: seat.written for name, seat in self.seats.items()}
        has_one = has_lead(self.strategy, self.written.entries, seats, _are_all_plain(self.seats))
        return bool(seats and (has_one or self.options.get("adaptive")))

    @cached_property
    def id(self) -> str:
        """What its conversations and its daily spend are filed under."""
        if self.seat_file:
            return name_from(self.root, self.seat_file)
        return "#".join([name_from(self.root, self.path), *self.seat])


def _are_all_plain(seats: Mapping[str, Definition]) -> bool:
    return bool(seats) and all(seat.is_plain or _are_all_plain(seat.seats) for seat in seats.values())


def read_definition(
    path: Path,
    files: Files,
    *,
    to_run: bool,
    variables: Mapping[str, Any],
    is_delegate: bool = False,
) -> Definition:
    """Loads an agent and its seats, collecting their problems. `to_run` makes an unset variable an error.

    Raises DefinitionError only when the file cannot be read at all.
    """
    root = root_above(path.parent)
    problems: list[Problem] = []
    environment = Environment(root, files, problems, must_be_set=to_run)
    try:
        written, is_export = read_agent_file(path, files, environment, problems)
    except DefinitionError as error:
        raise DefinitionError([*problems, *error.problems]) from None
    loader = _Loader(path, root, files, environment, variables, is_export, problems)
    definition = loader.define(written, [path], None, ())
    if not is_delegate:
        problems += unused_variables(written, definition.prompt, variables)
    return replace(definition, problems=tuple(problems))


class _Agency(NamedTuple):
    """What a seat takes from the agency that it sits in."""

    written: Setting
    skills: "tuple[Skill, ...]"
    permits_skills: bool
    run_names: frozenset[str]


@dataclass(eq=False, repr=False)
class _Loader:
    """Makes the definitions of one file's agent and seats."""

    path: Path
    root: Path
    files: Files
    environment: Environment
    variables: Mapping[str, Any]
    is_export: bool
    problems: list[Problem]
    seats_so_far: int = 0

    def define(self, written: Setting, paths: list[Path], agency: _Agency | None, seat: tuple[str, ...]) -> Definition:
        problems, files = self.problems, self.files
        seat_settings = take_out_seats(written)
        problems += [problem for item in written.walk() for problem in item.unfilled]
        found: list[Problem] = []
        validate(written, _SCHEMA, found)
        found += plain_seat_problems(written, is_seat=bool(seat))
        prefix = f"In the seat '{seat[-1] or 'chair'}': " if seat else ""
        problems += [replace(one, message=prefix + one.message) for one in found]
        if tools := written.entries.get("tools"):
            check_tools(tools, problems)
        problems += dangling_references(written.entries.get("output"))
        if agency:
            inherit(written, agency.written)
        files.agents.append(written)
        options: Agent = with_defaults(written.plain(), Shape.of_file(_SCHEMA))
        soul = load_soul(written.entries["soul"], self.root, files, problems) if "soul" in written.entries else Soul()
        skills = self._skills(written, agency.skills if agency else ())
        allowed = options.get("permissions", {}).get("tools", "all")
        permits_skills = (allowed == "all" or SKILL_TOOL in allowed) and (not agency or agency.permits_skills)
        # Of an agency's own models, only a manager has tools.
        has_tools = "agents" not in options or options.get("strategy") == "hierarchical" or options.get("adaptive")
        run_names = agency.run_names if agency else frozenset(["event"] * ("triggers" in written.entries))
        prompt = checked_prompt(
            written,
            options,
            soul,
            files,
            self.variables,
            problems,
            is_export=self.is_export,
            skills=skills,
            lists_skills=bool(permits_skills and has_tools),
            run_names=run_names,
        )
        problems += misplaced_settings(written, is_seat=bool(seat))
        for_seats = _Agency(written, skills, permits_skills, run_names | {"message", "item", *seat_settings})
        seats = {name: self._seat(name, one, paths, for_seats, seat) for name, one in seat_settings.items()}
        chair = seats.pop("", None)
        if "agents" in written.entries:
            settings = {name: one.written for name, one in seats.items()}
            problems += agency_problems(written, options, settings, are_all_plain=_are_all_plain(seats))
        return Definition(
            path=self.path,
            root=self.root,
            files=files,
            problems=(),
            options=options,
            written=written,
            variables=self.variables,
            prompt=prompt,
            env=self.environment.values,
            env_places=self.environment.places,
            secrets=self.environment.secrets,
            seat=seat,
            seats=seats,
            chair=chair,
        )

    def _skills(self, written: Setting, inherited: "tuple[Skill, ...]") -> "tuple[Skill, ...]":
        if "skills" not in written.entries:
            return inherited
        from runner.definitions.skills.folders import load_skills

        return load_skills(written.entries["skills"], inherited, self.root, self.files, self.problems)

    def _seat(
        self, name: str, written: Setting, paths: list[Path], agency: _Agency, above: tuple[str, ...]
    ) -> Definition:
        self.seats_so_far += 1
        if len(above) >= MAX_DEPTH or self.seats_so_far > MAX_AGENTS:
            raise DefinitionError([*self.problems, Problem(written.key_place, TOO_MANY_AGENTS)])
        paths, above_it = list(paths), len(paths)
        merged = with_bases(written, paths, self.files, self.environment, self.problems)
        return replace(self.define(merged, paths, agency, (*above, name)), seat_file=next(iter(paths[above_it:]), None))
