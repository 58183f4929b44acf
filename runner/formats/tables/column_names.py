"""Whether a table's first row names its columns, or is a row like those under it."""

import re
from collections.abc import Sequence
from typing import Literal

from runner.formats.tables.cell_kinds import form_of, kind_of, stands_out, values_in
from runner.formats.tables.rows import Row

# Where neither bold type nor numbers mark a header, a reader too goes by its words.
_COMMON_NAMES = """
    account action address amount answer area article author availability balance branch brand budget category charge
    city class client code colour color comment company condition contact cost country course currency customer date day
    deadline definition delivery department description destination detail discount duration email employee event
    explanation ext extension fax feature fee field height hour id issue item job label language length level limit
    location manager meaning message method mobile model month name no note number office option order owner period
    person phone place plan policy position postcode price priority problem product project qty quantity question rate
    reason reference region remark reply response result role room rule salary score service setting shop site size sku
    solution staff status step stock store subject supplier task team tel telephone term text time title topic total
    town type unit value vendor venue website week weight width year zone
    antwort anzahl artikel beschreibung betrag bezeichnung datum frage größe land menge ort preis produkt telefon wert
    adresse montant nom pays prix produit quantité réponse taille téléphone valeur ville
    cantidad ciudad descripción dirección fecha nombre país precio pregunta producto respuesta talla teléfono valor
    antwoord naam prijs vraag domanda nome prezzo prodotto risposta pergunta preço produto resposta
"""
_NAMES = frozenset(_COMMON_NAMES.split())
_ASIDE = re.compile(r"\(.*\)|[-.:*]")

Verdict = Literal["names", "unclear", "values"]


def is_common_name(cell: str) -> bool:
    """As "Price", "Unit price (£)" and "Notes" are."""
    if len(cell) > 40 or not 0 < len(words := _ASIDE.sub("", cell).casefold().replace("_", " ").split()) < 4:
        return False
    # "Order no" is a name, and "No" an answer.
    is_known = words != ["no"] and (words[-1] in _NAMES or words[-1].removesuffix("s") in _NAMES)
    return is_known and not any(map(str.isdigit, "".join(words)))


def is_plain_name(cell: str) -> bool:
    """A common name of one word, which is hardly ever a value."""
    return is_common_name(cell) and len(_ASIDE.sub("", cell).split()) == 1


def has_common_names(row: Row, below: Sequence[Row]) -> bool:
    """Whether its words are those of a header, and the words under them are not."""
    cells = row.filled()
    named = [column for column, cell in cells.items() if is_common_name(cell)]
    if len(named) < 2 or 2 * len(named) <= len(cells):
        return False
    return not any(_lists_labels(column, below) for column in named)


def is_label_list(rows: Sequence[Row]) -> bool:
    """Whether each row is a label, such as "Phone", with its value beside it."""
    if len(rows) < 2 or len(columns := {column for row in rows for column in row.filled()}) != 2:
        return False
    return all(row.has_bold_label for row in rows) or _lists_labels(min(columns), rows)


def verdict_on(header: Sequence[Row], below: Sequence[Row]) -> Verdict:
    row = header[-1]
    cells = row.filled()
    if len(header) > 1 or row.starts_table:
        return "names"
    if len(cells) == 1:
        # One column is as often a page of text.
        return "names" if len(next(iter(cells.values())).split()) < 3 else "unclear"
    below, (first, *others) = [other for other in below if len(other.filled()) > 1], cells
    if row.is_bold and not (below and all(other.is_bold for other in below)):
        return "names"
    if cells[first].endswith(":") and not cells[others[0]].endswith(":"):
        return "values"
    if any(any(other.cells[:first]) for other in below):
        # Only a header leaves its corner empty.
        return "names"
    if len(others) == 1:
        return _verdict_on_pair(row, below)
    if has_common_names(row, below):
        return "names"
    if _lists_labels(first, [row, *below]):
        # A form with remarks beside its values, or a table on its side.
        return "unclear"
    if stands_out(row, below):
        return "names"
    if not any(_is_like_those_below(column, row, below) for column in cells):
        return "unclear" if any(kind_of(cell) == "value" for cell in cells.values()) else "names"
    if len({form_of(cells[column]) for column in others}) == 1:
        # As in "Size, 38, 40".
        return "names" if is_common_name(cells[first]) else "unclear"
    return "values"


def _verdict_on_pair(row: Row, below: Sequence[Row]) -> Verdict:
    """Two columns are as often a list of labels and values, so it takes a sign that they have a header.

    Words over numbers are none: "Shop, Fernery" may stand above "Staff, 12".
    """
    (_, label), (column, cell) = row.filled().items()
    if cell.casefold() in ("value", "details", "description", "answer"):
        return "names"
    if is_label_list([row, *below]):
        # Values that are all of one form are as likely those of a column.
        is_column = kind_of(cell) in ("text", "year") and len(set(map(form_of, values_in(column, below)))) < 2
        return "unclear" if (is_common_name(cell) or is_column) and not row.has_bold_label else "values"
    if label.endswith("?") and below and all(other.at(min(row.filled())).endswith("?") for other in below):
        return "values"
    # Two words, such as "Head office" or "No charge", may be a value.
    if is_plain_name(cell) and (is_common_name(label) or not _lists_labels(column, below)):
        return "names"
    return "values" if kind_of(cell) in ("value", "date") or _is_like_those_below(column, row, below) else "unclear"


def _is_like_those_below(column: int, row: Row, below: Sequence[Row]) -> bool:
    cell, values = row.at(column), values_in(column, below)
    alike = sum(form_of(value) == form_of(cell) and kind_of(value) == kind_of(cell) for value in values)
    return form_of(cell) is not None and 2 * alike > len(values)


def _lists_labels(column: int, rows: Sequence[Row]) -> bool:
    cells = [cell for row in rows if (cell := row.at(column))]
    # The same last word, as in "Red room" and "Blue room", names things of one kind.
    labels = {cell.split()[-1] for cell in cells if cell.endswith(":") or is_common_name(cell)}
    return len(labels) > 1 and 2 * len(labels) >= len(cells) == len(set(cells))
