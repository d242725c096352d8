"""Draws against MLX's for the same key, and against their distributions."""

import math
import threading

import ferrule.core as mx
import numpy as np
import pytest
from checks import wide

DRAWS = {
    "uniform": lambda m, **key: m.random.uniform(-2, m.array([1, 5]), (7, 2), **key),
    "normal": lambda m, **key: m.random.normal((9,), loc=1, scale=3, **key),
    "laplace": lambda m, **key: m.random.laplace((9,), loc=1, scale=3, **key),
    "gumbel": lambda m, **key: m.random.gumbel((3, 3), **key),
    "bernoulli": lambda m, **key: m.random.bernoulli(m.array([0.0, 0.3, 1.0]), (40, 3), **key),
    "randint": lambda m, **key: m.random.randint(-5, 20, (99,), **key),
    "randint64": lambda m, **key: m.random.randint(-5, 20, (99,), m.int64, **key),
    "truncated": lambda m, **key: m.random.truncated_normal(m.array([-1, 0.5]), 2, **key),
    "categorical": lambda m, **key: m.random.categorical(m.eye(5), 0, **key),
    "shaped": lambda m, **key: m.random.categorical(m.eye(5), 0, shape=(3, 5), **key),
    "samples": lambda m, **key: m.random.categorical(m.eye(5), num_samples=4, **key),
}


@pytest.mark.parametrize("name", DRAWS)
def test_draws_are_mlxs(mlx, name):
    def draws(m):
        m.random.seed(2**63 + 5)
        return [DRAWS[name](m), DRAWS[name](m, key=m.random.key(7)), DRAWS[name](m)]

    for ours, theirs in zip(draws(mx), draws(mlx), strict=True):
        np.testing.assert_allclose(np.array(ours), np.array(theirs), 2e-5, 2e-6, strict=True)


def test_a_global_draw_splits_the_key():
    kept, used = mx.random.split(mx.random.key(3))
    mx.random.seed(3)
    assert mx.random.uniform().item() == mx.random.uniform(key=used).item()
    assert mx.random.uniform().item() == mx.random.uniform(key=mx.random.split(kept)[1]).item()


def test_another_thread_leaves_the_sequence_alone():
    mx.random.seed(1)
    expected = mx.random.normal().item()
    mx.random.seed(1)
    thread = threading.Thread(target=mx.random.normal)
    thread.start()
    thread.join()
    assert mx.random.normal().item() == expected


def phi(x):
    return (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


@pytest.mark.parametrize(
    ("name", "arguments", "cumulative"),
    [
        ("uniform", (2, 6), lambda x: (x - 2) / 4),
        ("normal", (), phi),
        ("laplace", (), lambda x: 0.5 + np.sign(x) * (1 - np.exp(-abs(x))) / 2),
        ("gumbel", (), lambda x: np.exp(-np.exp(-x))),
        ("truncated_normal", (-1, 2), lambda x: (phi(x) - phi(-1)) / (phi(2) - phi(-1))),
        ("randint", (-(2**31), 2**31), lambda x: x / 2**32 + 0.5),
    ],
)
def test_distributions(name, arguments, cumulative):
    count = 20_000
    draws = getattr(mx.random, name)(*arguments, shape=(count,), key=mx.random.key(0))
    distance = abs(cumulative(np.sort(wide(draws))) - np.arange(count) / count).max()
    assert distance < 1.95 / math.sqrt(count)  # Kolmogorov-Smirnov, at 0.1%


def test_wide_ranges_of_integers_reach_their_low_digits():
    low, high = -(2**62), 2**62 + 12345
    draws = np.array(mx.random.randint(low, high, (4000,), mx.int64, key=mx.random.key(0)))
    assert low <= draws.min() < low * 0.99
    assert high * 0.99 < draws.max() < high
    assert len(set(draws % 256)) == 256


@pytest.mark.parametrize("dtype", [mx.float16, mx.bfloat16, mx.float32])
def test_uniform_leaves_out_its_upper_end(dtype):
    draws = mx.random.uniform(100, 101, (10_000,), dtype, key=mx.random.key(0))
    assert (draws.dtype, draws.min().item() >= 100, draws.max().item() < 101) == (dtype, True, True)
