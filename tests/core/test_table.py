"""What the table gives every row: argument checks, signatures, stubs, and no leaked references."""

import ast
import gc
import inspect
import pickle
import sys
import traceback
from pathlib import Path

import ferrule.core as mx
import numpy as np
import pytest
from checks import bound_functions, run_python


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("mx.exp()", TypeError, "exp() is missing the argument 'a'"),
        ("mx.exp(a, a)", TypeError, "at most 1 positional"),
        ("mx.exp(a=a)", TypeError, "unexpected keyword argument 'a'"),
        ("mx.exp(None)", TypeError, "expected an array"),
        ("mx.exp([1])", ValueError, "not list"),
        ("a.sum(0, axis=0)", TypeError, "multiple values for argument 'axis'"),
        ("a.sum(1.5)", TypeError, "sum() argument 'axis'"),
        ("a.sum(keepdims='no')", TypeError, "expected a bool, not str"),
        ("a.sum(2)", IndexError, "axis 2 is out of range"),
        ("a.argmax(2**32)", IndexError, "out of range"),
        ("a.astype(float)", TypeError, "expected a Dtype"),
        ("a.reshape(*range(20))", ValueError, "reshape"),
        ("a.split(0)", ValueError, "cannot make 0 parts"),
        ("a.split(2**30)", ValueError, "split"),
        ("mx.array.sum(3)", TypeError, "expected an array, not int"),
        ("mx.concatenate([a, 1])", TypeError, "expected an array, not int"),
        ("mx.pad(a, 1, 'wrap')", ValueError, "'wrap' is no mode"),
        ("mx.pad(a, [(1, 1)] * 3)", ValueError, "a pair an axis"),
        ("mx.zeros((2**40, 2**40))", ValueError, "too large"),
        ("mx.zeros(2**70)", OverflowError, "too big"),
        ("mx.add(a, a, stream=0)", TypeError, "expected a stream or a device"),
        ("a + mx.ones(4)", ValueError, "shapes [2,3] and [4] do not broadcast"),
    ],
)
def test_a_bad_call_raises_at_once_and_names_the_cause(call, error, message):
    with pytest.raises(error) as caught:
        eval(compile(call, "faulty", "eval"), {"mx": mx, "a": mx.ones((2, 3))})
    assert message in str(caught.value)
    assert traceback.extract_tb(caught.tb)[-1].filename == "faulty"


def test_keywords_need_not_be_interned():
    assert mx.ones((2, 3)).sum(**{"".join(["ax", "is"]): 0}).shape == (3,)


def test_an_argument_that_rebinds_another_does_no_harm():
    a = mx.arange(4)

    class Meddler:
        def __index__(self):
            a[:] = 0
            mx.eval(a)
            return 0

    assert a.sum(Meddler()).item() == 6


def test_every_function_has_a_signature_and_a_description():
    for name, function in bound_functions():
        typed, _, prose = function.__doc__.partition("\n\n")
        declared = ast.parse(f"def {typed}: ...").body[0].args
        names = [node.arg for node in ast.walk(declared) if isinstance(node, ast.arg)]
        assert sorted(names) == sorted(inspect.signature(function).parameters), name
        assert prose, name


def test_functions_and_constants_pickle_by_name():
    for thing in (mx.exp, mx.acos, mx.metal.is_available, mx.bool_, mx.floating, mx.cpu):
        assert pickle.loads(pickle.dumps(thing)) is thing


def test_the_stubs_let_mypy_check_a_program(tmp_path):
    pytest.importorskip("mypy")
    program = tmp_path / "program.py"
    program.write_text(
        "import ferrule.core as mx\n"
        "a: mx.array = (2 * mx.random.normal((2, 3)).T).sum(axis=0).reshape(1, -1)\n"
        "shape: str = a.shape\n"
    )
    stubs = str(Path(mx.__file__).parents[1])
    result = run_python(
        "-m", "mypy", "--cache-dir", tmp_path, program, MYPYPATH=stubs, PYTHONPATH=""
    )
    errors = [line for line in result.stdout.splitlines() if "error:" in line]
    assert len(errors) == 1, result.stdout
    assert (
        'program.py:3: error: Incompatible types in assignment (expression has type "t' in errors[0]
    )


EXERCISES = [
    "(a + 1.5) * x - np.float32(2)",
    "a.reshape(*shape).sum(axis=shape[:0], keepdims=True, stream=mx.cpu).tolist()",
    "mx.split(mx.concatenate([a] * 70), list(range(70)))",
    "mx.array([[1, 2], shape]), mx.array([a, x]), mx.array(x.T[::2])",
    "mx.array(a).__setitem__((0, slice(1)), [1]), a[[0], ...], a[a > 0], list(a)",
    "np.array(a), np.from_dlpack(a), a.__dlpack__(), mx.from_dlpack(x), a.__array__()",
    "pickle.loads(pickle.dumps(a)), repr(a), f'{a[0, 0]:f}', complex(a[0, 0]), a.shape, a.dtype",
    "mx.eval({'a': [a + 1] * 20}), mx.stats(), mx.finfo(a.dtype).dtype, mx.pad(a, [shape, shape])",
    "mx.exp(a, stream=mx.new_stream(mx.default_device())), mx.stream(mx.cpu), mx.device_info()",
    "a + mx.ones(7)",
    "a.sum(shape, other=x)",
    "mx.concatenate([a, x])",
    "mx.array([a, 'text'])",
    "a[mx.array([9])].tolist()",
]


@pytest.mark.parametrize("source", EXERCISES)
def test_nothing_leaks(source):
    names = {"mx": mx, "np": np, "pickle": pickle, "shape": (3, 2), "x": np.ones((2, 3))}
    names["a"] = mx.array(names["x"])
    code = compile(source, "exercise", "eval")
    watched = [*names.values(), mx.array, mx.Stream, mx.Device, mx.float32, mx.cpu, None, False]

    def counts_after(rounds):
        failures = 0
        for _ in range(rounds):
            try:
                eval(code, names)
            except (TypeError, ValueError, IndexError):
                failures += 1
        assert failures == (rounds if source in EXERCISES[-5:] else 0)
        mx.synchronize()
        gc.collect()
        return np.array([sys.getallocatedblocks(), *map(sys.getrefcount, watched)])

    before, active = counts_after(20), mx.get_active_memory()
    assert abs(counts_after(200) - before).max() < 100  # a leak adds 200
    assert mx.get_active_memory() <= active
