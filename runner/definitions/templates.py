"""TextTemplate: a sandboxed Jinja template whose errors point at their place in the file."""

import re
import traceback
from collections.abc import Collection, Mapping
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from runner.core.text import listing, nearest
from runner.definitions.parse_cache import ParseCache
from runner.definitions.problems import DefinitionError, Fix, Problem
from runner.definitions.source import Place
from runner.definitions.yaml.nodes import Scalar

if TYPE_CHECKING:
    import jinja2

_OPENING = re.compile(r"\{[{%#]")
_BARE_PLACEHOLDER = re.compile(r"(?<!\{)\{\{ *(\w+) *\}\}")
# Far below the sandbox's limits, so that only the sandbox needs to know them.
_MAX_FILLED_IN = 500_000
_MAX_REPORTED = 20
_KEEP_AS_TEXT = "To keep braces as plain text, put {% raw %} before them and {% endraw %} after."
_cache = ParseCache(__name__, "runner.definitions.sandbox", "jinja2")


def escape(text: str) -> str:
    """Template text that prints exactly `text`."""
    return re.sub(r"\{(?=[{%#]|$)", "{{ '{' }}", text)


class TextTemplate:
    """The template `text`, written at `node`. Compiling and rendering both raise DefinitionError."""

    def __init__(self, text: str, node: Scalar, *, literal: bool = False) -> None:
        self.text, self._node, self.literal = text, node, literal
        self._is_plain = literal or not _OPENING.search(text)
        # The variables it uses, and those of them that it cannot do without, with the first line of each.
        self.names: Mapping[str, int] = {}
        self._required: Mapping[str, int] = {}
        if not self._is_plain:
            try:
                self.names, self._required = _variables(text)
            except Exception as error:
                raise DefinitionError([self._explain(error)]) from None

    def requires(self, name: str) -> bool:
        return name in self._required

    def undefined_names(self, known: Collection[str]) -> list[Problem]:
        """A problem for each required variable that is not `known`, even in a branch that is not taken."""
        missing = [(name, line) for name, line in self._required.items() if name not in known]
        return [self._undefined(name, line, known) for name, line in missing[:_MAX_REPORTED]]

    def render(self, values: dict[str, Any]) -> str:
        if self._is_plain:
            return self.text
        if (text := self._filled_in(values)) is not None:
            return text
        from runner.definitions import sandbox

        try:
            return sandbox.render(self._compiled, values)
        except Exception as error:
            raise DefinitionError(self.undefined_names(values) or [self._explain(error)]) from None

    @cached_property
    def _compiled(self) -> "jinja2.Template":
        return _compile(self.text)[0]

    @cached_property
    def _pieces(self) -> list[str]:
        """Text and names by turns, if it has nothing but placeholders like {{ shop }}."""
        pieces = _BARE_PLACEHOLDER.split(self.text)
        # Jinja rewrites line ends, and gives some names, such as `true`, a meaning of its own.
        needs_jinja = "\r" in self.text or not self.names.keys() >= set(pieces[1::2])
        return [] if needs_jinja or any(map(_OPENING.search, pieces[::2])) else pieces

    def _filled_in(self, values: dict[str, Any]) -> str | None:
        """The usual template only puts texts in their places, which is not worth importing Jinja for."""
        pieces: list[Any] = self._pieces.copy()
        pieces[1::2] = map(values.get, pieces[1::2])
        is_simple = pieces and all(type(piece) is str for piece in pieces) and sum(map(len, pieces)) <= _MAX_FILLED_IN
        return "".join(pieces) if is_simple else None

    def find(self, fragment: str) -> Place:
        return self._place(self.text.count("\n", 0, self.text.find(fragment)) + 1, fragment)

    def _place(self, line: int, fragment: str) -> Place:
        node = self._node
        number = node.line_of(line)
        place = node.find(fragment, number)
        return place if place.text == fragment or node.on_one_line else node.place.source.place_of_line(number)

    def _undefined(self, name: str, line: int, known: Collection[str]) -> Problem:
        use = re.search(rf"\{{[{{%][^}}]*?\b{re.escape(name)}\b", self.text.split("\n")[line - 1][:5000])
        place = self._place(line, use[0] if use else name)
        if place.text.endswith(name):
            place = Place(place.source, place.line, place.column + place.width - len(name), len(name))
        for whole in known:
            if name in re.split(r"[- ]", whole) and whole in self.text:
                return _unusable_name(self.find(whole), whole)
        close = nearest(name, known, cutoff=0.8)
        if close and re.search("[- ]", close[0]):
            return _unusable_name(place, close[0])
        hint = f"Did you mean '{close[0]}'? Otherwise define" if close else "Define"
        hint += f" it in the agent's file, or give it with  --var {name}=...\n  vars:\n    {name}: ...\n{_KEEP_AS_TEXT}"
        fix = Fix.replacing(place, close[0], certain=False) if close and place.text == name else None
        return Problem(place, f"There is no variable called '{name}'.", hint, fix)

    def _explain(self, error: Exception) -> Problem:
        from jinja2.exceptions import SecurityError, TemplateSyntaxError, UndefinedError

        from runner.definitions.sandbox import TemplateLimitExceeded

        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<template>"]
        line = error.lineno if isinstance(error, TemplateSyntaxError) else (frames[-1].lineno or 1) if frames else 1
        lines = self.text.split("\n")
        # An unclosed placeholder is noticed further down than it was opened.
        line = next((n for n in range(min(line, len(lines)), 0, -1) if _OPENING.search(lines[n - 1])), line)
        tag = re.search(r"\{[{%#].{0,80}?([}%#]\}|$)", lines[min(line, len(lines)) - 1])
        place = self._place(line, tag[0] if tag else "{")
        quoted = re.findall(r"'([^']*)'", str(error))
        if isinstance(error, TemplateLimitExceeded):
            return Problem(place, f"This template {error}.", "Look for a loop or a repetition that is too large.")
        if isinstance(error, SecurityError):
            return Problem(place, f"A template cannot use '{error}'.", "It can use its variables, if, for and set.")
        if isinstance(error, UndefinedError) and quoted:
            return Problem(place, f"There is no value called '{quoted[-1]}' here.", "Check its spelling under 'vars'.")
        if isinstance(error, TemplateSyntaxError) and re.fullmatch(r"\{\{ ?\w+( \w+)+ ?\}\}", place.text):
            return _unusable_name(place, place.text.strip("{} "))
        if isinstance(error, TemplateSyntaxError | RecursionError | SyntaxError):
            hint = f"A placeholder looks like {{{{ shop }}}}.\n{_KEEP_AS_TEXT}"
            return Problem(place, _syntax_message(str(error), quoted), hint)
        if isinstance(error, OverflowError):
            return Problem(place, "This template asks for a number or a range that is past the limit.")
        reason = "it divides by zero" if isinstance(error, ZeroDivisionError) else "a value is of the wrong kind for it"
        return Problem(place, f"This placeholder cannot be worked out: {reason}.")


