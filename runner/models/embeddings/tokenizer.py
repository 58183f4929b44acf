"""A search model's tokenizer."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from runner.models.embeddings.prepared import load_prepared

# Far more than a model's tokens can cover. It spares tokenising the rest of a huge text.
_MAX_CHARACTERS = 8000
# Past these, picking out a part of the vocabulary costs more than loading all of it once.
_MAX_PARTIAL_CALLS, _MAX_PARTIAL_CHARACTERS = 2, 2000


class Tokenizer:
    """Loading a whole vocabulary is a twentieth of a one-shot's time. WordPiece looks up only parts of the text's own
    words, so for the first short texts it is given just those, which makes the same tokens.
    """

    def __init__(self, prepared: str) -> None:
        """`prepared` is a WordPiece vocabulary, if any, a piece a line, and then the rest as the library's JSON.

        That comes last so that a copy which was cut short does not load.
        """
        *self._pieces, self._described = prepared.split("\n")
        self._calls = 0
        # This finds a damaged file now, and not in the middle of a search.
        if self._pieces:
            self._with_vocabulary(self._pieces[: self._special_count])
        else:
            self.encode([""])

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        texts = [text[:_MAX_CHARACTERS].encode(errors="replace").decode() for text in texts]
        self._calls += 1
        if (numbers := self._pieces_in(texts)) is None:
            return [list(self._whole.encode(text).ids) for text in texts]
        partial = self._with_vocabulary([self._pieces[at] for at in numbers])
        return [[numbers[at] for at in partial.encode(text).ids] for text in texts]

    def _pieces_in(self, texts: Sequence[str]) -> list[int] | None:
        """The numbers of the pieces that these texts can need, or None if the whole vocabulary is to be used."""
        if not self._pieces or self._calls > _MAX_PARTIAL_CALLS or sum(map(len, texts)) > _MAX_PARTIAL_CHARACTERS:
            return None
        joined = " ".join(texts).replace("\n", " ")
        # The normaliser may rewrite any other text.
        if not (joined.isascii() and joined.isprintable()):
            return None
        words = " ".join({*joined.split(), *joined.lower().split()})
        special = self._special_count
        return [at for at, piece in enumerate(self._pieces) if at < special or piece.removeprefix("##") in words]

    @cached_property
    def _special_count(self) -> int:
        """How many pieces must keep their places, since the description refers to them by number."""
        return 1 + max(int(token["id"]) for token in json.loads(self._described)["added_tokens"])

    @cached_property
    def _whole(self) -> Any:
        return self._with_vocabulary(self._pieces) if self._pieces else _from_json(self._described)

    def _with_vocabulary(self, pieces: Sequence[str]) -> Any:
        described = json.loads(self._described)
        described["model"]["vocab"] = {piece: at for at, piece in enumerate(pieces)}
        return _from_json(json.dumps(described))


def load_tokenizer(path: Path) -> Tokenizer:
    def prepare(save_to: Path | None) -> Tokenizer:
        # The encoder pads and cuts, because the library's switches for that differ between its versions.
        described = json.loads(path.read_bytes()) | {"padding": None, "truncation": None}
        model, pieces = described["model"], []
        if model.get("type") == "WordPiece" and described["added_tokens"]:
            numbers = model.pop("vocab")
            pieces = sorted(numbers, key=numbers.get)
        prepared = "\n".join([*pieces, json.dumps(described)])
        if save_to:
            save_to.write_bytes(prepared.encode())
        return Tokenizer(prepared)

    return load_prepared(path, "3", lambda copy: Tokenizer(copy.read_bytes().decode()), prepare)


def _from_json(described: str) -> Any:
    import tokenizers

    loaded = tokenizers.Tokenizer.from_str(described)
    return loaded.compile() if hasattr(loaded, "compile") else loaded
