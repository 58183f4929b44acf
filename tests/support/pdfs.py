"""Writes small PDF files by hand, for what no program at hand can be made to write."""

from runner.formats.documents.content import Picture, RawDocument, Section
from runner.formats.documents.pdf import read

_FONTS = {
    name: f"<< /Type /Font /Subtype /Type1 /BaseFont /{base} {encoding} >>"
    for name, base, encoding in [
        ("Plain", "Helvetica", "/Encoding /WinAnsiEncoding"),
        ("Bold", "Helvetica-Bold", "/Encoding /WinAnsiEncoding"),
        ("Typed", "Courier", "/Encoding /WinAnsiEncoding"),
        ("Symbol", "Symbol", ""),
    ]
}


def text(x, y, words, font="Plain", size=10):
    """`y` is measured from the top. Bytes are the font's own codes."""
    codes = words if isinstance(words, bytes) else words.encode("cp1252")
    return f"BT /{font} {size} Tf {x} {792 - y} Td <{codes.hex()}> Tj ET\n"


def line(x1, y1, x2, y2):
    return f"0.5 w {x1} {792 - y1} m {x2} {792 - y2} l S\n"


def rect(left, top, right, bottom):
    return f"[{left} {792 - bottom} {right} {792 - top}]"


def stream(data, entries=""):
    return f"<< /Length {len(data)} {entries} >>\nstream\n{data}\nendstream"


def pdf(*pages, fonts=None, page="", catalog="", objects=(), resources="", filter=""):
    """Each page is its drawing commands. `objects` are numbered from 3, and `page` goes into every page."""
    first = 3 + len(objects)
    named = " ".join(f"/{name} {font}" for name, font in (_FONTS | (fonts or {})).items())
    kids = " ".join(f"{first + 2 * n} 0 R" for n in range(len(pages)))
    parts = [f"<< /Type /Catalog /Pages 2 0 R {catalog} >>", f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>"]
    parts += objects
    for n, commands in enumerate(pages):
        parts += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {first + 2 * n + 1} 0 R {page}"
            f" /Resources << /Font << {named} >> {resources} >> >>",
            stream(commands, filter),
        ]
    body, table, length = ["%PDF-1.7\n"], ["0000000000 65535 f \n"], 9
    for number, content in enumerate(parts, 1):
        table.append(f"{length:010} 00000 n \n")
        body.append(f"{number} 0 obj\n{content}\nendobj\n")
        length += len(body[-1])
    end = f"trailer\n<< /Size {len(table)} /Root 1 0 R >>\nstartxref\n{length}\n%%EOF\n"
    return "".join([*body, f"xref\n0 {len(table)}\n", *table, end]).encode("latin-1")


def content(data):
    return read(RawDocument(data, "a.pdf"))


def paragraphs(data):
    return [one for part in content(data).sections if isinstance(part, Section) for one in part.text.split("\n\n")]


def pictures(data):
    return [part for part in content(data).sections if isinstance(part, Picture)]
