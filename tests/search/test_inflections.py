"""A word finds its other forms, by keywords alone."""

import zlib

import pytest

from runner.search.collection import Collection, packed_words
from runner.search.keywords import query_terms
from tests.search.test_index import Opened

OTHER_SCRIPTS = [
    ("نبات", "نسقي النبات كل أسبوع"),
    ("النبات", "هذا نبات جميل"),
    ("نبات", "الضوء مهم للنباتات"),
    ("نَبَات", "نعتني بالنبات وبالتربة"),
    ("مدرسة", "وصلت إلى مدرستها"),
    ("اسعار", "والأسعار ثابتة"),
    ("يد", "اغسل اليد"),
    ("צמח", "משקים את הצמח"),
    ("הַצֶּמַח", "אור חשוב לצמחים"),
    ("מזגן", "וכל המזגנים חדשים"),
    ("книга", "Мы торгуем книгами"),
    ("новый", "Цена новой модели"),
    ("βιβλίο", "Πουλάμε βιβλία"),
    ("किताब", "हम किताबें बेचते हैं"),
    ("책을", "이 책은 재미있다"),
    ("환불", "환불은 일주일 걸립니다"),
]
LATIN = [
    ("Kind", "Das gilt bei Kindern und im Haus"),
    ("Häuser", "Das Haus ist alt und schön"),
    ("Etikett", "Das Rücksendeetikett ist im Karton"),
    ("Versandkosten", "Die Kosten sind mit der Post hoch"),
    ("libro", "I libri di scuola che vendiamo"),
    ("flor", "Las flores de la tienda"),
    ("kitap", "Bu kitaplar çok güzel ve ucuz"),
]


@pytest.mark.parametrize(("query", "text"), OTHER_SCRIPTS + LATIN)
def test_a_document_is_found_by_another_form_of_its_word(tmp_path, query, text):
    others = {"ar": "الشحن مجاني دائما", "he": "המשלוח חינם", "de": "Wir liefern mit der Bahn", "ko": "배송은 무료"}
    assert Opened(tmp_path).put(others | {"it": text}).find(query) == ["it"]


@pytest.mark.parametrize(("query", "text"), OTHER_SCRIPTS)
def test_so_is_a_memory(query, text):
    collection = Collection()
    for one in (text, "الشحن مجاني دائما", "המשלוח חינם"):
        collection.add(packed_words(one))
    assert (collection.scores(query_terms(query)).keywords > 0).tolist() == [True, False, False]


@pytest.mark.parametrize(("query", "stored"), [("النبات", "النبات"), ("نبات", "النبات"), ("книгами", "книгами")])
def test_a_memory_that_was_stored_without_stems_is_found(query, stored):
    collection = Collection()
    collection.add(zlib.crc32(stored.encode()).to_bytes(4, "little"))
    assert collection.scores(query_terms(query)).keywords[0] > 0


@pytest.mark.parametrize(
    ("query", "source"),
    [("warrenty", "a"), ("pasword", "b"), ("cancle", "b"), ("vx500", "c"), ("VX 500", "c"), ("WM-8200", "d")],
)
def test_slips_and_other_spellings_of_a_code(tmp_path, either_store, query, source):
    texts = {"a": "The warranty is long.", "b": "Cancel the password.", "c": "The VX-500.", "d": "The WM8200."}
    opened = Opened(tmp_path)
    if either_store:
        from runner.search.index import Index
        from runner.store.postgres import postgres_at

        opened.index = Index(postgres_at(either_store), "help", None)
    assert opened.put(texts).find(query) == [source]


def test_english_words_are_not_taken_for_compounds(tmp_path):
    assert Opened(tmp_path).put({"a": "This is the passport that you need."}).find("port") == []
