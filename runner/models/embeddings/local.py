"""The embedding models that run inside agentrun."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from typing import Any

from runner.core.events import Emit, Event
from runner.core.usage import Usage, metered
from runner.models.embeddings.encoder import batches
from runner.models.embeddings.loader import WEIGHTS as WEIGHTS
from runner.models.embeddings.loader import Loader, SearchModel
from runner.models.embeddings.vectors import no_rows, unit_rows

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
ENGLISH = SearchModel(REPOSITORY, "search model", 256, is_exported=False, seconds_before_retry=60)
MULTILINGUAL = SearchModel(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "search model for other languages", 256
)


SECOND_OPINION = SearchModel("intfloat/e5-small-v2", "model that helps to pick tools", 256)


class LocalEmbedder:
    def __init__(self, env: Mapping[str, str], model: SearchModel = ENGLISH, *, is_pinned: bool = False) -> None:
        """`is_pinned` says that the agent's file names this very model, so that no other may be downloaded."""
        self.id, self.env, self.is_pinned = f"local:{model.repository}", env, is_pinned
        self._loader = Loader(model, env)

    @property
    def is_downloaded(self) -> bool:
        return self._loader.is_downloaded

    def preload(self) -> None:
        self._loader.preload()

    def has_price(self) -> bool:
        return True

    async def embed(self, texts: Sequence[str], emit: Emit) -> tuple[Any, Usage]:
        if not texts:
            return no_rows(), Usage()
        encoder = await self._loader.encoder(emit)
        began = time.time()
        # One short question is not worth the trip to another thread.
        is_short = len(texts) == 1 and len(texts[0]) <= 2000
        tokens = encoder.tokens(texts) if is_short else await asyncio.to_thread(encoder.tokens, texts)
        rows: dict[int, Any] = {}
        # A batch at a time, so that Ctrl-C never waits for more than one.
        for batch in batches([len(ids) for ids in tokens]):
            rows.update(zip(batch, await asyncio.to_thread(encoder.run, [tokens[at] for at in batch]), strict=True))
        usage = Usage(sum(map(len, tokens)), cost_usd=0)
        async with metered("embedding", self.id, usage) as report:
            report(usage)
        emit(Event("embedding", {"model": self.id, "tokens": usage.prompt_tokens, "began": began, "costUSD": 0}))
        return unit_rows([rows[at] for at in range(len(texts))]), Usage()
