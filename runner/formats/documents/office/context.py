"""The state of reading one document: its size so far, and what the owner has to be told."""

from collections import Counter
from enum import Enum

from runner.formats.documents.content import RawDocument, UnreadableDocument
from runner.formats.wording import some

MAX_DEPTH = 150
_MAX_NAMED = 10


class Caveat(Enum):
    """What follows "has" in the warning."""

    SYMBOL = "signs in a font that is not known, which are read as \ufffd"
    GUESSED_SYMBOL = "signs whose font is not named, so they are a guess and may be wrong"
    ENCODING = "letters in an encoding that is not known, which are read as \ufffd"
    NUMBERING = "a kind of numbering that is not known, which is read as 1, 2, 3"
    FIELD = "fields with no saved text, which are read as empty. Update its fields and save it again"
    OBJECT = "an object from another program that could not be read, such as a spreadsheet or an old kind of equation"
    CHART = "a chart or diagram that could not be read"
    PART = "a part that is missing or damaged. The rest was read"
    COMMENT = "comments, which are left out"
    DRAWN_CELL = (
        "table cells that hold only an icon or a picture with no name, so what they mean is not read."
        " Write it in words, or give each a description (alt text)"
    )
    FRAME = (
        "a frame (iframe) that shows another page, which is not read with it."
        " If that page matters, make sure that it is among the documents"
    )
    OFF_SLIDE = "text beside a slide, which is left out"


class ReadContext:
    def __init__(self, document: RawDocument) -> None:
        self.document = document
        # In a page header or footer, whose page numbers are left out.
        self.in_margin = False
        # The last number of each series that fields count, such as "Table".
        self.sequences: Counter[str] = Counter()
        self.hidden_slides: list[int] = []
        self.warnings: list[str] = []
        self._characters = 0

    def warn(self, caveat: Caveat) -> None:
        if (warning := f"{self.document.source} has {caveat.value}.") not in self.warnings:
            self.warnings.append(warning)

    def count(self, characters: int) -> None:
        """Adds to the text's length as it is made, since a few bytes can ask for any number of repeats."""
        self._characters += characters
        self.document.check_length(self._characters)

    def check_depth(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise UnreadableDocument(
                f"{self.document.source} has parts inside one another more than the limit of {MAX_DEPTH} deep."
            )

    def warning(self) -> str:
        if not (slides := self.hidden_slides):
            return " ".join(self.warnings)
        named = some(list(map(str, slides)), _MAX_NAMED)
        return " ".join([f"{self.document.source} has hidden slides, which are left out: {named}.", *self.warnings])
