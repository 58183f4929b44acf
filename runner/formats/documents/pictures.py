"""Reads the pictures of one document, and words what is left unread."""

import hashlib
import re
from collections.abc import Callable
from typing import NamedTuple

from runner.core.errors import AgentrunError
from runner.core.text import count
from runner.formats.documents import ocr
from runner.formats.documents.content import Picture, UnreadableDocument
from runner.formats.wording import numbered, some

_MAX_NAMED = 8
_PAGE = re.compile(r"page (\d+)")


class PicturesUnavailable(AgentrunError):
    """No picture can be read now, though it may be later. The message says why, and may end in a command."""


class PictureReader(NamedTuple):
    # From an image file to its text. Raises UnreadableDocument for that picture, or PicturesUnavailable.
    read: Callable[[bytes], str] | None
    # What to do, when there is no `read`.
    advice: str = ""
    limit: int = 2000


def local_picture_reader(advice: str = "", limit: int = 2000) -> PictureReader:
    """Text recognition, if it is installed. `advice` names another way."""
    if ocr.is_installed():
        return PictureReader(ocr.recognize, limit=limit)
    return PictureReader(None, f"{advice} {ocr.how_to_get()}".strip())


class DocumentPictures:
    def __init__(self, source: str, reader: PictureReader) -> None:
        self._source, self._reader = source, reader
        # By each picture's hash, whether it gave any text.
        self._seen: dict[bytes, bool] = {}
        self._stopped = "" if reader.read else reader.advice
        # By the reason: the scans, and the illustrations.
        self._unread: dict[str, list[str]] = {}
        self._illustrations: dict[str, int] = {}
        # Another try, or another reader, may give more.
        self.are_pending = False

    def text_of(self, picture: Picture) -> str:
        """Its text. A picture that gives none is noted for `warning` or `note`."""
        reason = self._stopped
        if len(self._seen) >= self._reader.limit:
            reason = f"The limit is {self._reader.limit:,} pictures in a file."
        elif self._reader.read and not reason:
            try:
                image = _loaded(picture)
                text = ""
                # A logo is on every page.
                if (key := hashlib.sha256(image).digest()) not in self._seen:
                    self._seen[key] = False
                    self._seen[key] = bool((text := self._reader.read(image)).strip())
                if self._seen[key] or not picture.is_scan:
                    return text
                reason = "No text could be made out."
            except UnreadableDocument as error:
                reason = str(error)
            except PicturesUnavailable as error:
                reason = self._stopped = str(error)
        self.are_pending |= bool(self._stopped)
        if picture.is_scan:
            self._unread.setdefault(reason, []).append(picture.location)
        else:
            self._illustrations[reason] = self._illustrations.get(reason, 0) + 1
        return ""

    def warning(self) -> str:
        """Names the scans that were not read."""
        return " ".join(f"{self._scans(places)} {reason}" for reason, places in self._unread.items())

    def note(self) -> str:
        """Counts the illustrations that were not read. Most have nothing to read, so this is not worth a warning."""
        return " ".join(
            f"{self._source} has {count(number, 'picture')} that {'was' if number == 1 else 'were'} not read. {reason}"
            for reason, number in self._illustrations.items()
        )

    def _scans(self, places: list[str]) -> str:
        if places == [""]:
            return f"{self._source} is a picture, and its text was not read."
        pages = [_PAGE.fullmatch(place) for place in places]
        if all(pages):
            where = f"on {page_list([int(page[1]) for page in pages if page])}"
        else:
            names = list(dict.fromkeys(re.sub(r" > page \d+$", "", place) for place in places))
            where = f"in {some(names, _MAX_NAMED)}"
        return f"{self._source} has a scan or a picture {where}, and its text was not read."


def _loaded(picture: Picture) -> bytes:
    try:
        return picture.load()
    except UnreadableDocument:
        raise
    except Exception:  # A damaged file raises nearly anything.
        raise UnreadableDocument("The picture is damaged.") from None


def page_list(numbers: list[int]) -> str:
    """Every page is named, since each has to be looked at."""
    return numbered("page", numbers, len(numbers))
