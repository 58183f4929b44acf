import pytest

from runner.formats.json_schema import resolve_ref

DOCUMENT = {"$defs": {"a/b": 1, "~1": 2, "c d": 3, "never": False}, "anyOf": [{"type": "string"}]}


@pytest.mark.parametrize(
    ("reference", "target"),
    [
        ("#", DOCUMENT),
        ("#/$defs/a~1b", 1),
        ("#/$defs/~01", 2),
        ("#/$defs/c%20d", 3),
        ("#/$defs/never", False),
        ("#/anyOf/0/type", "string"),
    ],
)
def test_a_reference_is_followed(reference, target):
    assert resolve_ref(reference, DOCUMENT) == target


@pytest.mark.parametrize("reference", ["", "#a", "#/b", "#/anyOf/1", "#/anyOf/a", "#/anyOf/0/type/0", "b.json#/anyOf"])
def test_a_reference_that_leads_nowhere_or_outside(reference):
    assert resolve_ref(reference, DOCUMENT) is None
