"""The form that every embedder gives its vectors."""

from typing import Any


def unit_rows(rows: Any) -> Any:
    """The matrix with rows of length 1, so that a dot product is a cosine. Raises ValueError or TypeError."""
    import numpy as np

    matrix = np.asarray(rows, dtype=np.float32)
    if matrix.ndim != 2 or not matrix.shape[1] or not np.isfinite(matrix).all():
        raise ValueError("not a matrix of numbers")
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), np.float32(1e-12))


def no_rows() -> Any:
    import numpy as np

    return np.zeros((0, 0), dtype=np.float32)
