"""What the reader of a format is given and returns, and the helpers that readers share."""

import codecs
import io
from collections.abc import Callable, Iterable
from typing import NamedTuple

from runner.core.errors import AgentrunError
from runner.core.text import shorten
from runner.formats.signatures import COMPOUND_FILE
from runner.formats.wording import guessed_encoding

_MAX_UNPACKED_BYTES = 100 * 2**20
_MAX_CHARACTERS = 20_000_000
_MAX_HEADING = 150


class UnreadableDocument(AgentrunError):
    """A document that gives no text. The message is a whole sentence or two, and names the document."""


class Section(NamedTuple):
    # Where the text is, such as its headings or "page 3".
    location: str
    text: str


class Picture(NamedTuple):
    """A part whose text, if it has any, takes text recognition or a model to read."""

    location: str
    # Gives the bytes of an image file. It is called only if the picture is read, before the next section is taken.
    load: Callable[[], bytes]
    # A scanned page or a photograph of one, as opposed to an illustration among text.
    is_scan: bool = False


class Omission(NamedTuple):
    """Something that turned out, while reading, to be unreadable. The message names the document."""

    message: str


Part = Section | Picture | Omission


class Budget:
    """How many bytes a document, with all the files within it, may still unpack to."""

    left = _MAX_UNPACKED_BYTES


class Content(NamedTuple):
    # A generator is stopped at the limit on length.
    sections: Iterable[Part]
    # Says what part of the document was left out or guessed at, if any was.
    warning: str = ""


class RawDocument(NamedTuple):
    """A document's bytes. Its methods raise UnreadableDocument."""

    data: bytes
    # Its name in messages.
    source: str
    # The encoding that a web server gave.
    charset: str | None = None
    # How many zip files and emails it is within.
    depth: int = 0
    budget: Budget | None = None

    def text(self) -> str:
        from runner.formats.plain_text import decoded

        if (text := decoded(self.data, self.charset)) is None:
            raise UnreadableDocument(f"{self.source} holds bytes that are not text. Save it as UTF-8 text.")
        return text

    def is_in_charset(self) -> bool:
        try:
            self.data.decode(self.charset or "utf-8")
        except (UnicodeError, LookupError):
            return False
        return True

    def encoding_warning(self) -> str:
        """Empty unless the encoding has to be guessed."""
        if self.data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or self.is_in_charset():
            return ""
        return f"{guessed_encoding(self.source)} Save it as UTF-8."

    def check_length(self, characters: int) -> None:
        if characters > _MAX_CHARACTERS:
            raise UnreadableDocument(
                f"{self.source} has more than the limit of {_MAX_CHARACTERS:,} characters. Split it up."
            )

    def check_archive(self) -> None:
        """Refuses an Office file that is locked or old, and a zip file that unpacks to too much."""
        import zipfile

        if self.data.startswith(COMPOUND_FILE):
            raise UnreadableDocument(
                f"{self.source} has a password or is in an old format. Save it as .docx or .xlsx without one."
            )
        if zipfile.is_zipfile(file := io.BytesIO(self.data)):
            # The stated sizes can be trusted, because zipfile never unpacks more than they say.
            size = sum(part.file_size for part in zipfile.ZipFile(file).infolist())
            if size > (budget := self.budget or Budget()).left:
                limit = f"the limit of {_MAX_UNPACKED_BYTES // 2**20} MB{' for the whole' if self.depth else ''}"
                raise UnreadableDocument(f"{self.source} unpacks to more than {limit}.")
            budget.left -= size


class Outline:
    """Collects text under the headings above it. `title` stands for them until the first one."""

    def __init__(self) -> None:
        self.title = ""
        self._above: list[tuple[int, str]] = []
        self._texts: list[str] = []
        self._sections: list[Section] = []
        self.pictures: list[Picture] = []

    def heading(self, level: int, text: str) -> None:
        if not (text := " ".join(text.split())):
            return
        self._close(level)
        self._above = [*(one for one in self._above if one[0] < level), (level, shorten(text, _MAX_HEADING))]
        if len(text) > _MAX_HEADING:
            self.add(text)

    def add(self, text: str) -> None:
        if text.strip():
            self._texts.append(text)

    def picture(self, load: Callable[[], bytes]) -> None:
        self.pictures.append(Picture(self._location(), load))

    def _location(self) -> str:
        return " > ".join(text for _, text in self._above) or shorten(self.title, _MAX_HEADING)

    def finish(self) -> list[Section]:
        self._close(-1)
        return self._sections

    def _close(self, next_level: int) -> None:
        if not self._texts and self._above and next_level <= self._above[-1][0]:
            # Nothing is under this heading, so it would appear nowhere else.
            self._texts = [self._above[-1][1]]
        if self._texts:
            self._sections.append(Section(self._location(), "\n\n".join(self._texts)))
        self._texts = []
