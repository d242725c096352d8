"""The array class: construction, conversion, operators and Python's protocols."""

import copy
import operator
import pickle
import weakref

import ferrule.core as mx
import numpy as np
import pytest
from checks import DTYPES, FLOATS, INTEGERS, assert_close, assert_equal, layouts, sample, wide


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (True, mx.bool_),
        (-3, mx.int32),
        (2**31, mx.int64),
        (1.5, mx.float32),
        (1 - 2j, mx.complex64),
        ([], mx.float32),
        ([[], []], mx.float32),
        ([True, False], mx.bool_),
        ([True, 2], mx.int32),
        ([1, -(2**40)], mx.int64),
        (([1, 2.5], (True, 4)), mx.float32),
        ([True, 2, 0.5, 1j], mx.complex64),
        (np.float64(1.5), mx.float32),
        (np.int64(7), mx.int64),
        ([np.int8(1), np.int8(2)], mx.int8),
        ([np.ones(2), [3, 4]], mx.float32),
    ],
)
def test_values_get_their_natural_dtype(value, dtype):
    assert_equal(mx.array(value), np.array(value), dtype)


def test_lists_of_arrays_are_stacked():
    row = mx.array([1, 2], mx.int8)
    assert_equal(mx.array([[row, row * 2]]), [[[1, 2], [2, 4]]], mx.int8)
    assert_equal(mx.array([row, [0.5, 1]]), [[1, 2], [0.5, 1]], mx.float32)


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (0.1, mx.float64),
        (2**64 - 1, mx.uint64),
        (2**32 - 1, mx.uint32),
        (-(2**63), mx.int64),
        (2**80, mx.float32),
        (2.0**40 + 1, mx.int64),
    ],
)
def test_a_given_dtype_loses_nothing_on_the_way(value, dtype):
    assert mx.array(value, dtype).item() == value
    assert mx.array([[value]], dtype=dtype).tolist() == [[value]]


