import numpy as np
import pytest

from runner.models.embeddings.vectors import unit_rows
from runner.search.neighbours import Neighbours, largest


@pytest.mark.parametrize("seed", range(30))
def test_largest_agrees_with_sorting(seed):
    chance = np.random.default_rng(seed)
    values = chance.integers(0, chance.choice([2, 20, 5000]), chance.integers(1, 3000)).astype(np.uint16)
    count = int(chance.integers(1, 200))
    assert sorted(largest(values, count)) == sorted(np.argsort(-values.astype(int), kind="stable")[:count])


def test_among_many_vectors_the_nearest_is_still_found():
    chance = np.random.default_rng(1)
    matrix = unit_rows(chance.normal(0.3, size=(25_000, 100)))
    neighbours, most = Neighbours(matrix), np.arange(1000, len(matrix))
    for place in range(0, len(matrix), 900):
        vector = unit_rows([matrix[place] + chance.normal(0, 0.08, 100)])[0]
        assert place in neighbours.nearest(vector, 5)
        assert (place in neighbours.nearest(vector, 5, most)) == (place >= 1000)
