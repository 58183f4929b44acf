"""Warns of placeholders in a soul's files, which reach the model as they are written."""

import re
from collections.abc import Iterator

from runner.core.secrets import is_secret_name
from runner.definitions.problems import Problem, warning
from runner.definitions.source import Place, Source

_VARIABLE = r"\$\{(?P<variable>[A-Za-z_]\w{0,60})(?::-[^{}\n]{0,100})?\}"
_TEMPLATE = r"\{\{[-#/]? ?[^\W\d][^{}\n]{0,80}\}\}|\{%-? ?(?:if|for|set) [^{}\n]{1,80}%\}"
_PLACEHOLDER = re.compile(f"{_VARIABLE}|{_TEMPLATE}")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
_CODE_SPAN = re.compile(r"`[^`]{1,500}`")
_MAX_REPORTED = 3
_TO_KEEP = "If it is meant as text, put `backticks` around it."


def _unfilled(place: Place, *, is_companion: bool) -> Problem:
    """The warning for the placeholder at `place`."""
    variable = re.fullmatch(_VARIABLE, place.text)
    if variable and is_secret_name(variable[1]):
        hint = "A model must never be given a secret. Put it in the settings of the tool that needs it."
    elif is_companion:
        hint = "To fill it in, move this line to 'instructions' in the agent's file."
    elif variable:
        name = variable[1].lower()
        hint = (
            f"To fill it in, write {{{{ {name} }}}} here, put  template: true  between the --- lines on top, and add\n"
            f'this to the agent\'s file:  vars: {{{name}: "{place.text}"}}'
        )
    else:
        hint = "Replace it or, to fill it in from 'vars', put  template: true  between the --- lines on top."
    message = f"{place.text} is not filled in, because a soul is sent exactly as it is written."
    return warning(place, message, f"{hint}\n{_TO_KEEP}")


def placeholder_warnings(
    source: Source, *, only_variables: bool = False, is_companion: bool = False
) -> Iterator[Problem]:
    """One for each of the first few. With `only_variables`, {{ placeholders }} are passed over."""
    seen: set[str] = set()
    for number, line in _prose(source):
        for match in _PLACEHOLDER.finditer(line):
            if (match["variable"] or not only_variables) and match[0] not in seen:
                seen.add(match[0])
                yield _unfilled(Place(source, number, match.start() + 1, len(match[0])), is_companion=is_companion)
                if len(seen) == _MAX_REPORTED:
                    return


def _prose(source: Source) -> Iterator[tuple[int, str]]:
    """The numbered lines that have braces, with code blanked out: there they are an example."""
    opening = ""
    for number, line in enumerate(source.lines, 1):
        fence = _FENCE.match(line[:200])
        if opening:
            opening = "" if fence and fence[1].startswith(opening) else opening
        elif fence:
            opening = fence[1]
        elif "{" in line:
            yield number, _CODE_SPAN.sub(lambda code: " " * len(code[0]), line)
