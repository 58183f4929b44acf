"""Where what a PDF shows differs from the characters in it: symbols, patches, fractions and drawn boxes."""

import random

import pytest

from tests.support import office
from tests.support.browser import chromium  # noqa: F401
from tests.support.pdfs import content, line, paragraphs, pdf, rect, stream, text


def patch(left, top, right, bottom, paint="1 g"):
    return f"q {paint} {left} {792 - bottom} {right - left} {bottom - top} re f Q\n"


def box(x, y):
    return f"0.5 w {x} {792 - y} 8 8 re S\n"


def tick(x, y):
    return f"{x + 1.5} {796 - y} m {x + 3.5} {793.5 - y} l {x + 7} {798.5 - y} l S\n"


def test_a_letter_in_opensymbol_whose_shape_is_not_known_is_never_given_as_that_letter():
    font = "<< /Type /Font /Subtype /Type1 /BaseFont /OpenSymbol /Encoding /WinAnsiEncoding >>"
    prose = text(72, 100, "Take one tablet of 50 ", "Typed") + text(204, 100, "m", "Own") + text(208, 100, "g a day.")
    data = pdf(prose, fonts={"Own": font})
    assert paragraphs(data) == ["Take one tablet of 50 \ufffdg a day."]
    assert "signs on page 1 that could not be read" in content(data).warning


@pytest.mark.slow
def test_symbol_fonts_as_libreoffice_draws_them(tmp_path):
    signs = [("Symbol", 0x6D), ("Symbol", 0xF06D), ("OpenSymbol", 0x6D), ("Symbol", 0xB3), ("Symbol", 0x57)]
    signs += [("Wingdings", 0xF0FC), ("Wingdings", 0xF06F), ("Wingdings 2", 0xF070), ("Wingdings 2", 0xF0A3)]
    spaces = {"office": "office", "style": "style", "text": "text", "svg": "svg-compatible"}
    names = " ".join(f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in spaces.items())
    faces = styles = body = ""
    for n, (font, code) in enumerate(signs):
        charset = 'style:font-charset="x-symbol"' * font.startswith("Wingdings")
        faces += f'<style:font-face style:name="F{n}" svg:font-family="\'{font}\'" {charset}/>'
        styles += f'<style:style style:name="S{n}" style:family="text">'
        styles += f'<style:text-properties style:font-name="F{n}"/></style:style>'
        body += f'50 <text:span text:style-name="S{n}">&#{code};</text:span>g, '
    (source := tmp_path / "leaflet.fodt").write_text(
        f'<?xml version="1.0"?><office:document {names} office:mimetype="application/vnd.oasis.opendocument.text">'
        f"<office:font-face-decls>{faces}</office:font-face-decls>"
        f"<office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body><office:text><text:p>{body}</text:p></office:text></office:body></office:document>"
    )
    (saved,) = office.convert([source], "pdf", tmp_path)
    assert paragraphs(saved.read_bytes()) == [" ".join(f"50 {sign}g," for sign in "µµµ≥Ω✓☐⑦☐")]


@pytest.mark.parametrize("seed", range(6))
def test_a_corrected_figure_is_read_as_corrected(seed):
    chance = random.Random(seed)
    old, new = (str(chance.choice([40, 45, 49, 54])) for _ in range(2))
    page = (
        text(72, 100, f"The fee is {old} a month.", "Typed") + patch(137, 90, 151, 104) + text(138, 100, new, "Typed")
    )
    assert paragraphs(pdf(page)) == [f"The fee is {new} a month."]


def test_a_patch_that_is_an_annotation_hides_text_too():
    look = stream("1 g 0 0 40 14 re f", "/Subtype /Form /BBox [0 0 40 14]")
    note = f"/Annots [<< /Subtype /Square /Rect {rect(142, 90, 182, 104)} /AP << /N 3 0 R >> >>]"
    assert paragraphs(pdf(text(72, 100, "Delivery is never", "Typed"), page=note, objects=[look])) == ["Delivery is"]


@pytest.mark.parametrize("paint", ["/Clear gs 1 1 0 rg", "0 0 9 9 re W n 1 g"], ids=["highlighter", "clipped"])
def test_a_shape_that_lets_the_text_show_hides_nothing(paint):
    page = text(72, 100, "The fee is 40 a month.") + patch(60, 85, 300, 110, paint)
    assert paragraphs(pdf(page, resources="/ExtGState << /Clear << /BM /Multiply >> >>")) == ["The fee is 40 a month."]