def endless_list():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([[1], [1, 2]], "differ in length"),
        ([1, [2]], "differ in depth"),
        ([[1], 2], "differ in depth"),
        ([mx.ones(2), mx.ones(3)], "shape"),
        (endless_list(), "nested deeper"),
        ("text", "not str"),
        ([1, "text"], "not str"),
        (2**63, "does not fit in int64"),
        ([2**64], "does not fit in int64"),
        (np.array(["a"]), "buffer format"),
        (np.array([None]), "buffer format"),
        (np.zeros((1,) * 17), "at most 16 axes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unfit_values_are_refused(value, message):
    with pytest.raises(ValueError, match=message):
        mx.array(value)


def test_properties():
    a = mx.zeros((2, 3, 4), mx.int16)
    assert (a.shape, a.ndim, a.size, a.itemsize, a.nbytes) == ((2, 3, 4), 3, 24, 2, 48)
    assert (len(a), a.T.shape, a.dtype) == (2, (4, 3, 2), mx.int16)
    assert a.__array_namespace__() is mx


@pytest.mark.parametrize("dtype", DTYPES)
def test_tolist_and_item_give_python_numbers(dtype):
    for a in layouts(sample((2, 3), dtype)):
        want = wide(a).tolist()
        assert a.tolist() == want
        assert a[1, 2].item() == a[1, 2].tolist() == a[1:, 2:].item() == want[1][2]
        assert type(a[1, 2].item()) is type(want[1][2])
    assert sample((2, 0), dtype).tolist() == [[], []]


def test_one_element_converts_to_a_number():
    assert (int(mx.array([-2.75])), float(mx.array(3)), complex(mx.array(1j))) == (-2, 3.0, 1j)
    assert mx.array(0.5) and not mx.array([[0]])
    assert "abc"[mx.array(1)] == "b"
    assert f"{mx.array(1.5):.2f} {mx.array(2)} {mx.array([2])}" == "1.50 2 array([2], dtype=int32)"
    for convert in (bool, int, float, complex, mx.array.item):
        with pytest.raises(ValueError, match="2 elements"):
            convert(mx.ones(2))
    for convert in (operator.index, len, iter):
        with pytest.raises(TypeError):
            convert(mx.array(1.0))


def test_iteration_goes_over_the_value_at_its_start():
    a = mx.arange(6).reshape(3, 2)
    rows = iter(a)
    a += 10
    assert [row.tolist() for row in rows] == [[0, 1], [2, 3], [4, 5]]


ARITHMETIC = [
    "add",
    "sub",
    "mul",
    "floordiv",
    "mod",
    "pow",
    "and_",
    "or_",
    "xor",
    "lshift",
    "rshift",
]


@pytest.mark.parametrize("name", [*ARITHMETIC, "truediv", "lt", "le", "eq", "ne", "gt", "ge"])
def test_operators_take_arrays_and_numbers_on_either_side(name):
    op = getattr(operator, name)
    x, y = np.array([[7], [2]], np.int32), np.array([1, 2, 3], np.int32)
    assert_close(op(mx.array(x), mx.array(y)), op(x, y))
    assert_close(op(mx.array(x), y), op(x, y))
    for number in (2, np.int64(2)):
        assert_close(op(mx.array(y), number), op(y, 2))
        assert_close(op(number, mx.array(y)), op(2, y))


@pytest.mark.parametrize("name", [*ARITHMETIC, "truediv", "matmul"])
def test_in_place_operators_rebind_the_same_object(name):
    op = getattr(operator, "i" + name.rstrip("_"))
    x = np.array([[7, 1], [2, 3]], np.float32 if name == "truediv" else np.int32)
    a = mx.array(x)
    earlier, view = copy.copy(a), a[0]
    assert op(a, mx.array(x.T)) is a
    assert_close(a, op(x.copy(), x.T))
    assert_equal(earlier, x)
    assert_equal(view, x[0])


def test_unary_operators():
    x = np.array([-2, 0, 5], np.int32)
    for op in (operator.neg, operator.pos, operator.abs, operator.invert):
        assert_equal(op(mx.array(x)), op(x), mx.int32)


def test_a_failed_update_leaves_the_array_alone():
    a = mx.arange(3)
    for op, other in ((operator.iadd, mx.ones(2)), (operator.itruediv, 2)):
        with pytest.raises(ValueError):
            op(a, other)
    with pytest.raises(IndexError):
        a[3] = 1
    assert_equal(a, [0, 1, 2], mx.int32)


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
def test_numbers_are_weak_and_arrays_of_no_axes_are_not(dtype):
    a = sample(3, dtype)
    for number in (2, True, np.int64(2)):
        assert (a * number).dtype == mx.multiply(number, a).dtype == a.dtype
    for number in (0.5, np.float32(0.5), np.float64(0.5)):
        assert (number * a).dtype == (a.dtype if dtype in FLOATS else mx.float32)
    assert (a * mx.array(0.5)).dtype == mx.result_type(a, mx.float32)


def test_a_number_keeps_its_precision_and_must_fit():
    assert (mx.ones(1, mx.float64) * 0.1).item() == 0.1
    assert (mx.ones(1, mx.uint64) * (2**64 - 1)).item() == 2**64 - 1
    assert mx.multiply(2**70, mx.ones(1)).item() == 2**70
    for dtype, number in ((mx.uint8, 256), (mx.uint8, -1), (mx.int32, 2**31), (mx.int64, 2**63)):
        with pytest.raises(ValueError, match="does not fit"):
            mx.ones(1, dtype) + number


def test_other_types_get_their_turn():
    class Other:
        def __radd__(self, _):
            return "mine"

    a = mx.ones(2)
    assert a + Other() == "mine"
    assert (a == "text") is False
    assert operator.ne(a, None) is True
    assert isinstance(np.ones(2) + a, np.ndarray)
    with pytest.raises(ValueError, match="not list"):
        operator.add(a, [1, 2])
    with pytest.raises(TypeError):
        a * None


def test_subscripts_of_every_python_type():
    x = np.arange(24).reshape(2, 3, 4)
    a = mx.array(x)
    for key in (np.int8(1), [1, 0], [], np.array([1]), (0, (2, 1)), (..., None), [True, False]):
        assert_equal(a[key], x[key])
    assert_equal(a[mx.array(1) :, : 10**30, :: -(10**30)], x[1:, :, 3:])
    for value in (5, np.float32(2), [1, 2, 3, 4], np.arange(4.0)):
        a[1, ::2] = x[1, ::2] = value
        assert_equal(a, x, mx.int64)
    for key in (1.0, "a", True, slice(0.5), slice(0, 1, 0), (0,) * 4, (None,) * 99):
        with pytest.raises(ValueError):
            a[key]
    for key in (2, -3, 10**30):
        with pytest.raises(IndexError):
            a[key]
    with pytest.raises(TypeError):
        del a[0]


@pytest.mark.parametrize("dtype", DTYPES)
def test_pickle_and_copy(dtype):
    for a in (sample((2, 3), dtype).T, sample((), dtype), sample((0, 2), dtype)):
        pickles = [pickle.dumps(a, protocol) for protocol in range(pickle.HIGHEST_PROTOCOL + 1)]
        for twin in (copy.copy(a), copy.deepcopy(a), mx.asarray(a), *map(pickle.loads, pickles)):
            assert twin is not a
            assert_equal(twin, np.array(a), a.dtype)


def test_a_damaged_pickle_is_refused():
    with pytest.raises(ValueError, match="do not fit"):
        mx.ones(1).__setstate__((b"abc", (1,), mx.float32))


def test_an_array_that_was_never_initialised_is_an_error():
    a = mx.array.__new__(mx.array)
    for use in (repr, operator.neg, mx.exp, mx.eval, mx.array.tolist, float, memoryview, mx.array):
        with pytest.raises(ValueError, match="NULL"):
            use(a)


def test_subclasses_weak_references_and_hashing():
    class Tagged(mx.array):
        tag = "mine"

    for a in (mx.ones(2), Tagged([1.0, 1.0])):
        assert {a: 1}[a] == 1
        assert_equal(mx.sum(a + a), 4)
    reference = weakref.ref(a)
    assert reference() is a
    del a
    assert reference() is None
