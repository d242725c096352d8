"""repr and the print options, against NumPy's summaries and MLX's own text."""

import re

import ferrule.core as mx
import numpy as np
import pytest
from checks import DTYPES, layouts, sample

SHAPES = [(), (0,), (6,), (7,), (2, 0), (9, 0, 2), (8, 3), (2, 9), (7, 2, 8), (7, 8, 1, 9)]


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if 0 not in shape])
def test_shows_the_elements_that_numpy_does(shape):
    values = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    want = np.array2string(values, threshold=0, edgeitems=3, separator=",")
    for a in layouts(mx.array(values)):
        assert re.sub(r"\s", "", repr(a)) == re.sub(r"\s", "", f"array({want},dtype=int32)")


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("precision", [-1, 0, 4])
def test_text_is_mlxs(mlx, dtype, precision):
    for shape in SHAPES:
        a = sample(shape, dtype)
        with mx.printoptions(precision), mlx.printoptions(precision):
            assert str(a) == repr(a) == repr(mlx.array(np.array(a), getattr(mlx, dtype)))


def test_a_huge_view_is_not_copied():
    assert repr(mx.broadcast_to(mx.array(True), (10**5,) * 3)).count("True") == 6**3


def test_options():
    a = mx.array(1 / 3)
    with mx.printoptions(precision=2):
        assert (repr(a), mx.get_printoptions().precision) == ("array(0.33, dtype=float32)", 2)
        mx.set_printoptions(precision=1)
        with pytest.raises(KeyError), mx.printoptions():
            raise KeyError
        assert repr(a) == "array(0.3, dtype=float32)"
    assert repr(a) == "array(0.333333, dtype=float32)"
    assert (mx.PrintOptions().precision, mx.PrintOptions(precision=5).precision) == (-1, 5)
    with pytest.raises(ValueError, match="precision"):
        mx.set_printoptions(10**12)
