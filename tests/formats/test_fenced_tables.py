"""A table that was copied out of a chat, or written by a model, often keeps its code fence or half of it."""

import pytest

from runner.formats.tables import read_table
from runner.formats.writers.registry import file_content, format_of

FENCES = ["```csv\n{}```\n", "{}```", "```\n{}", "\ufeff````csv\r\n{}````\r\n\r\n"]


@pytest.mark.parametrize("fence", FENCES)
@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("id,item\n1,Fern\n2,Oak\n", [["1", "Fern"], ["2", "Oak"]]),
        ("id\nFern, large\nOak\n", [["Fern, large"], ["Oak"]]),
        ('id;item\n1;"a\n```\nb"\n```;c\n', [["1", "a\n```\nb"], ["```", "c"]]),
    ],
)
def test_a_fence_is_not_read_as_a_row(tmp_path, fence, text, rows):
    (path := tmp_path / "a.csv").write_bytes(fence.format(text).encode())
    table = read_table(path, expected=["id"])
    assert (table.rows, table.warning) == (rows, "")


@pytest.mark.parametrize("fence", FENCES)
def test_a_fence_is_not_written_as_a_row(fence):
    text = 'id,item\n1,"a\n```\n"\n'
    assert file_content(format_of("a.csv"), fence.format(text)).decode("utf-8-sig") == text
