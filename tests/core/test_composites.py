"""Ops that are composed of others, against NumPy in float64, on views of every kind."""

import itertools
import math

import ferrule.core as mx
import numpy as np
import pytest
from checks import wide

DTYPES = ["bool_", "uint8", "int16", "int64", "float16", "float32", "float64", "complex64"]
SHAPES = [(), (0,), (1,), (5,), (3, 4), (4, 1), (2, 0, 3), (2, 3, 5)]


def quarters(shape, dtype="float32", seed=0):
    """Multiples of a quarter, exact in every float, in NumPy and as a strided view of ours."""
    rng = np.random.default_rng([seed, *shape])
    room = tuple(2 * n for n in reversed(shape))
    values = rng.integers(-12, 13, room) / 4
    if dtype == "complex64":
        values = values + 1j * rng.integers(-12, 13, room) / 4
    values = np.asarray(np.abs(values) if dtype == "uint8" else values).astype(getattr(np, dtype))
    every_other = (slice(None, None, -2),) * len(shape)
    return np.asarray(values[every_other]).T, mx.array(values, getattr(mx, dtype))[every_other].T


def check(ours, theirs, tolerance=0.0):
    assert ours.shape == np.shape(theirs)
    np.testing.assert_allclose(np.array(ours), theirs, rtol=tolerance, atol=tolerance)


