"""The typos that people make in a line of YAML, each with its repair."""

import re
from collections.abc import Iterator

from runner.core.text import count
from runner.definitions.problems import Fix, Problem
from runner.definitions.shape import SCHEMA_FILES, Shape
from runner.definitions.source import Place, Source, has_content, indent_of
from runner.definitions.yaml.nodes import quoted

_SETTING = re.compile(r"(?P<lead> *(?:- +)?)(?P<key>[\w.$-]+|\"[^\"]*\"): +(?P<value>\S.*)")
_ITEM = re.compile(r"(?P<lead> *- +)(?P<value>\S.*)")
_OPENS_GROUP = re.compile(r" *(?:- +)?[\w.$-]+: *(#.*)?")
_WRONG_SEPARATOR = re.compile(
    r"(?P<key> *(?:- +)?[A-Za-z_][\w-]*)(?P<separator>:(?![ /]|$)\s*| *[=：;] *| +(?=[^\s:#]))"
)
_QUOTED = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^']|'')*') *(#.*)?""")
_MARKED_ITEM = re.compile(r"(?:(?<=[\[,])|(?<=[\[,] ))[@%*][^\s,\[\]'\"]+(?= *[,\]])")
_CLOSERS = {"[": "]", "{": "}"}


def typos_in_line(source: Source, number: int) -> Iterator[Problem]:
    line = source.line(number)
    if typo := wrong_space(source, number):
        yield typo
        return
    if re.fullmatch(r"```\w* *", line):
        place = source.place_of_line(number)
        message = "These backticks come from a chat or a web page, and are not part of the file."
        yield Problem(place, message, "Delete the line.", Fix.of_line(place, "", certain=True))
        return
    if match := _SETTING.fullmatch(line) or _ITEM.fullmatch(line):
        value = match["value"].rstrip()
        yield from _typos_in_value(Place(source, number, match.start("value") + 1, len(value)))
    if match := re.match(r" *([-*•–—])(?=[^\s-])| *([*•–—]) ", line):
        place = Place(source, number, match.end(match.lastindex or 1))
        fix = Fix.replacing(place, "-" if match[2] else "- ", certain=bool(match[2]))
        yield Problem(place, "Each item of a list starts with a plain dash and a space.", fix=fix)
    above = source.line(number - 1)
    if _ITEM.fullmatch(above) and indent_of(above) == indent_of(line) and not (_ITEM.fullmatch(line) or ": " in line):
        place = source.place_of_line(number)
        fix = Fix.replacing(place, f"- {place.text}", certain=False)
        yield Problem(place, "Each item of a list starts with a plain dash and a space.", fix=fix)
    if not _is_setting(line):
        yield from _missing_colon(source, number)
    yield from _text_without_bar(source, number)


def wrong_space(source: Source, number: int) -> Problem | None:
    line = source.line(number)
    lead, rest = line[: indent_of(line)], line.lstrip()
    if lead.strip(" "):
        place = Place(source, number, len(lead) - len(lead.lstrip(" ")) + 1)
        what = "a tab" if "\t" in lead else "a special space, probably from pasting"
        above = next((text for text in reversed(source.lines[: number - 1]) if text.strip()), "")
        spaces = len(lead.replace("\t", "  "))
        if "\t" in lead and re.search(r": *[|>]?[-+]? *$", above):
            spaces = max(spaces, indent_of(above) + 2)
        elif (
            "\t" in lead and indent_of(above) == len(lead.expandtabs(4)) and spaces not in _open_indents(source, number)
        ):
            spaces = indent_of(above)
        fix = Fix.of_line(place, " " * spaces + rest if rest else "", certain=True)
        return Problem(place, f"This line is indented with {what}. Only ordinary spaces can indent.", fix=fix)
    if "\t" in rest:
        place = Place(source, number, line.index("\t") + 1)
        fix = Fix.of_line(place, line.replace("\t", " ").rstrip(), certain=True)
        return Problem(place, "There is a tab here. Use a space.", fix=fix)
    return None


def unclosed_quote(source: Source, number: int) -> Problem | None:
    match = _SETTING.fullmatch(source.line(number))
    if match and match["value"][0] in "\"'" and match["value"].count(match["value"][0]) == 1:
        return next(typos_in_line(source, number))
    return None


def wrong_separator(source: Source, number: int) -> Problem | None:
    """A separator other than a colon and a space, after the name of a real setting."""
    line = source.line(number)
    name = re.match(r"\w+", line)
    if not name or _is_setting(line) or not _could_be_a_name(name[0], alone=True):
        return None
    return next((typo for typo in _missing_colon(source, number) if typo.fix and typo.fix.certain), None)


def _typos_in_value(place: Place) -> Iterator[Problem]:
    value = place.text
    first = value[0]

    def rewritten(message: str, text: str, *, certain: bool, hint: str = "") -> Problem:
        return Problem(place, message, hint, Fix.replacing(place, text, certain=certain))

    if first in "\"'":
        if _QUOTED.fullmatch(value):
            if first == '"' and "\\" in value and value.endswith('"'):
                message = "Inside double quotes, a backslash starts a special code. Single quotes keep it as it is."
                yield rewritten(message, quoted(value[1:-1]), certain='\\"' not in value and "\\n" not in value)
        elif value.count(first) == 1:
            text = value.rstrip("”’")
            message = "This text opens with a straight quote, and no straight quote closes it."
            yield rewritten(message, text + first, certain=text != value)
        elif value.endswith(first) and not re.match(rf"{first}[^{first}]*\w{first}[ ,]", value):
            yield rewritten("A quote inside this text ends it too early.", quoted(value[1:-1]), certain=False)
        else:
            message = "This text goes on after its closing quote, so the whole of it needs quotes."
            yield rewritten(message, quoted(value), certain=" #" not in value)
        return
    if first in _CLOSERS and value.count(first) > value.count(_CLOSERS[first]) and not value.startswith("{{"):
        message = f"This {first} is never closed with {_CLOSERS[first]}."
        yield rewritten(message, value + _CLOSERS[first], certain=False)
    if first in _CLOSERS and (bare := re.search(r"(?<=[:,\[] )(\{\{[^{}]*\}\}|\$\{[^{}]*\})(?= *[,}\]])", value)):
        message = "Inside brackets or braces, a placeholder needs quotes."
        yield rewritten(message, value.replace(f" {bare[0]}", f" {quoted(bare[0])}"), certain=True)
    listed = _MARKED_ITEM.sub(lambda item: quoted(item[0]), value) if first == "[" and value.endswith("]") else value
    if listed != value:
        yield rewritten("An item that starts with @, % or * needs quotes around it.", listed, certain=False)
        return
    if first in "|>" and re.fullmatch(r"[|>][-+\d]* *(#.*)?", value):
        return
    text, comment = value, ""
    if "  #" in value:
        text = value[: value.index("  #")].rstrip()
        comment = value[len(text) :]
    if first in "{[*&!%@`|>,]}" or value.startswith(("- ", "? ")):
        opening = "{{" if value.startswith("{{") else first
        message = f"Text that starts with {opening} needs quotes around it."
        certain = " #" not in text and (opening == "{{" or first in "%@`" or text.count("*") > 1)
        yield rewritten(message, quoted(text) + comment, certain=certain)
    elif ": " in text or text.endswith(":"):
        message = "This text has a colon in it, so it needs quotes around it."
        text = text[1:-1] if text[0] in "“‘" and text[-1] in "”’" else text
        yield rewritten(message, quoted(text) + comment, certain=" #" not in text)


def _missing_colon(source: Source, number: int) -> Iterator[Problem]:
    line = source.line(number)
    if _inside_text(source, number):
        return
    if match := _WRONG_SEPARATOR.match(line):
        separator = match["separator"]
        if not separator.strip() and not _could_be_a_name(match["key"].lstrip(" -"), alone=len(line.split()) > 2):
            return
        place = Place(source, number, match.start("separator") + 1, len(separator))
        missing = "an ordinary space after the colon" if separator[0] == ":" else "a colon and a space after its name"
        fix = Fix.replacing(place, ": ", certain=bool(separator.strip()))
        yield Problem(place, f"A setting needs {missing}.", fix=fix)
    elif re.fullmatch(r" *[A-Za-z_][\w-]* *", line) and _could_be_a_name(line.strip(), alone=line[0] != " "):
        place = source.place_of_line(number)
        fix = Fix.of_line(place, f"{line.rstrip()}:", certain=False)
        yield Problem(place, "A setting needs a colon after its name.", fix=fix)


def _is_setting(line: str) -> bool:
    return bool(_SETTING.fullmatch(line) or _OPENS_GROUP.fullmatch(line))


def _could_be_a_name(word: str, *, alone: bool) -> bool:
    """Whether `word` is a known setting or, unless it stands `alone`, is in lower case and so starts no sentence."""
    known = (path[-1] for name in SCHEMA_FILES for path, _ in Shape.of_file(name).settings_inside())
    return (word[0].islower() and not alone) or word in known


def _parent_line(source: Source, number: int) -> int | None:
    indent = indent_of(source.line(number))
    earlier = ((n, source.line(n)) for n in range(number - 1, 0, -1))
    return next((n for n, text in earlier if has_content(text) and indent_of(text) < indent), None)


def _inside_text(source: Source, number: int) -> bool:
    parent = _parent_line(source, number)
    return parent is not None and not _OPENS_GROUP.fullmatch(source.line(parent)) and "- " not in source.line(parent)


def _text_without_bar(source: Source, number: int) -> Iterator[Problem]:
    parent, line = _parent_line(source, number), source.line(number).strip()
    reads_as_prose = " " in line.partition(":")[0].removeprefix("- ")
    if parent and reads_as_prose and source.line(parent).rstrip().endswith(":"):
        place = source.place_of_line(parent)
        fix = Fix.of_line(place, f"{place.line_text.rstrip()} |", certain=False)
        message = "The lines below look like one text. A text of several lines needs | after the colon."
        yield Problem(place, message, fix=fix)


def _open_indents(source: Source, number: int) -> list[int]:
    """The indents that a line here could line up with, deepest first."""
    indents: list[int] = []
    for text in reversed(source.lines[: number - 1]):
        if not has_content(text) or (indents and indent_of(text) >= indents[-1]):
            continue
        if not indents and re.search(r": *([|>][-+]?)? *(#.*)?$", text):
            indents.append(indent_of(text) + 2)
        if text.lstrip().startswith("- ") and indent_of(text) + 2 not in indents:
            indents.append(indent_of(text) + 2)
        indents.append(indent_of(text))
        if indents[-1] == 0:
            break
    return indents or [0]


def indentation_typos(source: Source, number: int) -> Iterator[Problem]:
    """The line moved to each indent that might fit, the smallest move first."""
    line, place = source.line(number), source.place_of_line(number)
    now, indents = indent_of(line), set(_open_indents(source, number))
    message = f"This line does not line up with the lines around it: it is indented by {count(now, 'space')}."
    hint = "Lines that belong together start in the same column, further right than the setting they are under."
    is_setting = _is_setting(line) or _ITEM.fullmatch(line)
    if not is_setting and not _inside_text(source, number):
        message = "This line is not a setting. If it belongs to the text above, it must be indented under it."
        hint = "If it is a note for people, start it with #."
        indents.add(max(indents) + 2)
    if any(has_content(text) for text in source.lines[: number - 1]):
        indents.add(next((indent_of(text) for text in source.lines[number:] if text.strip()), 0))
    for indent in sorted(indents - {now}, key=lambda indent: (abs(indent - now), -indent)):
        fix = Fix.of_line(place, " " * indent + line.lstrip(), certain=bool(is_setting or now))
        yield Problem(place, message, hint, fix)
