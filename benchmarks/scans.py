"""How much of a scan text recognition gets right. It needs the ocr extra and LibreOffice.

LibreOffice prints the pages, which are then blurred, speckled, turned and saved as JPEG, as a scanner would.
"""

import io
import subprocess
import sys
import tempfile
import time
import unicodedata
from difflib import SequenceMatcher
from pathlib import Path

import numpy
import pypdfium2
from PIL import Image, ImageFilter

from runner.formats.documents.ocr import recognize

ENGLISH = [
    "You may return any plant within 30 days of delivery, provided that it is still in its own pot.",
    "We refund the full price, but not the £4.95 that we charged for sending it. Please quote order 2317 when you"
    " write, and allow five working days for the money to reach your account.",
    "Each tablet of the feed holds 50 µg of copper and 2.5 mg of iron. Dissolve one in 10 litres of water at 18 °C,"
    " and never use more than twice a month.",
]
GERMAN = [
    "Größere Sträucher liefern wir für 12,90 € bis an die Haustür. Bitte prüfen Sie die Sendung möglichst sofort"
    " und melden Sie äußere Schäden spätestens am nächsten Werktag.",
    "Während der Blüte benötigen Rosen regelmäßig Dünger. Gießen Sie früh am Morgen, damit die Blätter über Tag"
    " völlig abtrocknen können.",
]
HEADER = ["Plant", "Pot", "Small", "Large"]
ROWS = [
    ["Boston fern", "12 cm", "£4.50", "£12.00"],
    ["Moss rose", "15 cm", "", "£9.95"],
    ["English ivy", "9 cm", "£3.10", ""],
    ["Japanese maple", "30 cm", "£28.00", "£107.50"],
    ["Lavender", "", "£5.25", "£8.80"],
]
# Dots per inch, degrees, and the standard deviation of the noise in shades of 255.
SCANS = {
    "300 dpi, clean": (300, 0, 0),
    "200 dpi, 2° askew, noisy": (200, 2, 12),
    "150 dpi, 1° askew, noisy": (150, -1, 12),
    "200 dpi, on its side": (200, 91, 6),
    "200 dpi, upside down": (200, 179, 6),
}
LEAST_WORDS, LEAST_ROWS = 0.97, 0.9


def printed(folder: Path, font: str, border: int) -> pypdfium2.PdfPage:
    rows = "".join("<tr>" + "".join(f"<td>{cell}" for cell in row) for row in [HEADER, *ROWS])
    prose = "".join(f"<p>{one}</p>" for one in ENGLISH + GERMAN)
    body = f"{prose}<table border={border} cellspacing=0 cellpadding=4 width=80%>{rows}</table>"
    page = folder / f"{border}.html"
    page.write_text(f"<meta charset=utf-8><body style='font: 11pt {font}'>{body}", encoding="utf-8")
    command = ["soffice", "--headless", f"-env:UserInstallation={(folder / 'profile').as_uri()}"]
    command += ["--infilter=HTML (StarWriter)", "--convert-to", "pdf", "--outdir", str(folder), str(page)]
    subprocess.run(command, check=True, capture_output=True)
    return pypdfium2.PdfDocument(page.with_suffix(".pdf").read_bytes())[0]


def scanned(page: pypdfium2.PdfPage, dpi: int, degrees: int, noise: int) -> bytes:
    image = page.render(dpi / 72).to_pil().convert("L")
    image = image.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    shades = numpy.asarray(image.filter(ImageFilter.GaussianBlur(0.6))) * 0.85 + 20
    shades += numpy.random.default_rng(1).normal(0, noise, shades.shape)
    Image.fromarray(shades.clip(0, 255).astype("uint8")).save(file := io.BytesIO(), "JPEG", quality=60)
    return file.getvalue()


def words_right(paragraphs: list[str], text: str) -> tuple[int, int]:
    """A word counts if it is in its place, with its accents and punctuation. The two signs for micro are one."""
    wanted, found = (unicodedata.normalize("NFKC", one).split() for one in (" ".join(paragraphs), text))
    matches = SequenceMatcher(None, wanted, found, autojunk=False).get_matching_blocks()
    return sum(match.size for match in matches), len(wanted)


def main() -> None:
    rows = ["; ".join(f"{name}: {cell}" for name, cell in zip(HEADER, row, strict=True) if cell) for row in ROWS]
    totals = numpy.zeros((3, 2), int)
    print(f"{'':28}{'English':>10}{'German':>10}{'rows':>10}{'CPU s a page':>14}")
    with tempfile.TemporaryDirectory() as folder:
        pages = [printed(Path(folder), "Liberation Serif", 1), printed(Path(folder), "Liberation Sans", 0)]
    for name, settings in SCANS.items():
        scans, scores = [scanned(page, *settings) for page in pages], numpy.zeros((3, 2), int)
        began = time.process_time()
        for text in map(recognize, scans):
            table = sum(row in text.split("\n\n") for row in rows), len(rows)
            scores += [words_right(ENGLISH, text), words_right(GERMAN, text), table]
        seconds = (time.process_time() - began) / len(scans)
        print(f"{name:28}" + "".join(f"{f'{right}/{count}':>10}" for right, count in scores) + f"{seconds:14.1f}")
        totals += scores
    words, table_rows = totals[:2, 0].sum() / totals[:2, 1].sum(), totals[2, 0] / totals[2, 1]
    print(f"Words right: {words:.1%}. Table rows wholly right: {table_rows:.1%}.")
    if words < LEAST_WORDS or table_rows < LEAST_ROWS:
        sys.exit(f"The targets are {LEAST_WORDS:.0%} and {LEAST_ROWS:.0%}.")


if __name__ == "__main__":
    main()
