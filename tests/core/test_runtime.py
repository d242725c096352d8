"""Evaluation, devices, streams, threads and counters."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import ferrule.core as mx
import numpy as np
import pytest
from checks import assert_equal, run_isolated, sample


def launches(work):
    before = mx.stats()["kernels_launched"]
    work()
    return mx.stats()["kernels_launched"] - before


@pytest.mark.parametrize("evaluate", [mx.eval, mx.async_eval])
def test_eval_finds_the_arrays_in_a_tree(evaluate):
    arrays = [sample(i + 1) + 1 for i in range(40)]
    evaluate(None, {"a": [arrays[0], ("text", {"b": arrays[1:-1]})]}, arrays[-1])
    assert launches(lambda: [a.tolist() for a in arrays]) == 0


def test_eval_refuses_a_tree_that_holds_itself():
    tree = []
    tree.append(tree)
    with pytest.raises(RecursionError):
        mx.eval(tree)


def test_dependencies_are_evaluated_too():
    a, b, c = (sample(i + 2) + 1 for i in range(3))
    mx.eval(mx.depends(a, b))
    assert launches(b.tolist) == 0
    assert_equal(mx.depends([b, a], [c])[1], np.array(a))
    assert launches(c.tolist) == 0


def test_named_temporaries_are_fused():
    x = sample((8, 64))
    mx.eval(x)
    e = mx.exp(x - x.max(-1, keepdims=True))
    assert launches(lambda: mx.eval(e / e.sum(-1, keepdims=True))) == 1


def test_an_assignment_reuses_the_buffer():
    cache = mx.zeros((1024, 256)) + 1
    mx.eval(cache)
    before = mx.stats()["bytes_written"]
    for i in range(4):
        cache[i] = i
        mx.eval(cache)
    assert mx.stats()["bytes_written"] - before < cache.nbytes
    assert_equal(cache[:5, 0], [0, 1, 2, 3, 1])


def test_memory_counters():
    mx.synchronize()
    before = mx.get_active_memory()
    a = mx.array(np.zeros(1 << 22, np.uint8))
    assert mx.get_peak_memory() >= mx.get_active_memory() >= before + a.nbytes
    del a
    assert mx.get_active_memory() == before
    assert mx.get_cache_memory() >= 1 << 22
    mx.clear_cache()
    mx.reset_peak_memory()
    assert mx.get_cache_memory() == 0
    assert mx.get_peak_memory() <= before


def test_running_out_of_memory_is_an_error_like_any_other():
    with pytest.raises(MemoryError):
        mx.eval(mx.arange(2**50) + 1)
    assert mx.arange(3).sum().item() == 3


def test_evaluation_releases_the_gil():
    a, go, seen = sample((256, 256)), threading.Event(), []
    thread = threading.Thread(target=lambda: go.wait() and seen.append(True))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so the other thread runs only if this one lets go
    try:
        thread.start()
        go.set()
        for _ in range(5000):
            mx.eval(a @ a)
            if seen:
                break
        assert seen
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_threads_share_an_array_that_one_keeps_rebinding():
    a = mx.zeros(64)

    def read(_):
        return all(len(set((a * 2).tolist())) == len(set(a.tolist())) == 1 for _ in range(300))

    with ThreadPoolExecutor(2) as pool:
        results = pool.map(read, range(2))
        for _ in range(300):
            a += 1
            mx.eval(a)
        assert all(results)
    assert_equal(a, np.full(64, 300))


def test_devices():
    assert mx.Device(mx.cpu) == mx.cpu == mx.Device(mx.cpu, 0) != mx.Device(mx.cpu, 1)
    assert {mx.cpu: 1}[mx.Device(mx.cpu)] == 1
    assert (repr(mx.Device(mx.gpu, 1)), mx.Device(mx.gpu).type) == ("Device(gpu, 1)", mx.gpu)
    assert mx.is_available(mx.cpu) and mx.device_count(mx.cpu) == 1
    assert not mx.is_available(mx.Device(mx.cpu, 1)) and not mx.metal.is_available()
    assert mx.is_available(mx.gpu) or not mx.cuda.is_available()
    assert mx.device_info(mx.cpu)["backend"] == "cpu"
    with pytest.raises(ValueError, match="there is no Device"):
        mx.exp(1, stream=mx.Device(mx.cpu, 1))


def test_a_context_sets_the_stream_of_one_thread_and_restores_it():
    device = mx.default_device()
    own, outer, inner = mx.default_stream(device), mx.new_stream(device), mx.new_stream(device)
    with mx.stream(outer), ThreadPoolExecutor(1) as pool:
        with pytest.raises(KeyError), mx.stream(inner):
            assert mx.default_stream(device) == inner
            raise KeyError
        assert mx.default_stream(device) == outer
        assert pool.submit(mx.default_stream, device).result() == own
    assert mx.default_stream(device) == own
    mx.set_default_stream(inner)
    assert mx.default_stream(device) == inner
    mx.set_default_stream(own)


def test_arrays_outlive_their_stream():
    stream = mx.new_stream(mx.cpu)
    queued, lazy = mx.arange(3, stream=stream), mx.ones(3, stream=stream)
    mx.async_eval(queued)
    mx.synchronize(stream)
    assert stream.device == mx.cpu
    del stream
    assert_equal(queued + lazy, [1, 2, 3])


def test_ops_go_to_the_device_that_is_asked_for():
    source = """
        from concurrent.futures import ThreadPoolExecutor

        def on_gpu(op):
            before = mx.stats()["kernels_compiled"]
            mx.eval(op(mx.array([1.0, 2.0])))
            return mx.stats()["kernels_compiled"] > before

        if mx.is_available(mx.gpu):
            assert mx.default_device() == mx.gpu and on_gpu(mx.exp)
            assert not on_gpu(lambda a: mx.sin(a, stream=mx.cpu))
            mx.set_default_device(mx.cpu)
            assert not ThreadPoolExecutor().submit(on_gpu, mx.cos).result()
            with mx.stream(mx.gpu):
                assert on_gpu(mx.log)
            assert mx.default_device() == mx.cpu
            print("done")
    """
    if run_isolated(source, FERRULE_DEVICE="opencl") != "done":
        pytest.skip("there is no OpenCL device")


def test_a_missing_default_device_is_an_error_at_first_use():
    source = """
        try:
            mx.ones(1)
        except RuntimeError as error:
            print(error)
    """
    assert "must be cpu, cuda or opencl" in run_isolated(source, FERRULE_DEVICE="abacus")
