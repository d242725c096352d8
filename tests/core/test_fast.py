"""ferrule.core.fast against its definitions in NumPy, in float64."""

import ferrule.core as mx
import numpy as np
import pytest

TOLERANCE = {"float16": 2e-3, "float32": 1e-5}


def normal(*shape, dtype="float32"):
    values = np.random.default_rng(shape).normal(size=shape).astype(dtype)
    return values.astype(np.float64), mx.array(values)


def check(ours, theirs, dtype):
    assert (ours.shape, ours.dtype) == (theirs.shape, getattr(mx, dtype))
    np.testing.assert_allclose(np.array(ours), theirs, rtol=TOLERANCE[dtype], atol=TOLERANCE[dtype])


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_norms_are_one_kernel(dtype):
    (a, x), (w, weight) = normal(3, 5, 70, dtype=dtype), normal(70, dtype=dtype)
    a, x = a * 256, x * 256  # its square overflows float16
    mx.eval(x)
    centred = a - a.mean(-1, keepdims=True)
    for ours, theirs in [
        (mx.fast.rms_norm(x, weight, 0.5), a / np.sqrt((a**2).mean(-1, keepdims=True) + 0.5) * w),
        (
            mx.fast.layer_norm(x, None, weight, 0.5),
            centred / np.sqrt(a.var(-1, keepdims=True) + 0.5) + w,
        ),
    ]:
        before = mx.stats()["kernels_launched"]
        check(ours, theirs, dtype)
        assert mx.stats()["kernels_launched"] == before + 1
    with pytest.raises(ValueError, match=r"shape \[70\], not \[3\]"):
        mx.fast.rms_norm(x, weight[:3], 0.5)


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("traditional", [False, True])
@pytest.mark.parametrize(("dims", "offset"), [(12, 0), (8, 5), (2, [3, 20])])
def test_rope(dtype, traditional, dims, offset):
    a, x = normal(2, 3, 5, 12, dtype=dtype)
    periods = 100.0 ** (np.arange(0, dims, 2) / dims)
    positions = np.reshape(offset, (-1, 1, 1, 1)) + np.arange(5)[:, None]
    first, second = (
        (slice(0, dims, 2), slice(1, dims, 2))
        if traditional
        else (slice(dims // 2), slice(dims // 2, dims))
    )
    turned = (a[..., first] + 1j * a[..., second]) * np.exp(0.5j * positions / periods)
    a[..., first], a[..., second] = turned.real, turned.imag
    common = {"traditional": traditional, "scale": 0.5, "offset": mx.array(offset)}
    check(mx.fast.rope(x, dims, base=100, **common), a, dtype)
    check(mx.fast.rope(x, dims, base=None, freqs=mx.array(periods), **common), a, dtype)


def attention(q, k, v, bias, sinks):
    k, v = (np.repeat(a, q.shape[1] // a.shape[1], 1) for a in (k, v))
    weights = np.exp(0.3 * q @ k.swapaxes(2, 3) + bias)
    total = weights.sum(-1, keepdims=True) + (0 if sinks is None else np.exp(sinks)[:, None, None])
    return np.divide(weights, total, out=np.zeros_like(weights), where=total > 0) @ v


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize(("queries", "keys"), [(1, 33), (20, 25), (6, 4), (3, 0)])
def test_attention(dtype, queries, keys):
    (q, our_q), (k, our_k) = (
        normal(2, 4, queries, 8, dtype=dtype),
        normal(2, 2, keys, 8, dtype=dtype),
    )
    (v, our_v), (sinks, our_sinks) = normal(2, 2, keys, 5, dtype=dtype), normal(4, dtype=dtype)
    added, our_added = normal(4, 1, keys, dtype=dtype)
    ahead = np.arange(keys) - np.arange(keys - queries, keys)[:, None]

    def only(kept):
        return np.where(kept, 0, -np.inf)

    for options, bias in [
        ({}, 0),
        ({"mask": "causal"}, only(ahead <= 0)),
        ({"mask": "causal", "window_size": 3}, only((ahead <= 0) & (ahead > -3))),
        ({"window_size": 2}, only(abs(ahead) < 2)),
        ({"mask": our_added > 0}, only(added > 0)),
        ({"mask": our_added, "sinks": our_sinks}, added),
    ]:
        ours = mx.fast.scaled_dot_product_attention(our_q, our_k, our_v, scale=0.3, **options)
        check(ours, attention(q, k, v, bias, sinks if "sinks" in options else None), dtype)


def test_attention_names_shapes_that_do_not_fit():
    q, k = mx.ones((1, 4, 2, 8)), mx.ones((1, 3, 2, 8))
    with pytest.raises(ValueError, match=r"queries \[1,4,2,8\], keys \[1,3,2,8\]"):
        mx.fast.scaled_dot_product_attention(q, k, k, scale=1)
    with pytest.raises(ValueError, match="causal"):
        mx.fast.scaled_dot_product_attention(q, q, q, scale=1, mask="casual")
