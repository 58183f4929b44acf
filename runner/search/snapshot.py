"""What is kept in memory of one revision of an index, and the first stage of a search."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from runner.core.passages import Passage
from runner.search.keywords import Keywords
from runner.search.language import is_english
from runner.search.loaded_keywords import LoadedKeywords
from runner.search.neighbours import Neighbours, largest, union
from runner.search.postings import Matches, Postings
from runner.search.ranker import Scores
from runner.store.database import Database

_PASSAGES_FOR_LANGUAGE, _CHARACTERS_FOR_LANGUAGE = 100, 600
_MIN_CANDIDATES = 100
_COSINES_FOR_SPREAD = 400


@dataclass(eq=False, repr=False)
class Snapshot:
    """A passage's place is its position in `ids`, which is sorted."""

    database: Database
    revision: str
    ids: Any
    places_by_source: dict[str, list[int]]
    is_english: bool
    postings: Postings
    mean_length: float
    # With their embedder's id and their size, once they have been read.
    vectors: tuple[tuple[str, int], Neighbours] | None = None

    def size(self, among: Any) -> float:
        """Roughly how many characters these passages have, or all of them."""
        return self.mean_length * len(self.ids if among is None else among)

    def places_of(self, sources: Collection[str]) -> Any:
        import numpy as np

        return np.sort([at for source in set(sources) for at in self.places_by_source.get(source, ())])

    async def passages(self, places: Sequence[int]) -> list[Passage]:
        """One that has been deleted since is empty."""
        sql = "SELECT source, location, text FROM passages WHERE id = ?"
        found = [await self.database.query(sql, (int(self.ids[at]),)) for at in places]
        return [Passage(*rows[0]) if rows else Passage("", "", "") for rows in found]


async def load_snapshot(
    database: Database, name: str, revision: str, keywords: Keywords | LoadedKeywords
) -> Snapshot | None:
    """None for an index without passages."""
    import numpy as np

    if not (rows := await database.query("SELECT id, source FROM passages WHERE index_name = ? ORDER BY id", (name,))):
        return None
    places: dict[str, list[int]] = {}
    for at, (_, source) in enumerate(rows):
        places.setdefault(source, []).append(at)
    ids = np.array([row[0] for row in rows], dtype=np.int64)
    # By name, not by id, so that editing a file does not change which passages are looked at.
    in_order = [at for source in sorted(places) for at in places[source]]
    sample = ids[in_order[:: -(-len(ids) // _PASSAGES_FOR_LANGUAGE)]].tolist()
    sql = (
        f"SELECT substr(text, 1, {_CHARACTERS_FOR_LANGUAGE}) FROM passages WHERE id IN ({', '.join('?' * len(sample))})"
    )
    english = is_english(text for (text,) in await database.query(sql, sample))
    lengths = await keywords.lengths(ids)
    postings = Postings(keywords, ids, lengths, is_english=english)
    return Snapshot(database, revision, ids, places, english, postings, float(lengths.mean()))


def candidates(
    matches: Sequence[Matches], neighbours: Neighbours | None, vectors: Sequence[Any], top: int, among: Any
) -> tuple[Any, list[Scores]]:
    """The places that do best for any of some texts, by words or by meaning, and each text's scores at them."""
    count, total = max(_MIN_CANDIDATES, top), len(matches[0].scores)
    likely = [largest(one.scores, count, among) for one in matches]
    if neighbours:
        likely += [neighbours.nearest(vector, count, among) for vector in vectors]
    places = union(likely)
    step = max((total if among is None else len(among)) // _COSINES_FOR_SPREAD, 1)
    everywhere, sample = (slice(None), slice(None, None, step)) if among is None else (among, among[::step])
    scores = []
    for number, one in enumerate(matches):
        near, usual = (neighbours and neighbours.cosines(vectors[number], some) for some in (places, sample))
        scores.append(Scores(one.scores[places], near, Scores(one.scores[everywhere], usual)))
    return places, scores
