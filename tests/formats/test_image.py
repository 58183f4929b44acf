"""Picture files, as they go to a model or to text recognition."""

import io
import random
import struct
import zlib

import pytest
from PIL import Image, ImageDraw, ImageFont

from runner.formats.documents import ocr
from runner.formats.documents.content import RawDocument, UnreadableDocument
from runner.formats.documents.image import for_model, read
from runner.formats.documents.reader import read_bytes


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def sent(data):
    media_type, data = for_model(data)
    image = Image.open(io.BytesIO(data))
    assert media_type == image.get_format_mimetype() and media_type in ("image/png", "image/jpeg")
    return image


@pytest.mark.parametrize(
    ("kind", "mode", "colour", "shade"),
    [
        *((kind, "RGB", (90, 90, 90), 90) for kind in ("PNG", "JPEG", "GIF", "WEBP", "TIFF", "BMP")),
        ("JPEG", "CMYK", (0, 0, 0, 165), 90),
        ("PNG", "RGBA", (0, 0, 0, 0), 255),
        ("PNG", "I;16", 90 * 257, 90),
        ("TIFF", "1", 1, 255),
    ],
)
def test_every_kind_is_sent_as_it_looks(kind, mode, colour, shade):
    image = sent(saved(Image.new(mode, (40, 20), colour), kind))
    assert image.size == (40, 20) and abs(image.convert("L").getpixel((9, 9)) - shade) < 3


def test_a_photograph_is_sent_upright_and_smaller_without_its_notes():
    (exif := Image.Exif()).update({274: 6, 271: "Camera"})
    photograph = Image.frombytes("L", (2400, 1200), random.Random(1).randbytes(2400 * 1200))
    image = sent(saved(photograph, "JPEG", exif=exif))
    assert (image.size, image.format, dict(image.getexif())) == ((1000, 2000), "JPEG", {})


def test_each_page_of_a_fax_is_a_scan_in_its_true_shape():
    first, second = Image.new("1", (200, 100), 1), Image.new("1", (100, 100), 1)
    data = saved(first, "TIFF", save_all=True, append_images=[second], dpi=(200, 100), compression="group4")
    pages = [(one.location, one.is_scan, sent(one.load()).size) for one in read(RawDocument(data, "a.tif")).sections]
    assert pages == [("page 1", True, (200, 200)), ("page 2", True, (100, 200))]


def test_a_moving_picture_is_read_once():
    frames = [Image.new("L", (9, 9), shade) for shade in (0, 99, 200)]
    content = read(RawDocument(saved(frames[0], "GIF", save_all=True, append_images=frames[1:]), "a.gif"))
    assert len(content.sections) == 1 and "only its first frame" in content.warning


def claiming(side):
    data = saved(Image.new("1", (9, 9)), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"Ferns", "is damaged"), (claiming(11_000), "120 megapixels"), (claiming(90_000), "120 megapixels")],
    ids=["text", "large", "enormous"],
)
@pytest.mark.filterwarnings("ignore:Image size")
def test_what_is_no_picture_or_too_large_is_named(data, cause):
    with pytest.raises(UnreadableDocument, match=f"^a.png .*{cause}"):
        read_bytes(data, "a.png", "image")
    with pytest.raises(UnreadableDocument, match=cause):
        for_model(data)


@pytest.mark.slow
@pytest.mark.skipif(not ocr.is_installed(), reason="the ocr extra is not installed")
def test_a_crooked_upside_down_scan_of_a_table_is_read():
    image = Image.new("L", (800, 760), 245)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(28)
    rows = [("Plant", "Small", "Large"), ("Fern", "", "12.00"), ("Holly", "3.50", "")]
    draw.text((60, 60), "Returns are free within 30 days of delivery.", 20, font)
    for y, row in enumerate(rows):
        for x, cell in enumerate(row):
            draw.text((60 + 220 * x, 200 + 50 * y), cell, 20, font)
    scan = saved(image.rotate(182, Image.Resampling.BICUBIC, fillcolor=245), "PDF", resolution=200)
    assert read_bytes(scan, "scan.pdf", "pdf").passages[0].text.split("\n\n") == [
        "Returns are free within 30 days of delivery.",
        "Plant | Small | Large",
        "Plant: Fern; Large: 12.00",
        "Plant: Holly; Small: 3.50",
    ]


@pytest.mark.slow
@pytest.mark.skipif(not ocr.is_installed(), reason="the ocr extra is not installed")
def test_a_scan_in_a_script_that_is_not_known_points_to_the_model():
    try:
        font = ImageFont.truetype("DejaVuSans.ttf", 28)
    except OSError:
        pytest.skip("no font with Cyrillic letters is installed")
    image = Image.new("L", (800, 300), 245)
    words = "Любой заказ можно вернуть бесплатно.\nДля этого нужны чек и упаковка."
    ImageDraw.Draw(image).text((40, 60), words, 20, font, spacing=20)
    with pytest.raises(UnreadableDocument, match=r"scan\.pdf has a scan .* write `rag: \{readImages: true\}`"):
        read_bytes(saved(image, "PDF", resolution=200), "scan.pdf", "pdf")
