"""Parse a file, going on past each typo that can be repaired so that the rest of its problems are found too."""

import re
from dataclasses import replace

from runner.definitions.problems import DefinitionError, Problem
from runner.definitions.shape import Shape
from runner.definitions.source import Source
from runner.definitions.yaml.nodes import Node
from runner.definitions.yaml.parser import ParseFailure, try_to_parse

_CONFLICT_MARKER = re.compile(r"^(<{7}|>{7}) ", re.MULTILINE)


def parse(source: Source, shape: Shape, problems: list[Problem]) -> Node | None:
    """The file's content, if any. Raises DefinitionError when it cannot be read even with repairs."""
    if marker := _CONFLICT_MARKER.search(source.text):
        place = source.place_of_line(source.text.count("\n", 0, marker.start()) + 1)
        hint = "Keep the version that you want, and delete the <<<<<<<, ======= and >>>>>>> lines."
        raise DefinitionError([Problem(place, "Git left two versions here after a merge.", hint, breaks_syntax=True)])
    found: list[Problem] = []
    outcome = try_to_parse(source)
    if isinstance(outcome, ParseFailure):
        from runner.definitions.yaml.diagnosis import Repairer

        repairer = Repairer(shape)
        while isinstance(outcome, ParseFailure):
            problem = replace(repairer.explain(source, outcome), breaks_syntax=True)
            found.append(problem)
            if problem.fix is None or repairer.budget < 0:
                raise DefinitionError(found)
            source = source.with_line(problem.fix.line, problem.fix.after)
            outcome = repairer.attempt(source)
    problems += [*found, *outcome.problems]
    return outcome.node
