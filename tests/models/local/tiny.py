"""A llama model with random weights, as the hub would hold it. It talks nonsense, one letter to a token."""

import json
import string

import numpy as np

TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
_SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
_WIDTH = 64


def _byte_tokens():
    shown = [*range(33, 127), *range(161, 173), *range(174, 256)]
    return [chr(code) for code in shown] + [chr(256 + number) for number in range(256 - len(shown))]


def _weights(tokens):
    random = np.random.default_rng(0)
    tensors = {"model.embed_tokens": random.normal(size=(len(tokens), _WIDTH)), "model.norm": np.ones(_WIDTH)}
    for name in ("input_layernorm", "post_attention_layernorm"):
        tensors[f"model.layers.0.{name}"] = np.ones(_WIDTH)
    parts = {"self_attn": {"q": 64, "k": 32, "v": 32, "o": 64}, "mlp": {"gate": 64, "up": 64, "down": 64}}
    for part, sizes in parts.items():
        for name, rows in sizes.items():
            tensors[f"model.layers.0.{part}.{name}_proj"] = random.normal(size=(rows, _WIDTH)) / 8
    # Only letters can win, so a reply is valid text and ends only at its cap.
    letters = np.array([token in set(string.ascii_letters) for token in tokens])
    tensors["lm_head"] = random.normal(size=(len(tokens), _WIDTH)) * letters[:, None]
    header, data = {}, b""
    for name, values in tensors.items():
        bits = (values.astype(np.float32).view(np.uint32) >> 16).astype("<u2").tobytes()
        offsets = [len(data), len(data) + len(bits)]
        header[f"{name}.weight"] = {"dtype": "BF16", "shape": values.shape, "data_offsets": offsets}
        data += bits
    encoded = json.dumps(header).encode()
    return len(encoded).to_bytes(8, "little") + encoded + data


def checkpoint(template=TEMPLATE, **changes):
    tokens = [*_SPECIAL, *_byte_tokens(), "ĠĠ"]
    config = {
        "model_type": "llama",
        "hidden_size": _WIDTH,
        "intermediate_size": _WIDTH,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "num_key_value_heads": 1,
        "max_position_embeddings": 2048,
        "rms_norm_eps": 1e-5,
        "vocab_size": len(tokens),
        "bos_token_id": 1,
        "eos_token_id": 2,
    }
    tokenizer = {
        "added_tokens": [{"id": number, "content": text, "special": True} for number, text in enumerate(_SPECIAL)],
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]},
        "model": {"type": "BPE", "vocab": {text: number for number, text in enumerate(tokens)}, "merges": ["Ġ Ġ"]},
    }
    described = {"config": config | changes, "tokenizer": tokenizer, "tokenizer_config": {"chat_template": template}}
    files = {f"{name}.json": json.dumps(content).encode() for name, content in described.items()}
    return files | {"model.safetensors": _weights(tokens)}
