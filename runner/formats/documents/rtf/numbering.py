"""The lists of an RTF file."""

from runner.formats.documents.office.context import ReadContext
from runner.formats.documents.office.lists import MAX_LEVEL, Level, ListCounter
from runner.formats.documents.office.symbols import bullet
from runner.formats.documents.rtf.fonts import Fonts
from runner.formats.documents.rtf.syntax import Group

# By the value of \levelnfc. For any other, the label that was saved with the paragraph is used.
_SYSTEMS = {
    0: "decimal",
    1: "upperRoman",
    2: "lowerRoman",
    3: "upperLetter",
    4: "lowerLetter",
    22: "decimalZero",
    23: "bullet",
    255: "none",
}


class Numbering:
    def __init__(self, root: Group, fonts: Fonts, context: ReadContext) -> None:
        self._fonts, self._context = fonts, context
        definitions = {
            one.words().get("listid"): (ListCounter(), self._levels(one))
            for table in root.groups("listtable")
            for one in table.groups("list")
        }
        self._lists: dict[int, tuple[ListCounter, dict[int, Level], dict[int, int]]] = {}
        for override in (one for table in root.groups("listoverridetable") for one in table.groups("listoverride")):
            words = override.words()
            counter, levels = definitions.get(words.get("listid"), (ListCounter(), {}))
            restarts = {}
            for depth, change in enumerate(override.groups("lfolevel")):
                if replaced := self._levels(change):
                    levels = levels | {depth: replaced[0]}
                if "listoverridestartat" in change.words():
                    restarts[depth] = change.words().get("levelstartat", levels.get(depth, Level()).start)
            self._lists[words.get("ls", 0)] = counter, levels, restarts

    def label(self, list_id: int, depth: int, saved: str | None) -> str:
        """`saved` is the label that the file has for readers that know no lists."""
        if list_id not in self._lists or depth not in self._lists[list_id][1]:
            return saved or ""
        counter, levels, restarts = self._lists[list_id]
        if saved is not None and any(levels[at].system == "" for at in levels if at <= depth):
            return saved
        return counter.label(levels, depth, self._context, restarts.pop(depth, None))

    def _levels(self, definition: Group) -> dict[int, Level]:
        return dict(enumerate(map(self._level, definition.groups("listlevel")[: MAX_LEVEL + 1])))

    def _level(self, level: Group) -> Level:
        words = level.words()
        font = words.get("f", self._fonts.default)
        # Its length comes first, and the codes 0 to 8 stand for the levels' numbers.
        text = "".join(self._fonts.text(one, font) for one in level.groups("leveltext"))[1:].removesuffix(";")
        system = _SYSTEMS.get(words.get("levelnfc", words.get("levelnfcn", 0)), "")
        template = text.translate({code: f"%{code + 1}" for code in range(MAX_LEVEL)})
        return Level(
            bullet(text, self._fonts.name(font)) if system == "bullet" else template,
            system,
            words.get("levelstartat", 1),
            0 if words.get("levelnorestart") else None,
            bool(words.get("levellegal")),
        )
