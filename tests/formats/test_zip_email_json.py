import json
import random
from email.message import EmailMessage

import pytest

from runner.formats.documents.content import UnreadableDocument
from tests.formats.test_documents import parts, pdf, read
from tests.support.documents import hide_ocr, picture, word_file, zipped


def refusal(name, data):
    with pytest.raises(UnreadableDocument) as raised:
        read(name, data)
    return str(raised.value)


def test_a_notion_export_is_read_through_its_inner_zip_without_the_ids():
    page = "Help 0123456789abcdef0123456789abcdef/Returns 0123456789abcdef0123456789abcdef.md"
    inner = zipped({page: "# Plants\n\n30 days.", "__MACOSX/._x.md": "junk", ".git/a.md": "junk", "site.css": "a{}"})
    document = read("export.zip", zipped({"Part-1.zip": inner, "Terms.docx": word_file("No cash.")}))
    assert [(one.location, one.text) for one in document.passages] == [
        ("Part-1.zip > Help/Returns.md > Plants", "30 days."),
        ("Terms.docx", "No cash."),
    ]
    assert document.warning == ""


def test_what_cannot_be_read_in_a_zip_is_named_and_the_rest_still_is(monkeypatch):
    hide_ocr(monkeypatch)
    files = {"a.pdf": b"%PDF-1.4 cut", "b.md": "Ferns.", "c.dwg": "x", "d.png": picture()}
    document = read("all.zip", zipped(files))
    assert [one.text for one in document.passages] == ["Ferns."]
    for said in ("a.pdf in all.zip is damaged", "cannot be read: c.dwg", "a scan or a picture in d.png"):
        assert said in document.warning


def test_a_name_that_a_mac_wrote_keeps_its_letters():
    data = zipped({"Gr__e.md": "M."}).replace(b"Gr__e", "Gröe".encode())
    assert parts("a.zip", data) == [("Gröe.md", "M.")]


def test_a_zip_with_a_password_says_so():
    data = bytearray(zipped({"a.md": "Ferns."}))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    assert "has a password" in refusal("a.zip", bytes(data))


def test_the_limit_on_unpacking_holds_for_all_the_zips_within_together():
    assert "unpacks to more than the limit of 100 MB" in refusal("a.zip", zipped({"a.dat": bytes(101 * 2**20)}))
    inner = zipped({"big.dat": bytes(60 * 2**20), "note.md": "Ferns."})
    document = read("a.zip", zipped({"1.zip": inner, "2.zip": inner}))
    assert len(document.passages) == 1 and "2.zip in a.zip unpacks to more than the limit" in document.warning


def test_zips_within_zips_end_at_a_limit():
    data = zipped({"a.md": "Ferns."})
    for _ in range(6):
        data = zipped({"z.zip": data})
    assert "deeper than the limit of 3" in refusal("a.zip", data)


def mail(subject="Größe"):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "Peña <p@shop.example>", "all@shop.example", subject
    return message


@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1"])
@pytest.mark.parametrize("encoding", ["quoted-printable", "base64"])
def test_an_email_gives_its_headers_the_body_that_is_shown_and_its_attachments(charset, encoding):
    message = mail()
    message.set_content("Use a better mail program.")
    message.add_alternative("<p>Take 50 µg for £3.</p>", subtype="html", charset=charset, cte=encoding)
    message.add_attachment(pdf("Ferns."), maintype="application", subtype="octet-stream", filename="care.pdf")
    (forwarded := mail("Old")).set_content("Roses.")
    message.add_attachment(forwarded)
    body, attached, inner = parts("a.eml", message.as_bytes())
    assert body[0] == "Größe" and body[1].startswith("From: Peña <p@shop.example>\n")
    assert body[1].endswith("\n\nTake 50 µg for £3.")
    assert attached == ("Größe > care.pdf > page 1", "Ferns.")
    assert inner[0] == "Größe > Old" and inner[1].endswith("Roses.")


def test_flowed_lines_are_joined_and_an_attachment_that_cannot_be_read_is_named():
    (message := mail()).set_content("Returns take \nthree days.\n", params={"format": "flowed"})
    message.add_attachment(b"x", maintype="application", subtype="octet-stream", filename="plan.dwg")
    document = read("a.eml", message.as_bytes())
    assert "Returns take three days." in document.text and "plan.dwg in a.eml is not of a kind" in document.warning


def test_an_email_that_is_encrypted_or_is_none_says_so():
    (message := mail()).set_content(b"x", maintype="application", subtype="pkcs7-mime")
    assert "is encrypted" in refusal("a.eml", message.as_bytes())
    assert "is not an email" in refusal("a.eml", b"Just some words.")


