"""Pieces of documents, and what turns text into vectors."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from runner.core.errors import AgentrunError
from runner.core.events import Emit
from runner.core.messages import Json
from runner.core.usage import Usage


class Passage(NamedTuple):
    # A path from the project's folder, or an address.
    source: str
    # Its heading, page or row. Empty for a text that has none.
    location: str
    text: str


class Hit(NamedTuple):
    passage: Passage
    # From 0 to 1. It orders the hits of one search.
    score: float

    def to_json(self) -> Json:
        source, location, text = self.passage
        return {
            "source": source,
            **({"location": location} if location else {}),
            "text": text,
            "score": round(self.score, 4),
        }


class EmbeddingsUnavailable(AgentrunError):
    """The embedding model cannot be had."""


class Embedder(Protocol):
    @property
    def id(self) -> str:
        """Vectors can be compared only with others from the same id."""

    async def embed(self, texts: Sequence[str], emit: Emit) -> tuple[Any, Usage]:
        """A float32 numpy array with a row of length 1 for each text. Raises NoEmbeddings."""
