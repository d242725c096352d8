"""Cases that array libraries are known to get wrong. Those that could crash get a process each."""

import ferrule.core as mx
import numpy as np
import pytest
from checks import SIGNED, assert_close, assert_equal, run_isolated, sample, wide


@pytest.mark.parametrize("dtype", [mx.float16, mx.bfloat16])
def test_long_sums_of_16_bit_floats_do_not_stall(dtype):
    a = mx.array(np.full((8192, 3), 0.5), dtype)
    assert a.sum().item() == 12288
    assert a.sum(0).tolist() == a.T.sum(1).tolist() == [4096] * 3


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_long_products_of_16_bit_floats_are_accurate_for_any_number_of_rows(dtype):
    w, x = abs(sample((5, 16384), dtype)), abs(sample((4, 16384), dtype, seed=1))
    want = wide(x) @ wide(w).T
    for got, rows in ((x @ w.T, want), (x[:1] @ w.T, want[:1]), (w @ x[0], want[0])):
        assert_close(got, rows, slack=0.5)


def test_positions_past_2_to_the_31():
    rows, columns = np.arange(2051)[:, None] % 101, np.arange(1 << 20) % 113
    a = mx.array(rows, mx.uint8) + mx.array(columns, mx.uint8)
    mx.eval(a)
    assert_equal(a[2047:2049], rows[2047:2049] + columns)
    assert_equal(a[:, -1:], rows + columns[-1])
    assert a.flatten().shape == a.reshape(-1).shape == (2051 << 20,)
    assert a.flatten()[-1].item() == rows[-1, 0] + columns[-1]
    del a
    mx.clear_cache()


def test_a_product_over_an_empty_axis_is_zero():
    mx.eval(sample((3, 5)) + 9)  # leaves a dirty buffer for reuse
    assert_equal(mx.ones((3, 0)) @ mx.ones((0, 5)), np.zeros((3, 5)))
    assert_equal(mx.ones((0, 4)) @ mx.ones((4, 2)), np.zeros((0, 2)))
    assert_equal(mx.inner(mx.ones(0), mx.ones(0)), 0)


@pytest.mark.parametrize("name", ["max", "min", "argmax", "argmin"])
@pytest.mark.parametrize("columns", [[0], [17, 40], [66]])
def test_nan_wins_from_any_position(name, columns):
    x = np.array(sample((5, 67)))
    x[2, columns] = np.nan
    for axis in (None, 0, 1):
        assert_equal(getattr(mx, name)(mx.array(x), axis), getattr(np, name)(x, axis))


@pytest.mark.parametrize("dtype", SIGNED)
def test_integer_division_floors_and_never_traps(dtype):
    least = np.iinfo(dtype).min
    x, y = np.array([[-9, 9, -9, 9, -8, 5, least], [4, -4, -4, 4, 4, 0, -1]], dtype)
    a, b = mx.array(x), mx.array(y)
    for quotient, remainder in ((a // b, a % b), mx.divmod(a, b)):
        assert_equal(quotient, [-3, -3, 2, 2, -2, 0, least])
        assert_equal(remainder, [3, -3, -1, 1, 0, 0, 0])


def test_integer_powers_are_exact_and_end():
    got = mx.array([3, -7, 5, -4, -1, 3]) ** mx.array([19, 11, -2, -1, -3, 0])
    assert_equal(got, [3**19, (-7) ** 11, 0, 0, -1, 1])


def test_fused_chains_keep_strides_constants_and_dtypes_apart():
    for dtype in ("int8", "uint16", "float32"):
        a = sample(37, dtype)
        for factor in (1, 1 + 2**-23):
            want = abs(np.array(a)[::-1]).astype(np.float32) * np.float32(factor)
            assert_equal(abs(a[::-1]).astype(mx.float32) * factor, want)


def test_changing_the_result_of_an_op_that_did_nothing_leaves_its_input_alone():
    a = mx.array([1.0, 2.0])
    for b in (a * 1 + 0, +a, a[:], a.astype(a.dtype), a.reshape(2), mx.array(a)):
        b[1] = -50
        b += 1
        assert_equal(b, [2, -49])
    assert_equal(a, [1, 2])


def test_infinities_and_nan_stay_where_they_belong():
    inf, nan = mx.inf, mx.nan
    picked = mx.where(mx.array([1, 0, 1]), mx.array([1, nan, inf]), mx.array([-inf, 2, nan]))
    assert_equal(picked, [1, 2, inf])
    a = mx.array([[-inf, -inf, -inf], [1, inf, -inf], [-inf, 0, 0]])
    for got in (a.logsumexp(1), a.T.logsumexp(0)):
        assert_close(got, [-inf, inf, np.log(2)])


def test_attention_with_masked_rows_and_huge_scores():
    attend = mx.fast.scaled_dot_product_attention
    q, k, v = (sample((1, 2, length, 64), seed=length) for length in (5, 70, 70))
    keep = np.zeros((5, 70), bool)
    keep[1:, 69] = True
    got = attend(q, k, v, scale=0.125, mask=mx.array(keep))
    assert np.isfinite(wide(got)).all()
    assert_close(got[:, :, 1:], wide(v)[:, :, [69] * 4])

    q, v = mx.full((1, 1, 1, 64), 128, mx.float16), sample((1, 1, 3, 64), "float16")
    k = mx.full((1, 1, 3, 64), mx.array([[80], [96], [72]]), mx.float16)
    assert_close(attend(q, k, v, scale=0.125), wide(v)[:, :, 1:2])


def test_deep_graphs_fit_a_small_stack():
    source = """
        import threading

        def work():
            for keep in (False, True):
                a = mx.array([1.0, 2.0])
                for _ in range(20001):
                    a = -a if keep else mx.concatenate(a.split(2)[::-1])
            print(a.tolist())

        threading.stack_size(512 << 10)
        threading.Thread(target=work).start()
    """
    assert run_isolated(source) == "[-1.0, -2.0]"


def test_a_stream_and_a_lazy_array_work_on_another_thread():
    source = """
        import threading
        stream, lazy = mx.new_stream(mx.default_device()), mx.arange(3) * 2
        threading.Thread(target=lambda: print(mx.add(lazy, 1, stream=stream).tolist())).start()
    """
    assert run_isolated(source) == "[1, 3, 5]"


def test_a_forked_child_computes_without_its_parents_workers():
    source = """
        import os, signal

        def total():
            return (mx.ones((256, 256)) @ mx.ones((256, 256)) - 255).sum().item()

        assert total() == 65536
        if not os.fork():
            signal.alarm(60)
            os._exit(total() != 65536)
        print(os.wait()[1])
    """
    assert run_isolated(source, FERRULE_DEVICE="cpu") == "0"
