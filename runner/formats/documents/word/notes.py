"""Finds footnotes or endnotes, and counts them as Word does."""

from xml.etree.ElementTree import Element

from runner.formats.documents.office.numerals import numeral
from runner.formats.documents.office.package import Part
from runner.formats.documents.office.xml_tree import integer, value
from runner.formats.documents.word.numbering import number_system


class Notes:
    def __init__(self, kind: str, main: Part, settings: Element) -> None:
        """`kind` is "footnote" or "endnote"."""
        self.part = main.related(f"{kind}s") or main
        self._tag, self._context = f"w:{kind}Pr", main.package.context
        notes = [] if self.part is main else self.part.root.findall(f"w:{kind}")
        self._notes = {note.get("id"): note for note in notes}
        self._usual_system = number_system(settings.find(self._tag), "decimal" if kind == "footnote" else "lowerRoman")
        self._system, self._start, self._count = self._usual_system, 1, 0

    def start_section(self, section: Element) -> None:
        properties = section.find(self._tag)
        self._system = number_system(properties, self._usual_system)
        self._start = integer(value(properties, "w:numStart"), 1)
        if value(properties, "w:numRestart") == "eachSect":
            self._count = 0

    def next_mark(self) -> str:
        self._count += 1
        return numeral(self._start + self._count - 1, self._system, self._context)

    def take(self, note_id: str | None) -> Element | None:
        """Gives each note once, so that one which refers to itself ends."""
        return self._notes.pop(note_id, None)
