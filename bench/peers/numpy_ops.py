"""The rows in NumPy."""

import math

import numpy as np

from bench.peers.base import EMBEDDING_SCALE, Array, ArrayPeer, Formula, chain
from bench.plan import NORM_EPSILON, Operand


def gelu(x: Array) -> Array:
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


def softmax(x: Array) -> Array:
    weights = np.exp(x - x.max(-1, keepdims=True))
    weights /= weights.sum(-1, keepdims=True)
    return weights


def logsumexp(x: Array) -> Array:
    top = x.max(-1)
    return top + np.log(np.exp(x - top[:, None]).sum(-1))


FORMULAS: dict[str, Formula] = {
    "add": np.add,
    "chain": chain,
    "gate": lambda x, y: x / (1 + np.exp(-x)) + y,
    "gelu": gelu,
    "transpose_copy": lambda x: np.ascontiguousarray(x.T),
    "transpose_add": lambda x, y: np.add(x.T, y, order="C"),
    "gather": lambda table, indices: (table[indices] * EMBEDDING_SCALE).astype(np.float16),
    "softmax": softmax,
    "rms_norm": lambda x, w: x / np.sqrt((x * x).mean(-1, keepdims=True) + NORM_EPSILON) * w,
    "logsumexp": logsumexp,
    "column_sum": lambda x: x.sum(0),
    "matmul": np.matmul,
    "gemv_t": lambda matrix, vector: vector @ matrix,
}


class NumPy(ArrayPeer):
    def about(self) -> str:
        return np.__version__

    def prepare(self, task: str) -> None:
        """Nothing is compiled."""

    def formula(self, name: str) -> Formula:
        return FORMULAS[name]

    def operand(self, operand: Operand, dtype: str) -> Array:
        if "indices" in operand:
            return np.array(operand["indices"], np.int32)
        pattern = np.array(self.plan.pattern, dtype)
        return np.resize(np.roll(pattern, -operand["offset"]), operand["shape"])

    def pick(self, array: Array, positions: list[int]) -> list[float]:
        return list(map(float, array.reshape(-1)[positions]))
