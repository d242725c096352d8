"""The rows under jax.jit."""

import math
from functools import cache

import jax
import jax.numpy as jnp
import numpy as np

from bench.peers.base import EMBEDDING_SCALE, Array, ArrayPeer, Formula, chain
from bench.plan import NORM_EPSILON, Operand


def rms_norm(x: Array, weight: Array) -> Array:
    wide = x.astype(jnp.float32)
    scale = jax.lax.rsqrt((wide * wide).mean(-1, keepdims=True) + NORM_EPSILON)
    return (wide * scale).astype(x.dtype) * weight


FORMULAS: dict[str, Formula] = {
    "add": lambda x, y: x + y,
    "chain": chain,
    "gate": lambda x, y: x * jax.nn.sigmoid(x) + y,
    "gelu": lambda x: jax.nn.gelu(x, approximate=True),
    "transpose_copy": lambda x: x.T,  # a result of jit is always dense
    "transpose_add": lambda x, y: x.T + y,
    "gather": lambda table, indices: (table[indices] * EMBEDDING_SCALE).astype(jnp.float16),
    "softmax": lambda x: jax.nn.softmax(x),
    "rms_norm": rms_norm,
    "logsumexp": lambda x: jax.nn.logsumexp(x.astype(jnp.float32), -1),
    "column_sum": lambda x: x.sum(0),
    "matmul": lambda a, b: a @ b,
    "gemv_t": lambda matrix, vector: vector @ matrix,
}


@cache
def repeater(shape: tuple[int, ...], dtype: str) -> Formula:
    def repeat(pattern: Array) -> Array:
        return pattern[jnp.arange(math.prod(shape)) % pattern.size].astype(dtype).reshape(shape)

    compiled: Formula = jax.jit(repeat)
    return compiled


take_flat = jax.jit(lambda array, positions: array.reshape(-1)[positions].astype(jnp.float32))


class Jax(ArrayPeer):
    asynchronous = True

    def about(self) -> str:
        return f"{jax.__version__} on {jax.devices()[0].device_kind}"

    def formula(self, name: str) -> Formula:
        compiled: Formula = jax.jit(FORMULAS[name])
        return compiled

    def operand(self, operand: Operand, dtype: str) -> Array:
        if "indices" in operand:
            return jnp.asarray(np.array(operand["indices"], np.int32))
        pattern = np.roll(np.array(self.plan.pattern, np.float32), -operand["offset"])
        return repeater(tuple(operand["shape"]), dtype)(pattern)

    def pick(self, array: Array, positions: list[int]) -> list[float]:
        return list(take_flat(array, np.array(positions, np.int32)).tolist())

    def wait(self, array: Array) -> object:
        return array.block_until_ready()

    def read(self, array: Array) -> object:
        return np.asarray(array)