def test_a_doc_from_confluence_is_read_as_the_saved_page_that_it_is():
    message = EmailMessage()
    message["Subject"] = "Exported From Confluence"
    message.add_related("<h1>Returns</h1><p>30 days.</p>", subtype="html")
    assert parts("Returns.doc", message.as_bytes()) == [("Returns", "30 days.")]


def test_a_file_is_read_as_what_it_is_whatever_its_ending():
    assert parts("a.docx", pdf("Ferns.")) == [("page 1", "Ferns.")]
    assert parts("a.zip", word_file("Ferns.")) == parts("a.pdf", word_file("Ferns.")) == [("", "Ferns.")]


def test_json_gives_a_passage_to_a_record_with_each_value_as_written():
    text = """{"shop": "Leafy", "plants": [
        {"name": "Fern", "price": 1.10, "code": 12345678901234567890, "sizes": [{"cm": 9}], "tags": ["a", "b"]},
        {"name": "Ros\\u00e9", "inStock": false, "name": "Rose", "care": "<p>Full <b>sun</b>.</p>"}]}"""
    assert parts("a.json", text) == [
        ("", "shop: Leafy"),
        ("plants > item 1", "name: Fern\nprice: 1.10\ncode: 12345678901234567890\nsizes > item 1 > cm: 9\ntags: a; b"),
        ("plants > item 2", "name: Rosé\ninStock: false\nname: Rose\ncare: Full sun."),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_lines_give_what_a_list_does(encoding):
    assert parts("a.jsonl", '{"q": "é"}\r\n\r\n{"q": 2}\r\n'.encode(encoding)) == parts("a.json", '[{"q":"é"},{"q":2}]')


def test_secrets_in_json_stay_out_of_the_index():
    document = read("account.json", json.dumps({"project": "shop", "private_key": "abc", "client_secret": "def"}))
    assert document.text == "project: shop" and "'private_key' and 'client_secret'" in document.warning


def test_a_list_of_secrets_in_json_stays_out_too():
    document = read("account.json", json.dumps({"project": "shop", "api_key": ["abc", "def"], "password": None}))
    assert document.text == "project: shop\npassword: null" and "'api_key'" in document.warning


def test_json_that_is_broken_or_too_deep_says_where():
    assert "not valid JSON at line 2" in refusal("a.json", '{"a": 1\n "b": 2}')
    for depth in (60, 100_000):
        assert "limit of 50 levels" in refusal("a.json", "[" * depth + "1" + "]" * depth)


def test_no_value_in_json_is_lost():
    chance, values = random.Random(1), []

    def made(depth):
        if depth > 4 or chance.random() < 0.3:
            values.append(f"v{len(values)}x")
            return values[-1]
        items = [made(depth + 1) for _ in range(chance.randint(1, 4))]
        return items if chance.random() < 0.5 else {f"k{at}": item for at, item in enumerate(items)}

    for _ in range(200):
        values.clear()
        text = read("a.json", json.dumps(made(0))).text
        assert [value for value in values if text.count(value) != 1] == []


def test_damage_anywhere_in_a_zip_or_an_email_gives_text_or_a_message():
    (message := mail()).set_content("Ferns.")
    message.add_attachment(zipped({"a.md": "Roses."}), maintype="application", subtype="zip", filename="a.zip")
    chance, outcomes = random.Random(2), set()
    for name, whole in (("a.eml", message.as_bytes()), ("a.zip", zipped({"a.md": "Roses.", "b.json": "[1]"}))):
        for _ in range(150):
            data = bytearray(whole)
            data[chance.randrange(len(data))] = chance.randrange(256)
            try:
                outcomes.add(bool(read(name, bytes(data[: chance.choice([len(data), len(data) // 2])])).passages))
            except UnreadableDocument as error:
                outcomes.add(name in str(error) and "named")
    assert outcomes == {True, "named"}


@pytest.mark.parametrize(
    "typed",
    [
        '// Prices\n{"see": "https://a.example/*,]", /* net */ "fees": [4, 9]}',
        '{"see": "https://a.example/*,]", "fees": [4, 9,], // more to come\n}',
        '```json\n{"see": "https://a.example/*,]", "fees": [4, 9]}\n```',
    ],
)
def test_json_with_comments_a_last_comma_or_a_code_fence_is_read(typed):
    assert read("a.json", typed.encode()).text == "see: https://a.example/*,]\nfees: 4; 9"


@pytest.mark.parametrize("typed", ['/* a\nb */\n{"a": 1 "b": 2}', '{"a": 1}\n\n/* open\n{"b": 2}'])
def test_an_error_in_json_keeps_its_line_after_a_comment(typed):
    with pytest.raises(UnreadableDocument, match="not valid JSON at line 3"):
        read("a.json", typed.encode())
