"""From a document's bytes to its passages, or to the reason why it has none."""

import codecs
import io
import logging
import os
import re
import zipfile
from collections.abc import Iterable
from typing import NamedTuple

from runner.core.errors import AgentrunError
from runner.core.passages import Passage
from runner.core.text import listing
from runner.formats import tables
from runner.formats.documents.html import html_sections, markdown_sections
from runner.formats.documents.splitter import Section, split
from runner.formats.documents.word import sheet_sections, word_sections
from runner.formats.plain_text import decoded

MOST_BYTES = 50 * 2**20
MOST_UNPACKED_BYTES = 100 * 2**20
MOST_CHARACTERS = 20_000_000
KINDS = "Markdown, text, HTML, PDF, Word (.docx), CSV and Excel (.xlsx)"
_ENDINGS = {
    "markdown": (".md", ".markdown", ".mdx"),
    "text": (".txt", ".text", ".rst", ".adoc"),
    "html": (".html", ".htm", ".xhtml"),
    "pdf": (".pdf",),
    "docx": (".docx",),
    "csv": (".csv", ".tsv"),
    "xlsx": (".xlsx", ".xlsm"),
}
_LOADERS = {ending: loader for loader, endings in _ENDINGS.items() for ending in endings}
_DECLARED = re.compile(rb"""<meta\b[^<>]*charset *= *["']?([\w-]+)""", re.IGNORECASE)

# With no handler, its remarks on every flaw in a file would be printed.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


class UnreadableDocument(AgentrunError):
    """The message is a whole sentence or two, and names the document."""


class Document(NamedTuple):
    passages: list[Passage]
    # Says what part of it gave no text, if any did.
    warning: str = ""


def loader_for(name: str) -> str | None:
    return _LOADERS.get(os.path.splitext(name)[1].lower())


def read_file(path: str | os.PathLike[str], source: str, loader: str | None = None) -> Document:
    """Raises Unreadable for what the file holds, and OSError when it cannot be opened."""
    with open(path, "rb") as file:
        data = file.read(min(os.fstat(file.fileno()).st_size, MOST_BYTES) + 1)
    return read_bytes(data, source, loader or loader_for(os.fspath(path)))


def read_bytes(data: bytes, source: str, loader: str | None, charset: str | None = None) -> Document:
    """Raises Unreadable."""
    if loader not in _ENDINGS:
        raise UnreadableDocument(f"{source} is not of a kind that can be read. Those are {KINDS}.")
    if len(data) > (most := MOST_BYTES if loader in ("pdf", "docx") else tables.MAX_BYTES):
        raise UnreadableDocument(
            f"{source} is larger than the limit of {most // 2**20} MB. Split it into smaller files."
        )
    try:
        sections, warning = _sections(data, source, loader, charset) if data else ([], "")
    except UnreadableDocument:
        raise
    except tables.TableError as error:
        raise UnreadableDocument(str(error)) from None
    except Exception:  # A damaged file raises nearly anything.
        raise UnreadableDocument(
            f"{source} is damaged, or is not really a {loader} file. Open it and save it again."
        ) from None
    _check_length(source, sum(len(section.text) for section in sections))
    if not (passages := split(source, sections)):
        raise UnreadableDocument(f"{source} has no text in it. {warning}".strip())
    return Document(passages, warning)


