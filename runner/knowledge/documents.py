"""The indexed documents of a `rag` setting, and which agents and seats may search them."""

import hashlib
import time
from collections.abc import Callable
from functools import partial

from runner.core.events import Emit
from runner.core.model import PricedModel
from runner.core.passages import Hit
from runner.core.serialization import encode
from runner.core.usage import Usage
from runner.definitions.loader import Definition
from runner.engine.layers import Layer
from runner.knowledge.corrections import Corrections
from runner.knowledge.indexer import DocumentStatus, Indexer
from runner.knowledge.retrieval import RetrievalLayer, Search
from runner.knowledge.settings import sources_of
from runner.knowledge.transcription import Transcriber, forget_old_transcripts
from runner.plugin.builder import Builder
from runner.plugin.node import Chain, Node
from runner.search.index import Index
from runner.search.message_kinds import is_small_talk
from runner.store.database import Database
from runner.store.sqlite import SqliteDatabase

# Looking at more files than this for edits takes longer than a search, so questions in quick succession share a look.
_MANY_DOCUMENTS, _SECONDS_BETWEEN_REFRESHES = 250, 1.0
_SECONDS_BETWEEN_TIDIES = 24 * 3600


class Documents:
    """The documents that one `rag` setting names, with their index."""

    def __init__(self, node: Node, store: Database, model: Callable[[], PricedModel], *, embeds: bool = True) -> None:
        """`model` gives the one that reads pictures. Without `embeds`, a later search makes the vectors."""
        definition = node.definition
        self._settings, self._project_store = definition.options["rag"], store
        sources = sources_of(definition)
        if self._settings["vectorStore"]["provider"] == "in-memory":
            store = SqliteDatabase(None)
        # Agents with the same documents share an index. Paths count from the project's folder, so that it can move.
        places = [(one.location.replace(str(definition.root), ""), one.loader, *(one.site or ())) for one in sources]
        embedder, transcriber = node.embedder(), None
        identity: list[object] = [places, embedder and embedder.id]
        if self._settings.get("readImages"):
            transcriber = partial(Transcriber, reader := model(), self._project_store)
            # What one model declined, or had no room for, is tried again when that changes.
            identity += [reader.id, definition.options.get("maxTokens")]
        self._store, self._name = store, hashlib.sha256(encode(identity).encode()).hexdigest()[:16]
        self._index = Index(store, self._name, embedder if embeds else None)
        self._indexer = Indexer(sources, definition.root, self._index, definition.env, transcriber)
        self._corrections = Corrections()
        self._fresh_until = self._tidy_at = 0.0
        self.files, self.read_now = self._indexer.files, self._indexer.read_now

    async def survey(self, emit: Emit) -> tuple[list[DocumentStatus], dict[str, tuple[int, int]], list[str]]:
        """Brings the index up to date. Gives each document, its passages and characters, and the faults of sites."""
        await self._indexer.refresh(emit, wait=True)
        statuses, faults = await self._indexer.statuses()
        return statuses, await self._sizes(), faults

    async def _sizes(self) -> dict[str, tuple[int, int]]:
        sql = "SELECT source, count(*), sum(length(text)) FROM passages WHERE index_name = ? GROUP BY source"
        return {source: (int(rows), int(size)) for source, rows, size in await self._store.query(sql, (self._name,))}

    async def _refresh_if_due(self, emit: Emit) -> Usage:
        if self._index.document_count > _MANY_DOCUMENTS and time.monotonic() < self._fresh_until:
            return Usage()
        uses_store = self._store is self._project_store or self._settings.get("readImages")
        if uses_store and time.monotonic() >= self._tidy_at:
            self._tidy_at = time.monotonic() + _SECONDS_BETWEEN_TIDIES
            await forget_old_transcripts(self._project_store)
        usage = await self._indexer.refresh(emit)
        self._fresh_until = time.monotonic() + _SECONDS_BETWEEN_REFRESHES
        return usage

    def search_for(self, seat: str | None = None) -> Search | None:
        """The search that a seat, or the agent itself, may make. None for a seat that `agentAccess` leaves out."""
        access = self._settings.get("agentAccess")
        if seat is not None and access is not None and seat not in access:
            return None
        own = access[seat] if access and seat else {}
        top = own.get("topK", self._settings["topK"])

        async def search(question: str, context: str, emit: Emit) -> tuple[list[Hit], Usage]:
            indexing = await self._refresh_if_due(emit)
            sources = self._indexer.sources_in(own["collections"]) if "collections" in own else None
            hits, usage = await self._index.search(
                question, top, emit, min_score=self._settings.get("minScore"), sources=sources, context=context
            )
            files = [one for one in self._indexer.corrections() if sources is None or one in sources]
            if files and not is_small_talk(question):
                corrected = [passage for file in files for passage in await self._index.passages_of(file)]
                hits, more = await self._corrections.put_first(question, corrected, hits, self._index.embedder, emit)
                hits, usage = hits[:top], usage + more
            return hits, indexing + usage

        return search


def _documents_by_agent(builder: Builder) -> dict[Definition, Documents]:
    return {}


def retrieval_layer(builder: Builder, chain: Chain) -> Layer | None:
    """Searches the agent's own documents or, for a seat without any, those of the nearest agency above it."""
    node, seat = chain[-1], None
    for above in reversed(chain[:-1]):
        if "rag" in node.definition.options or not node.definition.seat:
            break
        node, seat = above, node.definition.seat[-1]
    if not (settings := node.definition.options.get("rag")):
        return None
    documents = builder.shared(_documents_by_agent)
    if node.definition not in documents:
        documents[node.definition] = Documents(node, builder.project_store, partial(builder.model_for, node, None))
    # Where seats are given different collections, a combiner works from what they found.
    if node is chain[-1] and node.seats and "agentAccess" in settings:
        return None
    search = documents[node.definition].search_for(seat)
    return RetrievalLayer(search, chain[-1].window, shows_sources=settings.get("showSources", True)) if search else None
