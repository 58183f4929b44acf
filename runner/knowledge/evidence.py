"""Ranks the sentences of the sources by how closely they say what a claim says."""

import asyncio
import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from runner.core.events import Emit
from runner.core.passages import Embedder, Passage
from runner.core.usage import Usage
from runner.knowledge.claims import is_unspaced, sentences
from runner.knowledge.clauses import content

# Two sentences always share more words with a claim than one, and can lend it the wrong one's number.
_PAIR_COST = 0.1
# A single word from next door would turn "closed on holidays" into support for "open on holidays".
_MIN_WORDS_FROM_EACH = 2
# Evidence this close to the best is as good.
_TIE = 0.02
_ROW = re.compile(r"(?:.* > )?row \d+")
# Not a sentence, such as the question in a sheet of questions and answers.
_NAME = re.compile(r".{0,80}[^.!?。！？]")
_UNTICKED = re.compile(r"(.+): (?:no|n|false)", re.IGNORECASE)
_STRUCK_OUT = re.compile(r"(?<!~)~~[^~\n]+~~")
_PRICE = re.compile(r"[^:]*\bprice\b", re.IGNORECASE)


class Evidence(NamedTuple):
    source_index: int
    text: str
    words: frozenset[str]
    # Which of all the sentences it is made of.
    rows: tuple[int, ...]
    # In a pair, the words that only the first sentence has, and those that only the second has.
    halves: tuple[frozenset[str], ...] = ()


class Match(NamedTuple):
    evidence: Evidence
    confidence: float


async def best_matches(
    claims: Sequence[str], sources: Sequence[Passage], embedder: Embedder | None, emit: Emit
) -> tuple[list[list[Match]], Usage]:
    """For each claim, the best evidence and any that ties with it."""
    texts, pieces = await asyncio.to_thread(_pieces, sources)
    if not claims or not pieces:
        return [[] for _ in claims], Usage()
    vectors, usage = await embedder.embed([*texts, *claims], emit) if embedder else (None, Usage())
    return await asyncio.to_thread(_ranked, claims, texts, pieces, vectors), usage


def _ranked(claims: Sequence[str], texts: list[str], pieces: list[Evidence], vectors: Any) -> list[list[Match]]:
    """`vectors` are those of the texts and then of the claims, if there are any."""
    cosines: list[list[float]] | None = None
    if vectors is not None:
        import numpy

        # The sum of two vectors stands for the pair, which spares embedding every sentence three times.
        joined = numpy.stack([vectors[list(piece.rows)].sum(axis=0) for piece in pieces])
        joined /= numpy.maximum(numpy.linalg.norm(joined, axis=1, keepdims=True), 1e-9)
        cosines = (vectors[len(texts) :] @ joined.T).tolist()
    counts = Counter(word for piece in pieces if len(piece.rows) == 1 for word in piece.words)
    matches = []
    for row, claim in enumerate(claims):
        weights = {word: math.log(2 + len(texts) / max(counts[word], 1)) for word in content(claim)}
        total = sum(weights.values()) or 1
        ranked = []
        for column, piece in enumerate(pieces):
            if piece.halves and min(len(half & weights.keys()) for half in piece.halves) < _MIN_WORDS_FROM_EACH:
                continue
            shared = sum(weight for word, weight in weights.items() if word in piece.words) / total
            if not weights and claim.rstrip(".。") in piece.text:
                shared = 1
            blend = _blend(shared, cosines[row][column], claim, piece.text) if cosines else shared
            rank = (blend + shared) / 2 - _PAIR_COST * (len(piece.rows) - 1)
            ranked.append((rank, Match(piece, min(1.0, max(shared, blend)))))
        ranked.sort(key=lambda entry: -entry[0])
        matches.append([match for rank, match in ranked if rank >= ranked[0][0] - _TIE])
    return matches


def _blend(shared: float, cosine: float, claim: str, evidence: str) -> float:
    # To a model that learnt only English, any two sentences of Chinese look alike.
    trust = 0.3 if is_unspaced(claim) and is_unspaced(evidence) else 0.7
    return trust * cosine + (1 - trust) * shared


def _pieces(sources: Sequence[Passage]) -> tuple[list[str], list[Evidence]]:
    texts: list[str] = []
    pieces: list[Evidence] = []
    for index, passage in enumerate(sources):
        # A sentence often leaves its subject to the heading.
        heading = frozenset(content(passage.location))
        is_row = _ROW.fullmatch(passage.location)
        standing = _STRUCK_OUT.sub("", passage.text)
        singles = [
            Evidence(index, text, heading.union(content(text)), (row,))
            for row, text in enumerate(_cells(standing) if is_row else sentences(standing), len(texts))
        ]
        texts += [single.text for single in singles]
        pieces += singles
        pieces += [_pair(first, second) for first, second in pairwise(singles)]
    return texts, pieces


def _cells(row: str) -> list[str]:
    """Each cell after the one that says what the row is about. The whole row would lend a claim any of its numbers."""
    cells = [_as_said(sentence) for cell in row.splitlines() for sentence in sentences(cell)]
    if not cells or not _NAME.fullmatch(cells[0]):
        return cells
    # A code or a number is usually followed by the name that people use.
    has_digit = [any(map(str.isdigit, cell)) for cell in cells[:2]]
    named = 2 if has_digit == [True, False] and _NAME.fullmatch(cells[1]) else 1
    return [", ".join([*cells[:named], cell]) for cell in cells[named:]] or [", ".join(cells)]


def _as_said(cell: str) -> str:
    if unticked := _UNTICKED.fullmatch(cell):
        return f"not {unticked[1]}"
    # A sheet has a price where an answer says what a thing costs.
    return cell.replace(":", " (cost):", 1) if _PRICE.match(cell) else cell


def _pair(first: Evidence, second: Evidence) -> Evidence:
    halves = (first.words - second.words, second.words - first.words)
    text = f"{first.text} {second.text}"
    return Evidence(first.source_index, text, first.words | second.words, first.rows + second.rows, halves)
