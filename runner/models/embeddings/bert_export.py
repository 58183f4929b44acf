"""Turns a BERT or XLM-RoBERTa checkpoint into an 8-bit ONNX model. Not every mirror of the hub has ONNX files."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from runner.models.embeddings.onnx_graph import DATA_TYPES, Graph

# Seven bits, since with eight a processor without VNNI overflows as it adds two products.
_MAX_WEIGHT = 63
_MAX_TABLE_ENTRY = 127
_ROWS_AT_ONCE = 8192


def export(config_file: Path, checkpoint: Path, target: Path) -> None:
    """The model gives a vector for each token or, if it has a classifier, a score for each text."""
    pieces = _Bert(json.loads(config_file.read_bytes()), _tensors_in(checkpoint)).build()
    with target.open("wb") as file:
        file.writelines(pieces)


def _tensors_in(checkpoint: Path) -> dict[str, Any]:
    data = np.memmap(checkpoint, np.uint8, "r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    return {
        re.sub(r"^(ro)?berta?\.", "", name): data[start:][slice(*one["data_offsets"])].view("<f4").reshape(one["shape"])
        for name, one in json.loads(data[8:start].tobytes()).items()
        if one.get("dtype") == "F32"
    }


class _Bert(Graph):
    def __init__(self, config: Mapping[str, Any], tensors: Mapping[str, Any]) -> None:
        super().__init__()
        self._config, self._tensors = config, tensors

    def build(self) -> list[bytes]:
        ids, mask, types = (self.input(name, "int64") for name in ("input_ids", "attention_mask", "token_type_ids"))
        states = self._embeddings(ids, mask, types)
        mask = self.node("Cast", mask, to=DATA_TYPES["int32"])
        for number in range(self._config["num_hidden_layers"]):
            states = self._layer(f"encoder.layer.{number}", states, mask)
        return self.serialized(self._classifier(states))

    def _embeddings(self, ids: str, mask: str, types: str) -> str:
        table, scales = _quantized(self._tensors["embeddings.word_embeddings.weight"], _MAX_TABLE_ENTRY)
        words = self.node("Cast", self.node("Gather", self.constant(table), ids), to=DATA_TYPES["float32"])
        words = self.node("Mul", words, self.node("Gather", self.constant(scales[:, None]), ids))
        # RoBERTa counts positions from after its padding token.
        first = 0 if self._config["model_type"] == "bert" else self._config["pad_token_id"] + 1
        counted = self.node("CumSum", mask, self.constant(np.array(1, np.int64)), exclusive=1)
        positions = self.constant(self._tensors["embeddings.position_embeddings.weight"][first:])
        segments = self.node("Gather", self._stored("embeddings.token_type_embeddings.weight"), types)
        others = self.node("Add", self.node("Gather", positions, counted), segments)
        return self._normalized_sum("embeddings", words, others)

    def _layer(self, name: str, states: str, mask: str) -> str:
        projected = [self._dense(f"{name}.attention.self.{part}", states) for part in ("query", "key", "value")]
        heads = self._config["num_attention_heads"]
        attended = self.node("com.microsoft.MultiHeadAttention", *projected, "", mask, num_heads=heads)
        attended = self._dense(f"{name}.attention.output.dense", attended)
        states = self._normalized_sum(f"{name}.attention.output", attended, states)
        inner = self.node("com.microsoft.Gelu", self._dense(f"{name}.intermediate.dense", states))
        return self._normalized_sum(f"{name}.output", self._dense(f"{name}.output.dense", inner), states)

    def _classifier(self, states: str) -> str:
        for pooler, head in (("pooler.dense", "classifier"), ("classifier.dense", "classifier.out_proj")):
            if f"{head}.weight" in self._tensors:
                first = self.node("Gather", states, self.constant(np.array(0, np.int64)), axis=1)
                return self._exact_dense(head, self.node("Tanh", self._exact_dense(pooler, first)))
        return states

    def _dense(self, name: str, values: str) -> str:
        weights, scales = _quantized(self._tensors[f"{name}.weight"], _MAX_WEIGHT)
        inputs = self.constant(weights.T), self.constant(scales), "", self._stored(f"{name}.bias")
        return self.node("com.microsoft.DynamicQuantizeMatMul", values, *inputs)

    def _exact_dense(self, name: str, values: str) -> str:
        return self.node("Gemm", values, self._stored(f"{name}.weight"), self._stored(f"{name}.bias"), transB=1)

    def _normalized_sum(self, name: str, first: str, second: str) -> str:
        inputs = self.node("Add", first, second), *(self._stored(f"{name}.LayerNorm.{p}") for p in ("weight", "bias"))
        return self.node("LayerNormalization", *inputs, epsilon=float(self._config["layer_norm_eps"]))

    def _stored(self, name: str) -> str:
        return self.constant(self._tensors[name])


def _quantized(matrix: Any, largest: int) -> tuple[Any, Any]:
    """Whole numbers up to `largest`, and for each row the factor that restores it."""
    whole, scales = np.empty(matrix.shape, np.int8), np.empty(len(matrix), np.float32)
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        scales[rows] = np.maximum(np.abs(matrix[rows]).max(axis=1), 1e-12) / largest
        whole[rows] = np.rint(matrix[rows] / scales[rows, None])
    return whole, scales