def test_replacement_text_within_a_group_stays_in_its_place():
    letter = f"/Span << /ActualText (c) >> BDC {text(78, 100, 'C', 'Typed')} EMC "
    words = text(72, 100, "M", "Typed") + letter + text(84, 100, "Donald", "Typed")
    group = stream(words, "/Subtype /Form /BBox [0 0 612 792]")
    data = pdf("0.9 0 0 0.9 40 -200 cm /Group Do", objects=[group], resources="/XObject << /Group 3 0 R >>")
    assert paragraphs(data) == ["McDonald"]


def stacked(above, below, x=114):
    """In a font whose letters are 6 wide."""
    width = 6 * max(len(above), len(below))
    parts = (text(x + (width - 6 * len(part)) / 2, y, part, "Typed") for part, y in ((above, 93), (below, 107)))
    return "".join(parts) + line(x, 97, x + width, 97)


@pytest.mark.parametrize(("above", "below", "written"), [("a+b", "4", "(a+b)/4"), ("1", "12", "1/12")])
def test_a_stacked_fraction_is_written_on_one_line(above, below, written):
    end = text(120 + 6 * max(len(above), len(below)), 100, "for adults.", "Typed")
    data = pdf(text(72, 100, "Take 2", "Typed") + stacked(above, below) + end)
    assert (paragraphs(data), content(data).warning) == ([f"Take 2 {written} for adults."], "")


def test_a_fraction_that_may_be_something_else_is_named():
    assert "a.pdf has equations on page 1" in content(pdf(stacked("3", "4"))).warning


def test_a_sum_and_its_total_are_no_fraction():
    data = pdf(text(114, 81, "20", "Typed") + stacked("30", "50"))
    assert (" ".join(paragraphs(data)).split(), content(data).warning) == (["20", "30", "50"], "")


def test_drawn_boxes_are_read_ticked_or_not():
    labels = "".join(text(86, 100 + 30 * n, label) for n, label in enumerate(["Wrap", "Express", "Insure", "Sign"]))
    cross = line(73, 159, 79, 153) + line(73, 153, 79, 159)
    marks = tick(72, 100) + cross + text(73, 189.5, "X", size=9)
    page = labels + "".join(box(72, 100 + 30 * n) for n in range(4)) + marks
    assert "\n".join(paragraphs(pdf(page))).split("\n") == ["☒ Wrap", "☐ Express", "☒ Insure", "☒ Sign"]


def test_a_box_with_a_scribble_in_it_is_named():
    scribble = "73 699 m 79 698 l 73 696 l 79 694 l 73 693 l S\n"
    data = pdf(text(86, 100, "Express delivery") + box(72, 100) + scribble)
    assert paragraphs(data) == ["Express delivery"] and "which are ticked could not be read" in content(data).warning


FORM = """<meta charset=utf-8><p><input type=checkbox checked> Wrap<p><input type=checkbox> Express
<p><input type=checkbox disabled> Sign<p>Size: <input type=radio> Small <input type=radio checked> Large
<p>The fee is
<span style="position:relative">40<span style="position:absolute;inset:0;background:white">45</span></span>
a month.<p>Give <math><mfrac><mrow><mn>15</mn><mo>+</mo><mn>3</mn></mrow><mn>4</mn></mfrac></math> for adults.
<ul><li>Ferns<ul><li>Moss</ul></ul><table cellspacing=0 cellpadding=0><tr><td>Item<td align=right>Stock<td>Code
<tr><td>Desk<td align=right>12<td>4471<tr><td>Bookshelves<td align=right>350000<td>99
<tr><td>Lamp<td align=right>7<td>100222<tr><td>Rug<td align=right>41<td>77</table>"""


@pytest.mark.slow
def test_a_form_as_a_browser_prints_it(chromium):  # noqa: F811
    page = chromium.new_page()
    page.set_content(FORM)
    assert "\n".join(paragraphs(page.pdf(tagged=False))).split("\n") == [
        *("☒ Wrap", "☐ Express", "☐ Sign", "Size: ☐ Small ☒ Large"),
        *("The fee is 45 a month.", "Give (15 + 3)/4 for adults.", "Ferns", "Moss", "Item | Stock | Code"),
        *("Item: Desk; Stock: 12; Code: 4471", "Item: Bookshelves; Stock: 350000; Code: 99"),
        *("Item: Lamp; Stock: 7; Code: 100222", "Item: Rug; Stock: 41; Code: 77"),
    ]
