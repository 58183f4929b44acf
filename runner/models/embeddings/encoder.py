"""A sentence encoder on onnxruntime. Everything here blocks, so it is called on another thread."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

# The length that the model was made for.
_MAX_TOKENS = 256
# Far more than those tokens can cover. It spares tokenising the rest of a huge text.
_MAX_CHARACTERS = 8000
# Larger batches take more memory and are no faster on a CPU.
_TOKENS_AT_ONCE = 1024


class Encoder:
    def __init__(self, weights: Path, tokenizer: Path, threads: int) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        import tokenizers

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        # Threads that spin between batches take the cores that a chat model needs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
        # Padding and cutting are done here, because the library's switches for them differ between its versions.
        described = json.loads(tokenizer.read_bytes()) | {"padding": None, "truncation": None}
        loaded = tokenizers.Tokenizer.from_str(json.dumps(described))
        self._tokenizer = loaded.compile() if hasattr(loaded, "compile") else loaded

    def tokens(self, texts: Sequence[str]) -> list[list[int]]:
        cleaned = (text[:_MAX_CHARACTERS].encode(errors="replace").decode() for text in texts)
        whole = (list(self._tokenizer.encode(text).ids) for text in cleaned)
        # The last token marks the end, and stays.
        return [ids[:-1][: _MAX_TOKENS - 1] + ids[-1:] for ids in whole]

    def run(self, tokens: Sequence[Sequence[int]]) -> Any:
        """For each text, the sum of its tokens' vectors."""
        import numpy as np

        ids = np.zeros((len(tokens), max(map(len, tokens))), dtype=np.int64)
        mask = np.zeros_like(ids)
        for row, own in enumerate(tokens):
            ids[row, : len(own)] = own
            mask[row, : len(own)] = 1
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        return (self._session.run(None, inputs)[0] * mask[:, :, None].astype(np.float32)).sum(axis=1)


def batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Positions, grouped by length so that little of a batch is padding."""
    batch: list[int] = []
    for at in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[at] > _TOKENS_AT_ONCE:
            yield batch
            batch = []
        batch.append(at)
    if batch:
        yield batch
