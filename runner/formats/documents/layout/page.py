"""Writes the text of pages, one after another."""

from bisect import bisect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from runner.formats.documents.layout.aligned import blocks_of
from runner.formats.documents.layout.bidi import is_right_to_left
from runner.formats.documents.layout.columns import regions
from runner.formats.documents.layout.declared import declared_table
from runner.formats.documents.layout.hyphens import resolve_hyphens
from runner.formats.documents.layout.margins import Margins
from runner.formats.documents.layout.ruled import merged, ruled_tables
from runner.formats.documents.layout.table import PlacedCell, Table
from runner.formats.documents.layout.text import line_text, prose_text
from runner.formats.documents.layout.words import Line, Rule, Word, lines_of, usual_size


@dataclass
class Page:
    height: float
    words: list[Word] = field(default_factory=list)
    # Horizontal and upright lines.
    across: list[Rule] = field(default_factory=list)
    down: list[Rule] = field(default_factory=list)
    # The upper and lower edges of shaded areas, which may divide rows.
    shading: list[Rule] = field(default_factory=list)
    # Lines of text that run another way, each as one word. Outside a ruled table, they come last.
    turned: list[Word] = field(default_factory=list)
    # The cells of each table that the file describes.
    declared: list[list[PlacedCell]] = field(default_factory=list)


def page_texts(pages: Iterable[Page]) -> list[str]:
    """Only a few pages are held at a time. Headers and footers that repeat are given once."""
    texts = []
    earlier: Table | None = None
    margins = Margins()
    for page, lines in margins.looking_ahead((page, lines_of(page.words), page.height) for page in pages):
        above, body, below = margins.divide(lines)
        blocks = list(_blocks(page, body, earlier))
        parts = [line_text(line) for line in above]
        for number, block in enumerate(blocks):
            if isinstance(block, Table):
                continued = earlier if _have_same_columns(earlier, block) else None
                parts.append(block.text(continued, follows_text=number > 0))
            else:
                parts.append(prose_text(block))
            # A line or two, such as "Prices (continued)", may come before the rest of a table.
            earlier = block if isinstance(block, Table) else earlier if len(block) < 3 else None
        parts += [word.text for word in page.turned] + [line_text(line) for line in below]
        texts.append("\n\n".join(filter(None, parts)))
        earlier = earlier if blocks else None
    return resolve_hyphens(texts)


def _have_same_columns(earlier: Table | None, table: Table) -> bool:
    if not earlier or len(earlier.boundaries) != len(table.boundaries):
        return False
    cells = [cell for cell in table.cells[:200] if cell.column_span == 1]
    fitting = sum(bisect(earlier.boundaries, cell.words[0].centre) == cell.column for cell in cells)
    return fitting >= 0.8 * len(cells)


def _blocks(page: Page, lines: list[Line], earlier: Table | None) -> Iterator[Table | list[Line]]:
    if not lines:
        return
    slack = 0.27 * usual_size(lines)
    words = [word for line in lines for word in line.words]
    if _reads_from_right(words):
        _mirror(page, words)
    turned = set(page.turned)
    words += page.turned
    across = merged(page.across, slack)
    # A table takes part in the search for columns as one long word.
    tables: dict[Word, Table] = {}
    declared = list(filter(None, (declared_table(cells, words, page.down) for cells in page.declared)))
    for box, table in [*declared, *ruled_tables(words, across, merged(page.down, slack), slack)]:
        first = min((word for cell in table.cells for word in cell.words), key=lambda word: word.baseline)
        tables[Word("", box.left + slack, box.right - slack, first.baseline, first.size, first.order)] = table
    page.turned = [word for word in words if word in turned]
    floors = merged([*across, *page.shading], slack) if page.shading else across
    boundaries = earlier.boundaries if earlier else None
    for region in regions(lines_of([*(word for word in words if word not in turned), *tables])):
        for are_tables, run in groupby(_tables_apart(region, tables), lambda one: isinstance(one, Table)):
            found = list(run)
            yield from (one for one in found if isinstance(one, Table))
            if not are_tables:
                yield from blocks_of([one for one in found if isinstance(one, Line)], floors, boundaries)
            boundaries = None


def _tables_apart(lines: list[Line], tables: dict[Word, Table]) -> Iterator[Table | Line]:
    for line in lines:
        if not (found := [tables[word] for word in line.words if word in tables]):
            yield line
            continue
        yield from found
        yield from lines_of(word for word in line.words if word not in tables)


def _reads_from_right(words: list[Word]) -> bool:
    letters = sum(len(word.text) for word in words if is_right_to_left(word.text))
    return letters > 0 and 2 * letters > sum(len(word.text) for word in words if word.text[:1].isalpha())


def _mirror(page: Page, words: list[Word]) -> None:
    page.across, page.shading = ([Rule(y, -b, -a) for y, a, b in rules] for rules in (page.across, page.shading))
    page.down = [rule._replace(at=-rule.at) for rule in page.down]
    for word in [*words, *page.turned]:
        word.left, word.right, word.is_mirrored, word.follows_jump = -word.right, -word.left, True, False
