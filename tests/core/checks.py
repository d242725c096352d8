"""What the tests of ferrule.core share: dtypes, seeded samples, layouts and comparisons."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import ferrule.core as mx
import numpy as np

UNSIGNED = ["uint8", "uint16", "uint32", "uint64"]
SIGNED = ["int8", "int16", "int32", "int64"]
INTEGERS = UNSIGNED + SIGNED
FLOATS = ["float16", "bfloat16", "float32", "float64"]
REALS = ["bool_", *INTEGERS, *FLOATS]
DTYPES = [*REALS, "complex64"]

# A few units in the last place. Other dtypes are exact.
TOLERANCES = {
    mx.float16: 2e-3,
    mx.bfloat16: 1.6e-2,
    mx.float32: 2e-6,
    mx.float64: 1e-13,
    mx.complex64: 4e-6,
}


def sample(shape, dtype="float32", seed=0):
    """Normal floats, or integers from -9 (or 0) to 9, as an array of the dtype of that name."""
    rng = np.random.default_rng(seed)
    if dtype in FLOATS:
        values = rng.standard_normal(shape)
    elif dtype == "complex64":
        values = rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
    else:
        values = rng.integers(-9 if dtype in SIGNED else 0, 2 if dtype == "bool_" else 10, shape)
    return mx.array(values, getattr(mx, dtype))


def wide(a):
    """The values of an array in NumPy, with floats widened to double precision."""
    values = np.array(a)
    return values.astype({"f": np.float64, "c": np.complex128}.get(values.dtype.kind, values.dtype))


def layouts(a):
    """Arrays equal to `a` that lie in memory dense, transposed, reversed and with gaps."""
    values, flip = np.array(a), (slice(None, None, -1),) * a.ndim
    yield a
    yield mx.array(values.T.copy(), a.dtype).T
    yield mx.array(values[flip].copy(), a.dtype)[flip]
    yield mx.array(np.stack([np.zeros_like(values), values], -1), a.dtype)[..., 1]


def assert_equal(got, want, dtype=None):
    """The same shape and values, with NaN equal to NaN."""
    assert isinstance(got, mx.array)
    assert got.shape == np.shape(want)
    assert dtype is None or got.dtype == dtype
    np.testing.assert_array_equal(np.array(got), want)


def assert_close(got, want, dtype=None, slack=1):
    """Equal within `slack` times the dtype's tolerance, both relative and absolute."""
    if got.dtype not in TOLERANCES:
        assert_equal(got, want, dtype)
        return
    assert got.shape == np.shape(want)
    assert dtype is None or got.dtype == dtype
    tolerance = slack * TOLERANCES[got.dtype]
    np.testing.assert_allclose(wide(got), want, rtol=tolerance, atol=tolerance)


def run_python(*arguments, **environment):
    """Runs an interpreter that can import the package under test."""
    environment = {**os.environ, "PYTHONPATH": str(Path(mx.__file__).parents[1]), **environment}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def run_isolated(source, **environment):
    """Runs code that has `mx` in a process of its own, and returns what it printed."""
    result = run_python(
        "-c", "import ferrule.core as mx\n" + textwrap.dedent(source), **environment
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def bound_functions():
    """The dotted name and the function of everything that the table binds."""
    modules = {f"{name}.": value for name, value in vars(mx).items() if type(value) is type(mx)}
    for prefix, owner in {"": mx, "array.": mx.array, **modules}.items():
        for name in vars(owner):
            function = getattr(owner, name)
            if type(function) is type(len) and type(function.__self__) is type(mx):
                yield prefix + name, function
