"""Write OpenAI's Whisper weights in CTranslate2's form. That library's own converter needs PyTorch."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec

_TYPES = {"F32": "<f4", "F16": "<f2"}


def convert(source: Path, target: Path) -> None:
    """Converts the model in `source`, with 8-bit weights, into `target`. It blocks."""
    config, generation, tokenizer = (
        json.loads((source / f"{name}.json").read_bytes()) for name in ("config", "generation_config", "tokenizer")
    )
    weights = _Weights(source / "model.safetensors")
    spec = WhisperSpec(*(config[f"{s}_{n}"] for s in ("encoder", "decoder") for n in ("layers", "attention_heads")))
    weights.linear(spec.encoder.conv1, "encoder.conv1")
    weights.linear(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights["decoder.embed_tokens.weight"]
    for side, name in ((spec.encoder, "encoder"), (spec.decoder, "decoder")):
        side.position_encodings.encodings = weights[f"{name}.embed_positions.weight"]
        weights.norm(side.layer_norm, f"{name}.layer_norm")
        for number, layer in enumerate(side.layer):
            at = f"{name}.layers.{number}"
            weights.attention(layer.self_attention, f"{at}.self_attn", ["qkv"])
            if name == "decoder":
                weights.attention(layer.attention, f"{at}.encoder_attn", ["q", "kv"])
            weights.linear(layer.ffn.linear_0, f"{at}.fc1")
            weights.linear(layer.ffn.linear_1, f"{at}.fc2")
            weights.norm(layer.ffn.layer_norm, f"{at}.final_layer_norm")
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.__getitem__)
    spec.register_vocabulary(tokens + [f"<|{n * 0.02:.2f}|>" for n in range(config["vocab_size"] - len(tokens))])
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.config.lang_ids = sorted(generation["lang_to_id"].values())
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    shutil.copy(source / "tokenizer.json", target)


class _Weights:
    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            self._header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            self._start = file.tell()

    def __getitem__(self, name: str) -> Any:
        entry = self._header[f"model.{name}"]
        count, offset = int(np.prod(entry["shape"])), self._start + entry["data_offsets"][0]
        values = np.fromfile(self._path, _TYPES[entry["dtype"]], count, offset=offset)
        return values.reshape(entry["shape"]).astype(np.float32, copy=False)

    def linear(self, spec: Any, *names: str) -> None:
        weights = [self[f"{name}.weight"] for name in names]
        # Whisper's keys have no bias.
        biases = [
            np.zeros(len(weight), np.float32) if name.endswith("k_proj") else self[f"{name}.bias"]
            for name, weight in zip(names, weights, strict=True)
        ]
        spec.weight, spec.bias = np.concatenate(weights), np.concatenate(biases)

    def norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self[f"{name}.weight"], self[f"{name}.bias"]

    def attention(self, spec: Any, name: str, fused: list[str]) -> None:
        for linear, letters in zip(spec.linear, fused, strict=False):
            self.linear(linear, *(f"{name}.{letter}_proj" for letter in letters))
        self.linear(spec.linear[-1], f"{name}.out_proj")
        self.norm(spec.layer_norm, f"{name}_layer_norm")
