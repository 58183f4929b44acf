"""Writes runner/formats/documents/pdf/open_symbol.py, from PDFs that LibreOffice makes of each symbol font.

Run it on a computer that has `soffice` and none of these fonts, so that LibreOffice draws them with OpenSymbol.
"""

import subprocess
import tempfile
import textwrap
from collections.abc import Iterator
from ctypes import c_double, create_string_buffer
from pathlib import Path

import pypdfium2
import pypdfium2.raw as pdfium

from runner.formats.documents.pdf import open_symbol
from runner.formats.documents.pdf.glyphs import shape_of
from runner.formats.documents.pdf.symbols import Shape
from runner.formats.symbol_fonts import symbol_table

FONTS = ["Symbol", "Wingdings", "Wingdings 2", "Wingdings 3", "Webdings", "Monotype Sorts"]
HEADER = '''"""The glyphs with which LibreOffice draws symbol fonts. Written by scripts/measure_open_symbol.py."""

# By font: each code in hexadecimal, with the width, height, middle and number of segments of its glyph.
'''


def exported(font: str, codes: list[int], folder: Path) -> Path:
    spaces = {"office": "office", "style": "style", "text": "text", "svg": "svg-compatible"}
    names = " ".join(f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in spaces.items())
    body = "".join(f'<text:p><text:span text:style-name="S">&#{0xF000 + code};</text:span></text:p>' for code in codes)
    (source := folder / "signs.fodt").write_text(
        f'<?xml version="1.0"?><office:document {names} office:mimetype="application/vnd.oasis.opendocument.text">'
        f'<office:font-face-decls><style:font-face style:name="F" svg:font-family="\'{font}\'"'
        ' style:font-charset="x-symbol"/></office:font-face-decls><office:automatic-styles>'
        '<style:style style:name="S" style:family="text"><style:text-properties style:font-name="F"/></style:style>'
        f"</office:automatic-styles><office:body><office:text>{body}</office:text></office:body></office:document>"
    )
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", "--headless", profile, "--convert-to", "pdf", "--outdir", str(folder), str(source)]
    subprocess.run(command, check=True, capture_output=True)
    return source.with_suffix(".pdf")


def is_stand_in(shape: Shape) -> bool:
    """LibreOffice draws one and the same glyph for every sign that it lacks."""
    return [round(length) for length in shape[:3]] == [27, 67, 33]


def shapes(font: str, folder: Path) -> Iterator[str]:
    codes = [code for code in symbol_table(font) or () if code > 0x20]
    for page in pypdfium2.PdfDocument(exported(font, codes, folder).read_bytes()):
        text_page = page.get_textpage()
        for index in range(text_page.count_chars()):
            code = pdfium.FPDFText_GetUnicode(text_page, index) - 0xF000
            pdfium.FPDFText_GetFontInfo(text_page, index, name := create_string_buffer(200), 200, None)
            pdfium.FPDFText_GetCharOrigin(text_page, index, x := c_double(), y := c_double())
            shape = shape_of(text_page, index, x.value, y.value)
            if code in codes and b"OpenSymbol" in name.value and shape and shape[1] > 1 and not is_stand_in(shape):
                yield f"{code:02x}:{','.join(str(round(length)) for length in shape)}"


def main() -> None:
    lines = ["SHAPES = {"]
    with tempfile.TemporaryDirectory() as folder:
        for font in FONTS:
            if rows := textwrap.wrap(" ".join(shapes(font, Path(folder))), 108, break_on_hyphens=False):
                lines += [f'    "{font}": (', *(f'        "{row} "' for row in rows), "    ),"]
    Path(open_symbol.__file__).write_text(HEADER + "\n".join([*lines, "}\n"]), encoding="utf-8")


if __name__ == "__main__":
    main()