def _unusable_name(place: Place, name: str) -> Problem:
    hint = f"Rename '{name}' to {re.sub('[- ]', '_', name)}, wherever it is written."
    return Problem(place, "A variable's name cannot have a dash or a space in it.", hint)


def _syntax_message(message: str, quoted: list[str]) -> str:
    if message.startswith(("No filter named", "No test named")):
        return f"A template has nothing called '{quoted[0]}'."
    if message.startswith("only if"):
        return f"This cannot be used in a template: {message}."
    ends = [f"{{% {word} %}}" for word in quoted if re.fullmatch(r"end\w+", word)]
    if "end of template" in message and ends:
        return f"A block is opened and never closed with {listing(ends, 'or')}."
    return "The braces here start a placeholder, and it cannot be read."


@lru_cache(maxsize=256)
def _variables(text: str) -> tuple[dict[str, int], dict[str, int]]:
    """All that it uses, and those that it requires. Raises for a template that does not compile."""
    if (stored := _cache.get(text)) is None:
        _, names, required = _compile(text)
        # Each name is kept as its place in the text.
        stored = [(text.index(name), len(name), line, name in required) for name, line in names.items()]
        _cache.put(text, stored)
    uses = [(text[start : start + length], line, is_required) for start, length, line, is_required in stored]
    return {name: line for name, line, _ in uses}, {name: line for name, line, is_required in uses if is_required}


@lru_cache(maxsize=256)
def _compile(text: str) -> tuple["jinja2.Template", dict[str, int], dict[str, int]]:
    from jinja2 import meta, nodes

    from runner.definitions import sandbox

    tree = sandbox.parse(text)
    free = meta.find_undeclared_variables(tree)
    names: dict[str, int] = {}
    assigned = set()
    for name in tree.find_all(nodes.Name):
        if name.ctx != "load":
            assigned.add(name.name)
        elif name.name in free:
            names.setdefault(name.name, name.lineno)
    guards = [node for node in tree.find_all((nodes.Filter, nodes.Test)) if isinstance(node, nodes.Filter | nodes.Test)]
    optional = assigned | {
        guard.node.name
        for guard in guards
        if guard.name in ("default", "d", "defined", "undefined") and isinstance(guard.node, nodes.Name)
    }
    return sandbox.compile_metered(tree), names, {name: line for name, line in names.items() if name not in optional}
