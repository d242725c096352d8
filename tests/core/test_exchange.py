"""Arrays to and from other libraries: the buffer protocol, __array__ and DLPack."""

import array
import ctypes
import io

import ferrule.core as mx
import numpy as np
import pytest
from checks import DTYPES, assert_equal, layouts, sample

SHARED = [name for name in DTYPES if name != "bfloat16"]


class OnlyDLPack:
    """A producer from before DLPack 1.0, and without the buffer protocol."""

    def __init__(self, source):
        self.source = source

    def __dlpack__(self, stream=None):
        return self.source.__dlpack__()

    def __dlpack_device__(self):
        return self.source.__dlpack_device__()


def numpy_views(dtype):
    x = (np.arange(24).reshape(2, 3, 4) % 7 * (1 - 2j if "complex" in dtype else 1)).astype(dtype)
    yield from (x, x.T, x[:, ::-1, 1::2], x.transpose(1, 0, 2), x[:, :0], x[0, 1, 2, ...])
    yield np.broadcast_to(x[0, 0], (3, 4))


@pytest.mark.parametrize("dtype", [*SHARED, "complex128"])
def test_numpy_arrays_come_in_from_any_layout(dtype):
    want = getattr(mx, {"float64": "float32", "complex128": "complex64"}.get(dtype, dtype))
    for x in numpy_views(dtype):
        assert_equal(mx.array(x), x, want)
        assert_equal(mx.array(x.astype(x.dtype.newbyteorder())), x, want)
        assert_equal(mx.from_dlpack(x), x, want)
        assert_equal(mx.array(OnlyDLPack(x.copy())), x, want)


def test_float64_is_kept_on_request():
    x = np.array([0.1, 1e300])
    assert_equal(mx.array(x, mx.float64), x)
    assert_equal(mx.asarray(OnlyDLPack(x), mx.float64), x)


def test_other_buffers_come_in():
    assert_equal(mx.array(b"ab"), [97, 98], mx.uint8)
    assert_equal(mx.array(array.array("q", [1, -2])), [1, -2], mx.int64)
    assert_equal(mx.array((ctypes.c_int16 * 2 * 1)((3, 4))), [[3, 4]], mx.int16)
    unaligned = np.frombuffer(b"x" + np.float32([1, 2]).tobytes(), np.float32, offset=1)
    assert_equal(mx.array(unaligned), [1, 2], mx.float32)


@pytest.mark.parametrize("dtype", SHARED)
def test_arrays_go_out_from_any_layout(dtype):
    for x in numpy_views(dtype):
        for a in layouts(mx.array(x, getattr(mx, dtype))):
            exports = np.array(a), a.__array__(), np.from_dlpack(a), np.from_dlpack(OnlyDLPack(a))
            for got in exports:
                np.testing.assert_array_equal(got, x, strict=True)
            assert memoryview(a).tobytes() == x.tobytes()


def test_bfloat16_goes_to_numpy_as_float32():
    a = mx.array([1.5, -2], mx.bfloat16)
    np.testing.assert_array_equal(np.array(a), np.float32([1.5, -2]), strict=True)
    assert io.BytesIO().write(a) == 4
    with pytest.raises(BufferError, match="bfloat16"):
        memoryview(a)


@pytest.mark.parametrize("dtype", DTYPES)
def test_dlpack_with_torch(dtype):
    torch = pytest.importorskip("torch")
    a = sample((3, 4), dtype)
    tensor = torch.from_dlpack(a)
    assert tensor.dtype == getattr(torch, dtype.rstrip("_"))
    assert tensor.tolist() == a.tolist()
    assert_equal(mx.array(tensor.T[1:], a.dtype), np.array(a).T[1:])


def test_neither_side_sees_the_other_change():
    x = np.zeros(3, np.float32)
    a = mx.array(x)
    view = np.asarray(a)
    x[0] = np.from_dlpack(a)[1] = a[2] = 1
    assert_equal(a, [0, 0, 1])
    del a
    assert view.tolist() == [0, 0, 0]
    assert not view.flags.writeable


def test_a_demand_for_no_copy_is_refused():
    a, x = mx.ones(2), np.ones(2)
    assert_equal(mx.asarray(a, copy=False), x)
    for call in (mx.asarray, mx.from_dlpack):
        with pytest.raises(ValueError, match="needs a copy"):
            call(x, copy=False)
    for demand in ({"copy": False}, {"dl_device": (2, 0)}):
        with pytest.raises(BufferError):
            a.__dlpack__(**demand)


def test_a_failed_evaluation_surfaces_in_every_export():
    for export in (np.array, np.from_dlpack, memoryview, repr, mx.array.tolist):
        with pytest.raises(IndexError):
            export(mx.arange(3)[mx.array([7])])