def rearrangements(rank):
    yield "flip", ()
    yield "tile", ((2, 1, 3),)
    yield "tile", (0,)
    yield "repeat", (3,)
    yield "roll", (-7,)
    for axis in range(-rank, rank):
        yield "flip", (axis,)
        yield "repeat", (2, axis)
        yield "roll", ((4, -1), (axis, 0))
        yield "moveaxis", (axis, rank // 2)
    for k in (-9, -1, 0, 2):
        if rank in (1, 2):
            yield "diag", (k,)
        if rank >= 2:
            yield from [("tril", (k,)), ("triu", (k,)), ("diagonal", (k, -1, 0))]
    if rank >= 2:
        yield "matrix_transpose", ()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", ["bool_", "int16", "float32", "complex64"])
def test_rearranging(shape, dtype):
    a, x = quarters(shape, dtype)
    for name, arguments in rearrangements(len(shape)):
        ours = getattr(mx, name)(x, *arguments)
        assert ours.dtype == x.dtype
        check(ours, getattr(np, name)(a, *arguments))
    for axis in range(-len(shape) - 1, len(shape) + 1):
        check(mx.stack([x, mx.flip(x), x], axis), np.stack([a, np.flip(a), a], axis))


def test_flatten_and_unflatten():
    a, x = quarters((2, 3, 4, 5))
    check(mx.flatten(x, 1, -2), a.reshape(2, 12, 5))
    check(x.flatten(-9, 9), a.ravel())
    check(mx.unflatten(x, -2, (-1, 2)), a.reshape(2, 3, 2, 2, 5))
    with pytest.raises(ValueError, match=r"\[4\] cannot become \[3,-1\]"):
        mx.unflatten(x, 2, (3, -1))


@pytest.mark.parametrize("mode", ["edge", "reflect", "symmetric"])
def test_padding_with_the_arrays_own_elements(mode):
    for shape in [(1, 2), (3, 5)]:
        a, x = quarters(shape)
        check(mx.pad(x, [(7, 0), (2, 11)], mode), np.pad(a, [(7, 0), (2, 11)], mode))
    with pytest.raises(ValueError, match="no elements"):
        mx.pad(mx.zeros((0,)), 1, mode)


def test_take_along_axis():
    a, x = quarters((3, 1, 5))
    rng = np.random.default_rng(0)
    for axis, shape in [(2, (3, 4, 2)), (0, (7, 2, 1)), (-1, (1, 1, 0))]:
        indices = rng.integers(-a.shape[axis], a.shape[axis], shape)
        check(mx.take_along_axis(x, mx.array(indices), axis), np.take_along_axis(a, indices, axis))
    with pytest.raises(IndexError, match="index 5"):
        mx.eval(mx.take_along_axis(x, mx.full((3, 1, 1), 5), 2))


def test_patterns():
    for n, m, k in itertools.product((0, 1, 4), (None, 6), (-2, 0, 1, 99)):
        check(mx.eye(n, m, k, mx.int8), np.eye(n, m, k))
        check(mx.tri(n, m, k), np.tri(n, m, k))
    check(mx.identity(3), np.identity(3))
    for name, length in itertools.product(
        ("bartlett", "blackman", "hamming", "hanning"), (0, 1, 2, 9)
    ):
        check(getattr(mx, name)(length), getattr(np, name)(length), 1e-6)
    for count, endpoint in itertools.product((0, 1, 2, 50), (True, False)):
        check(mx.linspace(-1.5, 7, count, endpoint), np.linspace(-1.5, 7, count, endpoint), 1e-6)
    assert mx.linspace(0.1, 0.7, 1000)[-1].item() == np.float32(0.7)
    check(mx.linspace(0, 3 * 10**8, 4, dtype=mx.int32), [0, 10**8, 2 * 10**8, 3 * 10**8])


SPECIAL = [0.0, -0.0, 0.5, -1.5, 2.5, -7.75, 6e4, math.inf, -math.inf, math.nan]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_special_values(dtype):
    a = np.array(SPECIAL, dtype)
    x = mx.array(a, getattr(mx, dtype))
    for name in ("isinf", "isposinf", "isneginf", "isfinite", "trunc", "nan_to_num"):
        check(getattr(mx, name)(x), getattr(np, name)(a))
    for name in ("reciprocal", "degrees", "radians"):
        check(getattr(mx, name)(x), getattr(np, name)(wide(a)).astype(dtype), np.finfo(dtype).eps)
    check(mx.nan_to_num(x, 1, 2, 3), np.nan_to_num(a, nan=1, posinf=2, neginf=3))
    check(mx.clip(x, -1, None), np.clip(a, -1, None))
    check(mx.clip(x, mx.flip(x), 2), np.clip(a, np.flip(a), 2))
    for equal_nan in (False, True):
        ours = mx.isclose(x[:, None], x, 0.3, 0.5, equal_nan=equal_nan)
        check(ours, np.isclose(wide(a)[:, None], wide(a), 0.3, 0.5, equal_nan))
        assert mx.allclose(x, x, equal_nan=equal_nan).item() == equal_nan
        assert mx.array_equal(x, x, equal_nan=equal_nan).item() == equal_nan
    assert not mx.array_equal(x[:2], x[None, :2]).item()


def test_complex_infinities():
    a = np.array(
        [3e38 + 3e38j, complex(1, math.inf), complex(math.nan, 0), complex(math.inf, math.nan)],
        np.complex64,
    )
    check(mx.isinf(mx.array(a)), np.isinf(a))
    check(mx.isfinite(mx.array(a)), np.isfinite(a))


def test_integers_keep_their_digits():
    a = np.array([15, 25, -15, -26, 2**60 + 55, 4], np.int64)
    check(mx.round(mx.array(a), -1) - mx.array([round(int(n), -1) for n in a], mx.int64), [0] * 6)
    assert mx.isclose(mx.array(a), mx.array(a + 1), 0, 0.5).tolist() == [False] * 6
    assert mx.isclose(mx.array(-a), mx.array(1 - a), 0, 1).tolist() == [True] * 6


def test_rounding_to_decimals():
    a = np.array([1.2345, -0.125, 1250.0, 1e30, 0.0], np.float32)
    for decimals in (-2, 2, 20):
        check(mx.round(mx.array(a), decimals), np.round(wide(a), decimals), 2e-7)


@pytest.mark.parametrize("dtype", DTYPES)
def test_statistics(dtype):
    a, x = quarters((3, 4, 5), dtype)
    tolerance = {"float16": 1e-3, "float64": 1e-14}.get(dtype, 1e-6)
    for axis, keepdims, ddof in [(None, False, 0), (1, True, 1), ((0, -1), False, 2)]:
        check(
            mx.var(x, axis, keepdims, ddof),
            wide(a).var(axis, keepdims=keepdims, ddof=ddof),
            tolerance,
        )
        check(
            x.std(axis, keepdims, correction=ddof),
            wide(a).std(axis, keepdims=keepdims, ddof=ddof),
            tolerance,
        )
        check(
            mx.count_nonzero(x, axis, keepdims=keepdims),
            np.count_nonzero(a, axis, keepdims=keepdims),
        )
    for order, axis in itertools.product((0, 1, 3, 9), (0, -1)):
        check(mx.diff(x, order, axis), np.diff(a, order, axis))
    check(mx.trace(x, 1, 2, 0), np.trace(a, 1, 2, 0))


def test_variance_survives_a_large_mean():
    a = np.float32(1e4) + quarters((1000,))[0]
    check(mx.var(mx.array(a)), wide(a).var(), 1e-5)


@pytest.mark.parametrize("dtype", ["int16", "float32", "complex64"])
def test_products(dtype):
    for first, second in itertools.product([(), (3,), (2, 3), (0, 3), (2, 1, 3)], repeat=2):
        (a, x), (b, y) = quarters(first, dtype), quarters(second, dtype, 1)
        for name in ("inner", "outer", "kron"):
            check(getattr(mx, name)(x, y), getattr(np, name)(a, b))
    (a, x), (b, y) = quarters((2, 3, 4), dtype), quarters((3, 4, 2), dtype)
    for axes in (0, 2, [[0, 2], [-1, 1]]):
        check(mx.tensordot(x, y, axes), np.tensordot(a, b, axes))
    with pytest.raises(ValueError, match="do not match"):
        mx.tensordot(x, y, 1)


def test_gather_mm():
    (a, x), (b, y) = quarters((2, 3, 1, 6)), quarters((4, 6, 5))
    rows, matrices = np.array([[5], [0]]), np.array([3, 3, 1])
    check(
        mx.gather_mm(x, y, mx.array(rows), mx.array(matrices)),
        a.reshape(6, 1, 6)[rows] @ b[matrices],
    )
    check(mx.gather_mm(x, y, rhs_indices=mx.array(matrices)), a @ b[matrices])


@pytest.mark.parametrize("seed", range(60))
def test_random_einsums(seed):
    rng = np.random.default_rng(seed)
    lengths = dict(zip("abcdE", rng.integers(0 if seed % 10 == 0 else 1, 5, 5), strict=True))
    terms, pairs = [], []
    for i in range(rng.integers(1, 5)):
        labels = "".join(rng.choice(list(lengths), rng.integers(0, 4)))
        batch = [(), (), (3,), (2, 1)][rng.integers(4)]
        terms.append("..." * bool(batch) + labels)
        pairs.append(quarters((*batch, *(int(lengths[c]) for c in labels)), seed=i))
    subscripts = ", ".join(terms)
    if rng.integers(3):
        kept = [c for c in lengths if c in subscripts and rng.integers(2)]
        subscripts += "->" + "".join(rng.permutation([*kept, "..."]))
    check(
        mx.einsum(subscripts, *(x for _, x in pairs)),
        np.einsum(subscripts, *(wide(a) for a, _ in pairs)),
        1e-6,
    )


def test_einsum_contracts_the_cheap_pair_first():
    tall, vector = mx.ones((100_000, 2)), mx.ones((100_000,))
    assert mx.einsum("ij,kj,k->i", tall, tall, vector)[7].item() == 200_000  # not through [i, k]


@pytest.mark.parametrize(
    ("subscripts", "message"),
    [
        ("ij", "not for 2 operands"),
        ("ij,jk,k", "not for 2 operands"),
        ("ijk,jk", "3 subscripts"),
        ("ij,ij", "does not match"),
        ("ii,jk", "does not match"),
        ("ij,jk->ii", "repeated"),
        ("ij,jk->z", "in no input"),
        ("ij,jk-i", "expected a letter"),
        ("i..,jk", "expected a letter"),
        ("é,jk", "expected a letter"),
    ],
)
def test_bad_einsums(subscripts, message):
    with pytest.raises(ValueError, match=message):
        mx.einsum(subscripts, mx.ones((2, 3)), mx.ones((3, 4)))


def test_several_arrays():
    pairs = [quarters(shape) for shape in [(), (3,), (2, 1), (4, 1, 1)]]
    theirs, ours = zip(*pairs, strict=True)
    cases = [(f"atleast_{n}d", {}) for n in (1, 2, 3)] + [("broadcast_arrays", {})]
    cases += [("meshgrid", {}), ("meshgrid", {"sparse": True, "indexing": "ij"})]
    for name, options in cases:
        results = getattr(mx, name)(*ours, **options), getattr(np, name)(*theirs, **options)
        for x, a in zip(*results, strict=True):
            check(x, a)
    a, x = quarters((2, 3, 4))
    for part, expected in zip(mx.unstack(x, axis=-2), np.moveaxis(a, 1, 0), strict=True):
        check(part, expected)
    check(mx.take_along_axis(x, mx.array([23, 0]), None), a.ravel()[[23, 0]])