def _sections(data: bytes, source: str, loader: str, charset: str | None) -> tuple[list[Section], str]:
    if loader == "pdf":
        return _pdf_sections(data, source)
    if loader in ("docx", "xlsx", "csv"):
        _check_packing(data, source)
        if loader == "docx":
            return _bounded(source, word_sections(data)), ""
        sheets, warning = tables.read_sheets(source, data)
        if not data.startswith(b"PK\x03\x04"):
            warning = _guessed(source, data, None, "In Excel, save it as CSV UTF-8 or as .xlsx.")
        return _bounded(source, sheet_sections(sheets)), warning
    if loader == "html" and not charset and not _is_in(data, "utf-8") and (declared := _DECLARED.search(data[:4096])):
        # As in a browser, a page that says Latin-1 may have the euro sign and curly quotes of Windows.
        charset = "cp1252" if declared[1].lower() in (b"iso-8859-1", b"latin1") else declared[1].decode()
    if (text := decoded(data, charset)) is None:
        raise UnreadableDocument(f"{source} holds bytes that are not text. Save it as UTF-8 text.")
    warning = _guessed(source, data, charset, "Save it as UTF-8.")
    if loader == "html":
        sections, is_whole = html_sections(text)
        broken = "" if is_whole else f"{source} has broken HTML, and only the text before that is searched."
        return sections, f"{broken} {warning}".strip()
    return markdown_sections(text) if loader == "markdown" else [Section("", text)], warning


def _is_in(data: bytes, charset: str) -> bool:
    try:
        data.decode(charset)
    except (UnicodeError, LookupError):
        return False
    return True


def _guessed(source: str, data: bytes, charset: str | None, advice: str) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or _is_in(data, charset or "utf-8"):
        return ""
    return f"{source} is not saved as UTF-8, so signs such as £ and é are a guess and may be wrong. {advice}"


def _bounded(source: str, sections: Iterable[Section]) -> list[Section]:
    """Each row repeats the names of its columns, so a small file can give a great deal of text."""
    kept, characters = [], 0
    for section in sections:
        _check_length(source, characters := characters + len(section.text))
        kept.append(section)
    return kept


def _check_length(source: str, characters: int) -> None:
    if characters > MOST_CHARACTERS:
        raise UnreadableDocument(f"{source} has more than the limit of {MOST_CHARACTERS:,} characters. Split it up.")


def _check_packing(data: bytes, source: str) -> None:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise UnreadableDocument(
            f"{source} has a password or is in an old format. Save it as .docx or .xlsx without one."
        )
    if zipfile.is_zipfile(io.BytesIO(data)):
        # The stated sizes can be trusted, because zipfile never unpacks more than they say.
        with zipfile.ZipFile(io.BytesIO(data)) as packed:
            if sum(part.file_size for part in packed.infolist()) > MOST_UNPACKED_BYTES:
                raise UnreadableDocument(
                    f"{source} unpacks to more than the limit of {MOST_UNPACKED_BYTES // 2**20} MB."
                )


def _pdf_sections(data: bytes, source: str) -> tuple[list[Section], str]:
    from pypdf import PdfReader

    pdf = PdfReader(io.BytesIO(data))
    # One that only forbids printing or editing opens with an empty password.
    if pdf.is_encrypted and not pdf.decrypt(""):
        raise UnreadableDocument(f"{source} has a password. Save a copy without one.")
    sections, blank, damaged, characters = [], [], [], 0
    for number, page in enumerate(pdf.pages, 1):
        try:
            text = page.extract_text()
        except Exception:  # One bad page should not cost the others.
            damaged.append(number)
            continue
        _check_length(source, characters := characters + len(text))
        if text.strip():
            sections.append(Section(f"page {number}", text))
        else:
            blank.append(number)
    advice = "put it through text recognition (OCR) first."
    said = [f"{source} is damaged on {_pages(damaged)}, which cannot be searched."] if damaged else []
    if not sections:
        raise UnreadableDocument(said[0] if said else f"{source} has no text in it. If it is a scan, {advice}")
    if blank:
        said.append(f"{source} has no text on {_pages(blank)}. If that part is a scan, {advice}")
    return sections, " ".join(said)


def _pages(numbers: list[int]) -> str:
    given = set(numbers)
    runs = zip((n for n in numbers if n - 1 not in given), (n for n in numbers if n + 1 not in given), strict=True)
    spans = [str(first) if first == last else f"{first} to {last}" for first, last in runs]
    return f"page{'s' * (len(numbers) > 1)} {listing(spans)}"
