"""Cross-encoders, which read a question and a passage together. They judge better than vectors, and far slower."""

import asyncio
from collections.abc import Mapping, Sequence

from runner.core.events import Emit
from runner.models.embeddings.loader import Loader, SearchModel

ENGLISH = SearchModel("cross-encoder/ms-marco-MiniLM-L6-v2", "ranking model", 512)
MULTILINGUAL = SearchModel("cross-encoder/mmarco-mMiniLMv2-L12-H384-v1", "ranking model for other languages", 512)


class Reranker:
    def __init__(self, env: Mapping[str, str], model: SearchModel) -> None:
        self.model, self._loader = model, Loader(model, env)

    @property
    def is_downloaded(self) -> bool:
        return self._loader.is_downloaded

    async def scores(self, query: str, passages: Sequence[str], emit: Emit) -> list[float]:
        """A logit for each passage, from about -11 to 11. Raises EmbeddingsUnavailable."""
        encoder = await self._loader.encoder(emit)
        asked, *tokens = await asyncio.to_thread(encoder.tokens, [query, *passages])
        # One at a time, since a batch is no faster on a CPU and its rounding would make each score depend on the rest.
        return [await asyncio.to_thread(encoder.score, asked, passage) for passage in tokens]
