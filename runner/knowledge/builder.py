"""Builds the layers for documents, the check of citations and the discovery of tools."""

import asyncio
import hashlib
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from runner.core.events import Emit
from runner.core.messages import ToolSpec
from runner.core.passages import Hit, Passage
from runner.core.serialization import encode
from runner.core.usage import Usage
from runner.definitions.loader import Definition
from runner.definitions.setting import Setting
from runner.engine.layers import Layer
from runner.engine.run import Run
from runner.knowledge.checks import embedder_of, guard_entry, sources_of
from runner.knowledge.indexer import Indexer
from runner.knowledge.retrieval import RetrievalLayer, Search
from runner.plugin.builder import Builder
from runner.plugin.node import Chain, Node
from runner.search.index import Index
from runner.store.database import Database
from runner.store.sqlite import SqliteDatabase

if TYPE_CHECKING:
    from runner.knowledge.citations import Judge

_VERDICTS = ["supported", "contradicted", "unverifiable"]


class Documents:
    """What one `rag` setting names."""

    def __init__(self, node: Node, store: Database) -> None:
        definition = node.definition
        self._settings = definition.options["rag"]
        sources = sources_of(definition)
        if self._settings["vectorStore"]["provider"] == "in-memory":
            store = SqliteDatabase(None)
        # Agents with the same documents share an index. Paths count from the project's folder, so that it can move.
        places = [(source.location.replace(str(definition.root), ""), source.loader) for source in sources]
        embedder = embedder_of(node)
        name = hashlib.sha256(encode([places, embedder and embedder.id]).encode()).hexdigest()[:16]
        self._index = Index(store, name, embedder)
        self._indexer = Indexer(sources, definition.root, self._index)

    def search_for(self, seat: str | None = None) -> Search | None:
        """None for a seat that `agentAccess` leaves out."""
        access = self._settings.get("agentAccess")
        if seat is not None and access is not None and seat not in access:
            return None
        own = access[seat] if access and seat else {}
        top = own.get("topK", self._settings["topK"])

        async def search(question: str, context: str, emit: Emit) -> tuple[list[Hit], Usage]:
            indexing = await self._indexer.refresh(emit)
            sources = self._indexer.sources_in(own["collections"]) if "collections" in own else None
            hits, usage = await self._index.search(
                question, top, emit, min_score=self._settings.get("minScore"), sources=sources, context=context
            )
            return hits, indexing + usage

        return search


def _documents_by_agent(builder: Builder) -> dict[Definition, Documents]:
    return {}


def retrieval_for(builder: Builder, chain: Chain) -> Iterator[Layer]:
    """From the agent's own documents or, for a seat without any, those of the nearest agency above it."""
    for depth in reversed(range(len(chain))):
        node = chain[depth]
        if "rag" in node.definition.options:
            # Seats share their agency's.
            documents = builder.shared(_documents_by_agent)
            if node.definition not in documents:
                documents[node.definition] = Documents(node, builder.project_store)
            is_own = depth == len(chain) - 1
            # Where seats are given different collections, a combiner works from what they found.
            if is_own and node.seats and "agentAccess" in node.definition.options["rag"]:
                return
            seat = None if is_own else chain[depth + 1].definition.seat[-1]
            if search := documents[node.definition].search_for(seat):
                yield RetrievalLayer(search, chain[-1].window)
            return
        if not node.definition.seat:
            return


def citations_for(builder: Builder, node: Node) -> Layer:
    from runner.knowledge.citations import Checker, CitationLayer, Guard

    definition = node.definition
    settings = definition.options.get("verifyCitations")
    settings = settings if isinstance(settings, dict) else {}
    written = definition.written.nearest("verifyCitations")
    checker = Checker(
        embedder=_FunctionEmbedder(_function(written.entries["embedFn"], definition))
        if "embedFn" in settings
        else embedder_of(node),
        support=settings.get("supportThreshold", 0.6),
        unverifiable=settings.get("unverifiableThreshold", 0.3),
        retrieve=_retriever(_function(written.entries["retrieve"], definition)) if "retrieve" in settings else None,
        judge=_judge(builder, node, written) if settings.get("judge") else None,
        needs_embedder="embedFn" in settings,
    )
    entry = guard_entry(definition)
    return CitationLayer(checker, Guard(entry.action == "block", entry.get("message")) if entry else None)


def discovery_for(node: Node, specs: Sequence[ToolSpec]) -> Iterator[Layer]:
    from runner.knowledge.discovery import FEW_TOOLS, DiscoveryLayer

    settings = node.definition.options["discovery"]
    if isinstance(settings, dict) and settings["enabled"] and len(specs) > FEW_TOOLS:
        yield DiscoveryLayer(specs, embedder_of(node), settings["profile"])


def _function(setting: Setting, definition: Definition) -> Callable[[Any], Any]:
    """As an async function that raises only CheckFailed."""
    from runner.knowledge.citations import CheckFailed
    from runner.tools.functions import describe_error, in_thread
    from runner.tools.python import load_function
    from runner.tools.stdout import prints_to_standard_error

    function = load_function(setting, definition)

    async def call(argument: Any) -> Any:
        try:
            with prints_to_standard_error():
                async with asyncio.timeout(60):
                    result = await in_thread(lambda: function(argument))
                    return await result if inspect.isawaitable(result) else result
        except Exception as error:
            raise CheckFailed(f"{setting.value} failed: {str(error) or describe_error(error)}") from None

    return call


def _retriever(function: Callable[[Any], Any]) -> Search:
    from runner.knowledge.citations import CheckFailed

    async def search(question: str, context: str, emit: Emit) -> tuple[list[Hit], Usage]:
        found = await function(question)
        try:
            sources = [{"content": one} if isinstance(one, str) else one for one in found or ()]
            passages = [
                Passage(str(one.get("url") or one.get("title") or "retrieve"), "", "" + one["content"])
                for one in sources
            ]
        except (TypeError, KeyError, AttributeError):
            raise CheckFailed("'retrieve' must return a list of texts, or of maps with 'content'.") from None
        return [Hit(passage, 1) for passage in passages], Usage()

    return search


class _FunctionEmbedder:
    id = "embedFn"

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    async def embed(self, texts: Sequence[str], emit: Emit) -> tuple[Any, Usage]:
        import numpy

        from runner.knowledge.citations import CheckFailed

        rows = await self._function(list(texts))
        try:
            vectors = numpy.asarray_chkfinite(rows, dtype=numpy.float32).reshape(len(texts), len(rows[0]))
        except (TypeError, ValueError, IndexError, KeyError):
            raise CheckFailed("'embedFn' must return one list of numbers for each text.") from None
        return vectors / numpy.maximum(numpy.linalg.norm(vectors, axis=1, keepdims=True), 1e-12), Usage()


def _judge(builder: Builder, node: Node, settings: Setting) -> "Judge":
    from runner.knowledge.citations import CheckFailed
    from runner.safety.judge import NoVerdict, judge

    model = builder.model_for(node, settings)
    task = "For each claim, in order, say whether the sources support it, contradict it, or leave it unverifiable."
    fields = {"verdicts": {"type": "array", "items": {"type": "string", "enum": _VERDICTS}}}

    async def decide(run: Run, claims: list[str], sources: list[str]) -> list[str]:
        try:
            verdicts: list[str] = (await judge(run, model, task, {"sources": sources, "claims": claims}, fields))[
                "verdicts"
            ]
        except NoVerdict as error:
            raise CheckFailed(str(error)) from None
        if len(verdicts) != len(claims):
            raise CheckFailed("The judge did not give one verdict for each claim.")
        return verdicts

    return decide
