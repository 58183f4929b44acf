"""A sentence encoder or cross-encoder on onnxruntime. Everything here blocks, so it is called on another thread."""

import os
import platform
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from runner.formats.onnx_runtime import disable_telemetry
from runner.models.embeddings.prepared import load_prepared
from runner.models.embeddings.tokenizer import load_tokenizer

# Larger batches take more memory and are no faster on a CPU.
_TOKENS_AT_ONCE = 1024


class Encoder:
    def __init__(self, weights: Path, tokenizer: Path, threads: int, max_tokens: int) -> None:
        self._max_tokens = max_tokens
        disable_telemetry()
        self._session, self._tokenizer = _session(weights, threads), load_tokenizer(tokenizer)

    def tokens(self, texts: Sequence[str]) -> list[list[int]]:
        return [_cut(ids, self._max_tokens) for ids in self._tokenizer.encode(texts)]

    def score(self, query: list[int], passage: list[int]) -> float:
        """A cross-encoder's logit for the pair, from their `tokens`."""
        import numpy as np

        first = _cut(query, self._max_tokens // 4)
        # BERT marks the second text by its type. RoBERTa, whose texts open with token 0, doubles the separator.
        is_roberta = first[0] == 0
        ids = np.array([_cut(first + first[-1:] * is_roberta + passage[1:], self._max_tokens)], np.int64)
        types = np.zeros_like(ids)
        types[0, len(first) :] = not is_roberta
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": types}
        return float(self._session.run(None, inputs)[0].item())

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


def _session(weights: Path, threads: int) -> Any:
    import onnxruntime

    def new_options() -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        # Threads that spin between batches take the cores that a chat model needs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        return options

    def start(path: Path, options: Any) -> Any:
        return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])

    def load(copy: Path) -> Any:
        options = new_options()
        # The copy is optimised already. Its tensors are mapped, and repacking them would read them all.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.disable_prepacking", "1")
        return start(copy, options)

    def prepare(save_to: Path | None) -> Any:
        options = new_options()
        if not save_to:
            return start(weights, options)
        tensors = weights.with_name(f"{weights.name}.{os.urandom(8).hex()}.prepared")
        options.optimized_model_filepath = str(save_to)
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", tensors.name)
        session = start(weights, options)
        with tensors.open("r+b") as file:
            os.fsync(file.fileno())
        return session

    return load_prepared(weights, f"2 {onnxruntime.__version__} {platform.machine()}", load, prepare)


def _cut(ids: list[int], length: int) -> list[int]:
    """The last token marks the end, and stays."""
    return ids[:-1][: length - 1] + ids[-1:]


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
