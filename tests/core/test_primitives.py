"""Each primitive op reaches the right C function with the right arguments, against NumPy."""

import math

import ferrule.core as mx
import numpy as np
import pytest
from checks import (
    DTYPES,
    FLOATS,
    INTEGERS,
    REALS,
    assert_close,
    assert_equal,
    layouts,
    sample,
    wide,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NUMPY_UNARY = """abs negative positive sign square floor ceil round sqrt exp expm1 log log2 log10
log1p sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh asin acos atan asinh
acosh atanh isnan logical_not"""
UNARY = {name: getattr(np, name) for name in NUMPY_UNARY.split()} | {
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "erf": np.vectorize(math.erf, otypes=[float]),
}
BINARY = """add subtract multiply divide floor_divide remainder power pow maximum minimum arctan2
atan2 logaddexp equal not_equal less less_equal greater greater_equal logical_and logical_or
logical_xor"""
BITWISE = """bitwise_and bitwise_or bitwise_xor left_shift right_shift bitwise_left_shift
bitwise_right_shift"""


def with_nan(shape, dtype, seed=0):
    a = sample(shape, dtype, seed)
    if dtype in FLOATS:
        a[0, 0] = math.nan
    return a


@pytest.mark.parametrize("name", UNARY)
def test_unary(name):
    for dtype in [*FLOATS, "int32"]:
        for a in (*layouts(with_nan((3, 5), dtype)), sample((0, 2), dtype)):
            want = UNARY[name](wide(a))
            assert_close(getattr(mx, name)(a), want)
            if hasattr(a, name):
                assert_close(getattr(a, name)(), want)


def test_erfinv_undoes_erf():
    a = mx.arange(-1.5, 1.5, 0.25)
    assert_close(mx.erfinv(mx.erf(a)), wide(a), slack=4)


@pytest.mark.parametrize("name", BINARY.split())
def test_binary(name):
    for dtype in FLOATS:
        b = sample(5, dtype, seed=1)
        for a in (*layouts(with_nan((3, 5), dtype)), sample((0, 1), dtype), b):
            assert_close(getattr(mx, name)(a, b), getattr(np, name)(wide(a), wide(b)))


@pytest.mark.parametrize("name", BITWISE.split())
def test_bitwise(name):
    for dtype in INTEGERS:
        a, b = sample((3, 5), dtype), mx.arange(5, dtype=getattr(mx, dtype))
        assert_equal(getattr(mx, name)(a, b), getattr(np, name)(wide(a), wide(b)), a.dtype)
        assert_equal(mx.bitwise_invert(a), ~wide(a))


def test_where_divmod_round_and_astype():
    a = sample((3, 4)) * 10
    x = wide(a)
    assert_equal(mx.where(a > 0, a, 0), np.where(x > 0, x, 0))
    for got, want in zip(mx.divmod(a, 3), np.divmod(x, 3), strict=True):
        assert_close(got, want)
    assert_close(a.round(1), x.round(1))
    assert_equal(a.astype(mx.int16), x.astype(np.int16), mx.int16)
    assert_equal(mx.astype(a, dtype=mx.bool_), x != 0, mx.bool_)


def logsumexp(x, **options):
    return np.log(np.exp(x).sum(**options))


@pytest.mark.parametrize("name", ["sum", "prod", "max", "min", "all", "any", "mean", "logsumexp"])
def test_reductions(name):
    reference = getattr(np, name, logsumexp)
    for dtype in ("float32", "bfloat16", "float64", "bool_"):
        for a in layouts(with_nan((2, 3, 4), dtype)):
            x = wide(a).astype(float)
            assert_close(getattr(a, name)(), reference(x))
            for axis in (None, 1, -1, (0, 2), ()):
                want = reference(x, axis=axis, keepdims=True)
                assert_close(getattr(mx, name)(a, axis, keepdims=True), want)


@pytest.mark.parametrize("name", ["argmax", "argmin"])
@pytest.mark.parametrize("dtype", REALS)
def test_positions_of_extremes(name, dtype):
    for a in (*layouts(with_nan((3, 4), dtype)), sample((), dtype)):
        for axis in (None, *range(-a.ndim, 0)):
            for keepdims in (False, True):
                want = getattr(np, name)(wide(a), axis, keepdims=keepdims)
                assert_equal(getattr(a, name)(axis, keepdims), want, mx.uint32)


def test_softmax():
    a = sample((3, 4))
    for axis in (None, 0, (0, 1)):
        want = np.exp(wide(a) - logsumexp(wide(a), axis=axis, keepdims=True))
        assert_close(mx.softmax(a, axis, precise=True), want)


@pytest.mark.parametrize("dtype", [*FLOATS, "int32", "complex64"])
def test_matrix_products(dtype):
    b, c = sample((4, 5), dtype, seed=1), sample(5, dtype, seed=2)
    for a in (*layouts(sample((2, 3, 4), dtype)), sample(4, dtype)):
        assert_close(mx.matmul(a, b), wide(a) @ wide(b), a.dtype)
        if dtype != "int32":
            assert_close(mx.addmm(c, a, b, 2, beta=-1), 2 * wide(a) @ wide(b) - wide(c), slack=2)


# Each runs on NumPy and on Ferrule, with an array of shape (2, 1, 6).
MOVES = [
    "xp.reshape(a, (4, -1))",
    "a.reshape(3, 4)",
    "a.reshape([12])",
    "a.reshape(-1)",
    "xp.transpose(a)",
    "xp.permute_dims(a, (2, 0, 1))",
    "a.transpose(1, 2, 0)",
    "a.transpose((1, 2, 0))",
    "a.transpose()",
    "a.swapaxes(0, -1)",
    "xp.expand_dims(a, -1)",
    "xp.expand_dims(a, (4, 0))",
    "a[:1].squeeze()",
    "a[:1].squeeze(1)",
    "a[:1].squeeze(())",
    "xp.squeeze(a[:1], axis=(0, -2))",
    "xp.broadcast_to(a, (2, 2, 3, 6))",
    "xp.concatenate([a, a[:1], a[:0]])",
    "xp.concat((a, a), axis=-1)",
    "xp.concatenate([a, a[0]], axis=None)",
    "xp.concatenate([a] * 100)",
    "xp.split(a, 3, axis=2)[1]",
    "xp.split(a, [1, 4], -1)[2]",
    "xp.split(a, range(100), 2)[3]",
    "xp.pad(a, 1)",
    "xp.pad(a, (2,), constant_values=1)",
    "xp.pad(a, (1, 2), 'edge')",
    "xp.pad(a, [(1, 2)], mode='symmetric')",
    "xp.pad(a, [(1, 0), (0, 0), (2, 3)], 'reflect')",
    "xp.take(a, xp.array([[11, -2]]))",
    "xp.take(a, 4, axis=2)",
    "xp.zeros_like(a)",
    "xp.ones_like(a)",
    "xp.full_like(a, 1)",
]


@pytest.mark.parametrize("move", MOVES)
def test_moves(move):
    for dtype in DTYPES:
        for a in layouts(sample((2, 1, 6), dtype)):
            want = eval(move, {"xp": np, "a": np.array(a)})
            assert_equal(eval(move, {"xp": mx, "a": a}), want, a.dtype)


def test_strided_windows():
    a = mx.arange(6)
    assert_equal(mx.as_strided(a, (2, 2), (-1, 3), 1), [[1, 4], [0, 3]])
    assert_equal(mx.as_strided(a, (2, 2), offset=2), [[2, 3], [4, 5]])
    assert_equal(mx.contiguous(mx.as_strided(a)[::-2]), [5, 3, 1])


def test_filled_arrays():
    assert_equal(mx.zeros(3), np.zeros(3), mx.float32)
    assert_equal(mx.ones((2, np.int8(1)), None), np.ones((2, 1)), mx.float32)
    assert_equal(mx.ones([], mx.int8), 1, mx.int8)
    assert_equal(mx.full((2, 2), mx.array([1, 2])), [[1, 2], [1, 2]], mx.int32)
    assert_equal(mx.full(1, 0.1, mx.float64), [0.1])
    assert mx.empty((2, 0)).shape == mx.empty_like(mx.ones((2, 0))).shape == (2, 0)


@pytest.mark.parametrize(
    ("bounds", "dtype"),
    [
        ((4,), mx.int32),
        ((np.int64(2), 9, 3), mx.int32),
        ((5, 0, -2), mx.int32),
        ((3, 1), mx.int32),
        ((2.0,), mx.float32),
        ((0, 1, 0.25), mx.float32),
        ((2**31, 2**31 + 2), mx.int64),
        ((2**60 + 1, 2**60 + 8, 3), mx.int64),
    ],
)
def test_arange(bounds, dtype):
    assert_equal(mx.arange(*bounds), np.arange(*bounds), dtype)
