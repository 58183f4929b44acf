"""Read the start of a .gguf file. The gguf package's reader takes seconds, because it decodes the whole vocabulary."""

import os
from pathlib import Path
from typing import BinaryIO

_STRING, _ARRAY = 8, 9
# The size of every other type of value, by its number in the format.
_SIZES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}
_MAX_KEY_LENGTH = 65_535


def trained_context(path: Path) -> int | None:
    """How many tokens the model was made to hold, or None if this is not a model's file."""
    with path.open("rb") as file:
        try:
            if file.read(4) != b"GGUF":
                return None
            file.seek(12, os.SEEK_CUR)  # The version and the number of tensors.
            for _ in range(_number(file, 8)):
                key, kind = file.read(min(_number(file, 8), _MAX_KEY_LENGTH)), _number(file, 4)
                if key.partition(b".")[2] == b"context_length":
                    return _number(file, _SIZES[kind])
                _skip(file, kind)
        except (EOFError, KeyError, OverflowError, ValueError, OSError, RecursionError):
            return None
    return None


def _number(file: BinaryIO, size: int) -> int:
    if len(data := file.read(size)) < size:
        raise EOFError
    return int.from_bytes(data, "little")


def _skip(file: BinaryIO, kind: int) -> None:
    if kind != _ARRAY:
        file.seek(_number(file, 8) if kind == _STRING else _SIZES[kind], os.SEEK_CUR)
        return
    kind, length = _number(file, 4), _number(file, 8)
    if kind in _SIZES:
        file.seek(length * _SIZES[kind], os.SEEK_CUR)
        return
    for _ in range(length):
        _skip(file, kind)
