"""Group the questions that the documents had nothing on."""

import asyncio
import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from runner.core.events import ignore
from runner.core.passages import EmbeddingsUnavailable
from runner.store.review import MAX_UNANSWERED, Unanswered

_QUESTION_CHARACTERS = 300
# By a hash, so that the words of someone who has been forgotten do not stay in memory.
_vectors: dict[bytes, Any] = {}


async def grouped(found: Sequence[Unanswered], env: Mapping[str, str]) -> list[list[Unanswered]]:
    """Like questions together, in the order that they were given."""
    from runner.search.like_questions import groups_of

    questions = [one.question[:_QUESTION_CHARACTERS] for one in found]
    groups = await asyncio.to_thread(groups_of, questions, await _meanings(questions, env))
    return [[found[at] for at in group] for group in groups]


async def _meanings(questions: Sequence[str], env: Mapping[str, str]) -> Any:
    """A row for each question, from a model that searching has downloaded already. None without one."""
    import numpy as np

    from runner.models.embeddings.local import ENGLISH, MULTILINGUAL, LocalEmbedder
    from runner.search.language import is_english

    models = (ENGLISH, MULTILINGUAL) if await asyncio.to_thread(is_english, questions) else (MULTILINGUAL,)
    embedder = next((one for model in models if (one := LocalEmbedder(env, model)).is_downloaded), None)
    if not embedder:
        return None
    keys = [hashlib.sha256(f"{embedder.id} {one}".encode()).digest() for one in questions]
    known = {key: _vectors[key] for key in keys if key in _vectors}
    new = {key: one for key, one in zip(keys, questions, strict=True) if key not in known}
    try:
        known |= zip(new, (await embedder.embed(list(new.values()), ignore))[0], strict=True)
    except EmbeddingsUnavailable:
        return None
    if len(_vectors) > 4 * MAX_UNANSWERED:
        _vectors.clear()
    _vectors.update(known)
    return np.array([known[key] for key in keys])
