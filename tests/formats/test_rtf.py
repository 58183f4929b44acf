import pytest

from runner.formats.documents import rtf
from runner.formats.documents.content import Picture, RawDocument, UnreadableDocument
from tests.support.open_xml import paragraphs, read

START = (
    r"{\rtf1\ansi\ansicpg1252\deff0{\fonttbl{\f0\froman Times;}{\f1\fcharset204{\*\panose 0202}Arial Cyr;}"
    r"{\f2\fcharset128 Mincho;}{\f3\fcharset2 Symbol;}}{\colortbl;\red0;}{\info{\title Secret}}{\*\generator Pad;}"
)


def document(body):
    return f"{START}{body}}}".encode("latin-1")


@pytest.mark.parametrize(
    ("body", "texts"),
    [
        (r"Pe\'f1a \'8012 {\f1 \'e4\'e0} {\f2 \'93\'fa\'96\{}", ["Peña €12 да 日本"]),
        (r"\u8364?5 {\uc2\u26085\'93\'fa}\u-10179?\u-8704? \uc0\u955 x", ["€5 日😀 λx"]),
        (r"50 {\f3 m}g, 5 {\f3\u-3987\'6d}g", ["50 µg, 5 µg"]),
        (r'50 {\field{\*\fldinst SYMBOL 109 \\f "Symbol" \\s 12}{\fldrslt\f3\fs24}}g', ["50 µg"]),
        ("one\r\n word\\\nC:\\\\a \\{b\\}\\~c\\_d", ["one word", r"C:\a {b} c-d"]),
        (r"{\v cost }{\deleted nine\par }\strike $20\strike0  $15{\super 2}{\xe index}", ["~~$20~~ $15^2"]),
        (r"{\upr{?}{\*\ud{\u955?}}}{\*\unknown x}", ["λ"]),
        (r"{\pntext\f0 a)\tab}{\*\pn\pnlvlbody{\pntxta )}}One\par{\pntext\f3\'b7\tab}Two\par", ["a) One", "- Two"]),
        (r"{\listtext\tab\uc0\u8226 \tab}One\par{\listtext\tab 2\tab}Two\par", ["- One", "2 Two"]),
        (
            r"$5{\super\chftn{\footnote\pard\plain{\super\chftn} Net.}} now\par",
            ["$5[^1] now", "[^1]: Net."],
        ),
        (r"{\field{\*\fldinst FORMCHECKBOX {\*\formfield{\fftype1\ffres25\ffdefres1}}}{\fldrslt}} Yes", ["☒ Yes"]),
        (r"{\field{\*\fldinst FORMDROPDOWN {\*\formfield{\ffres1{\*\ffl S}{\*\ffl L}}}}{\fldrslt}}", ["L"]),
        (r"A{\shp{\*\shpinst{\sp{\sn x}{\sv 1}}{\shptxt Box\par}}{\shprslt Box}}", ["A", "Box"]),
        (
            r"\trowd\cellx1000\cellx2000\cellx3000 Plant\cell Pot\cell Fee\cell\row"
            r"\trowd\trleft1000\cellx2030\cellx3000\intbl S\cell 4\cell\row"
            r"\pard\intbl Any\cell\cell 9\cell{\trowd\clmgf\cellx1000\clmrg\cellx2000\cellx3000\row}\pard End\par",
            ["Plant | Pot | Fee", "Pot: S; Fee: 4", "Plant: Any; Pot: Any; Fee: 9", "End"],
        ),
    ],
)
def test_rtf_is_read_as_shown(body, texts):
    assert paragraphs("a.rtf", document(body)) == texts
    assert read("a.rtf", document(body)).warning == ""


def test_the_code_page_of_the_file_holds_where_a_font_names_none():
    assert paragraphs("a.rtf", rb"{\rtf1\ansi\ansicpg1250{\fonttbl\f0 Arial;}\f0 \'a3\'f3d\'9f}") == ["Łódź"]
    assert "encoding that is not known" in read("a.rtf", rb"{\rtf1\ansicpg9 a\'a3}").warning


def test_a_picture_is_handed_on_once():
    body = r"{\*\shppict{\pict\pngblip 7b7d}}{\nonshppict{\pict\wmetafile8 00}}{\pict\jpegblip\bin2 }\}"
    parts = rtf.read(RawDocument(document(body), "a.rtf")).sections
    assert [one.load() for one in parts if isinstance(one, Picture)] == [b"{}", b"}\\"]


def test_a_file_that_was_cut_short_or_nests_too_deep():
    cut = read("a.rtf", document(r"Two days\par {\b More")[:-3])
    assert cut.text.startswith("Two days") and "missing or damaged" in cut.warning
    for body in ("{" * 10_000, r"\itap999999999 a\par"):
        with pytest.raises(UnreadableDocument, match="limit of 150 deep"):
            read("a.rtf", document(body))
