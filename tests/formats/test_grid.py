import random

from runner.formats.documents.grid import Cell, table_text


def lines(*cells):
    return table_text(Cell(*cell) for cell in cells).split("\n\n")


def test_two_header_rows_name_each_column_and_a_merged_value_counts_for_each():
    assert lines(
        *[("Fares", 0, 0, 1, 3), ("Zone", 1, 0, 2), ("Price", 1, 1, 1, 2), ("Adult", 2, 1), ("Child", 2, 2)],
        *[("A", 3, 0, 2), ("4", 3, 1), ("2", 3, 2), ("free", 4, 1, 1, 2), ("B", 5, 0), ("3", 5, 2)],
    ) == [
        "Fares",
        "Zone | Price / Adult | Price / Child",
        "Zone: A; Price / Adult: 4; Price / Child: 2",
        "Zone: A; Price / Adult: free; Price / Child: free",
        "Zone: B; Price / Child: 3",
    ]


def test_two_plain_columns_have_a_header_only_if_it_is_marked():
    assert lines(("Open", 0, 0), ("9", 0, 1), ("Shut", 1, 0), ("5", 1, 1)) == ["Open | 9", "Shut | 5"]
    header = [("Day", 0, 0, 1, 1, True), ("Opens", 0, 1, 1, 1, True)]
    assert lines(*header, ("Mon", 1, 0), ("9", 1, 1))[1] == "Day: Mon; Opens: 9"


def test_a_span_that_is_absurd_costs_nothing():
    assert lines(("a", 0, 0, 10**9, 10**9), ("b", 1, 1))[0] == "a"


def test_each_value_stays_under_its_own_heading():
    for seed in range(200):
        chance = random.Random(seed)
        width, height, taken = chance.randint(3, 6), chance.randint(2, 6), {}
        cells = [Cell(f"H{chr(97 + at)}", 0, at, is_bold=True) for at in range(width)]
        for row in range(1, height):
            for column in range(width):
                if (row, column) in taken or (column and chance.random() < 0.2):
                    continue
                across = 2 if column < width - 1 and (row, column + 1) not in taken and chance.random() < 0.2 else 1
                down = 2 if column and row < height - 1 and chance.random() < 0.2 else 1
                cells.append(Cell(f"v{row}{column}", row, column, down, across))
                taken |= {(row + y, column + x): cells[-1].text for y in range(down) for x in range(across)}
        for row, line in enumerate(table_text(cells).split("\n\n")[1:], 1):
            shown = {f"H{chr(97 + column)}": text for (at, column), text in taken.items() if at == row}
            assert dict(pair.split(": ") for pair in line.split("; ")) == shown, seed
