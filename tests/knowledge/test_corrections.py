import asyncio

from runner.core.events import ignore
from runner.core.passages import Passage
from runner.knowledge.corrections import Corrections
from tests.search.test_tool_finder import Meanings


class Slow(Meanings):
    async def embed(self, texts, emit):
        await asyncio.sleep(0)
        return await super().embed(texts, emit)


def test_seats_with_different_corrections_can_search_at_once():
    passages = [
        Passage("a/corrections.md", "Is delivery free?", "No."),
        Passage("b/corrections.md", "Gift wrap?", "Yes."),
    ]
    corrections = Corrections()

    async def search_both():
        return await asyncio.gather(
            *(corrections.put_first(one.location, [one], [], Slow(), ignore) for one in passages)
        )

    assert [hits[0].passage for hits, _ in asyncio.run(search_both())] == passages
