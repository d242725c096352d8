"""Random keys of every kind, against NumPy."""

import ferrule.core as mx
import numpy as np
import pytest


def random_bound(rng, length):
    return None if rng.integers(3) == 0 else int(rng.integers(-length - 2, length + 3))


def random_key(rng, shape, kinds):
    """Keys for some leading axes and, after an ellipsis, for some trailing ones."""
    key, axis, has_ellipsis = [], 0, False
    while axis < len(shape) and (has_ellipsis or rng.integers(8)):
        length, kind = shape[axis], rng.choice(kinds)
        if kind == "integer" and length:
            key.append(int(rng.integers(-length, length)))
        elif kind == "array" and length:
            key.append(rng.integers(-length, length, [(), (2,), (3, 1), (1,)][rng.integers(4)]))
        elif kind == "mask":
            mask = np.zeros(shape[axis : axis + rng.integers(1, 3)], bool)
            mask.flat[rng.permutation(mask.size)[:2]] = True
            key.append(mask)
            axis += mask.ndim - 1
        elif kind == "new":
            key.append(None)
            axis -= 1
        elif kind == "ellipsis" and not has_ellipsis:
            key.append(...)
            has_ellipsis = True
            axis += rng.integers(len(shape) - axis + 1) - 1
        else:
            key.append(
                slice(
                    random_bound(rng, length),
                    random_bound(rng, length),
                    int(rng.choice([1, 1, 2, -1, -3])),
                )
            )
        axis += 1
    return tuple(key)


def ours(key):
    return tuple(mx.array(k) if isinstance(k, np.ndarray) else k for k in key)


def random_array(rng):
    shape = tuple(
        rng.choice([0, 1, 2, 3, 4, 5], rng.integers(5), p=[0.05, 0.15, 0.2, 0.2, 0.2, 0.2])
    )
    return np.arange(np.prod(shape, dtype=int), dtype=np.int32).reshape(shape)


@pytest.mark.parametrize("seed", range(4))
def test_reading(seed):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        a = random_array(rng)
        key = random_key(
            rng, a.shape, ["integer", "array", "array", "mask", "new", "ellipsis", "slice"]
        )
        try:
            expected = a[key]
        except IndexError:  # the arrays do not broadcast
            with pytest.raises(ValueError, match="broadcast"):
                mx.array(a)[ours(key)]
        else:
            np.testing.assert_array_equal(
                np.array(mx.array(a)[ours(key)]), expected, strict=True, err_msg=repr(key)
            )


@pytest.mark.parametrize("seed", range(4))
def test_assigning(seed):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        a = random_array(rng)
        key = random_key(rng, a.shape, ["integer", "new", "ellipsis", "slice"])
        if rng.integers(4) == 0:
            key = (np.asarray(rng.random(a.shape[: rng.integers(a.ndim + 1)]) < 0.5),)
        shape = [n if rng.integers(4) else 1 for n in a[key].shape[rng.integers(2) :]]
        value = rng.integers(-99, 0, shape, dtype=np.int32)
        x = mx.array(a)
        x[ours(key)] = mx.array(value)
        a[key] = value
        np.testing.assert_array_equal(np.array(x), a, strict=True, err_msg=repr(key))


def test_a_mask_of_no_axes_adds_one():
    x = mx.arange(3)
    assert x[mx.array(True)].tolist() == [[0, 1, 2]]
    assert x[:, mx.array(False)].shape == (3, 0)


def test_bad_keys_name_their_fault():
    x = mx.zeros((2, 3))
    for key, error, message in [
        ((0, 3), IndexError, "index 3 is out of range for axis 1"),
        ((0, 0, 0), ValueError, "take 3 axes"),
        ((..., 0, ...), ValueError, "more than one ellipsis"),
        ((slice(None), mx.array([True, False])), ValueError, r"mask of shape \[2\]"),
        (mx.array([0.5]), ValueError, "must be integers"),
        ((None,) * 15, ValueError, "more than 16 axes"),
    ]:
        with pytest.raises(error, match=message):
            x[key]
    with pytest.raises(ValueError, match=r"\[2\] does not broadcast to \[6\]"):
        x[x == 0] = mx.ones(2)
