"""Writes an ONNX model. The `onnx` package would add far more to an install than these few messages of onnx.proto."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any

DATA_TYPES = {"float32": 1, "int8": 3, "int32": 6, "int64": 7}
_IR_VERSION = 8
_OPERATOR_SETS = {"": 17, "com.microsoft": 1}
_FLOAT_ATTRIBUTE, _INT_ATTRIBUTE = 1, 2


class Graph:
    """Values are known by name. Each method that makes one returns its name."""

    def __init__(self) -> None:
        self._fields: list[bytes] = []

    def input(self, name: str, dtype: str) -> str:
        self._fields.append(_field(11, _value_info(name, dtype)))
        return name

    def constant(self, array: Any) -> str:
        name = f"constant{len(self._fields)}"
        dimensions = b"".join(_field(1, size) for size in array.shape)
        described = dimensions + _field(2, DATA_TYPES[array.dtype.name]) + _field(8, name)
        self._fields.append(_field(5, described + _field(9, array.tobytes())))
        return name

    def node(self, operator: str, *inputs: str, **attributes: float) -> str:
        """An operator outside the standard set comes with its domain, as in com.microsoft.Gelu."""
        name, (domain, _, operator) = f"value{len(self._fields)}", operator.rpartition(".")
        parts = [*(_field(1, one) for one in inputs), _field(2, name), _field(4, operator), _field(7, domain)]
        self._fields.append(_field(1, b"".join([*parts, *_attributes(attributes)])))
        return name

    def serialized(self, output: str) -> list[bytes]:
        """The pieces of the model's file."""
        graph = [*self._fields, _field(2, "graph"), _field(12, _value_info(output, "float32"))]
        sets = (_field(8, _field(1, domain) + _field(2, version)) for domain, version in _OPERATOR_SETS.items())
        return [_field(1, _IR_VERSION), *sets, _opening(7, sum(map(len, graph))), *graph]


def _attributes(values: Mapping[str, float]) -> Sequence[bytes]:
    def typed(value: float) -> bytes:
        if isinstance(value, int):
            return _field(3, value) + _field(20, _INT_ATTRIBUTE)
        return _varint(2 << 3 | 5) + struct.pack("<f", value) + _field(20, _FLOAT_ATTRIBUTE)

    return [_field(5, _field(1, name) + typed(value)) for name, value in values.items()]


def _value_info(name: str, dtype: str) -> bytes:
    return _field(1, name) + _field(2, _field(1, _field(1, DATA_TYPES[dtype])))


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    data = value.encode() if isinstance(value, str) else value
    return _opening(number, len(data)) + data


def _opening(number: int, length: int) -> bytes:
    return _varint(number << 3 | 2) + _varint(length)


def _varint(value: int) -> bytes:
    data = bytearray()
    while value > 0x7F:
        data.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*data, value])
