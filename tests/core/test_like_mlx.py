"""Signatures, result dtypes and exception types, compared with the real MLX."""

import ast
import inspect
import itertools
import operator
import re

import ferrule.core as mx
import pytest
from checks import DTYPES, FLOATS, INTEGERS, bound_functions


def parameters(function, is_method):
    """The names in a docstring's signature, by how they may be passed, and their defaults."""
    source = re.match(r"\w+(\(.*?\))(?: *->.*)?$", function.__doc__ or "", re.MULTILINE)
    if not source:
        return None
    arguments = ast.parse(f"def f{source[1]}: ...").body[0].args
    positional = [a.arg for a in arguments.posonlyargs + arguments.args]
    keywords = [a.arg for a in arguments.args + arguments.kwonlyargs]
    defaults = dict(zip(reversed(positional), reversed(arguments.defaults), strict=False))
    defaults |= {a.arg: d for a, d in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)}
    values = {
        name: ast.unparse(node).split(".core.")[-1] for name, node in defaults.items() if node
    }
    values = {k: v.replace("[]", "()").removesuffix(".0") for k, v in values.items()}
    return positional[is_method:], [k for k in keywords if k != "self"], values


def test_every_call_that_mlx_declares_is_accepted(mlx):
    compared, differences = 0, []
    for name, ours in bound_functions():
        try:
            theirs = operator.attrgetter(name)(mlx)
        except AttributeError:
            continue
        is_method = name.startswith("array.")
        want, got = parameters(theirs, is_method), parameters(ours, is_method)
        if not want or "__" in name:
            continue
        compared += 1
        if got[0][: len(want[0])] != want[0] or set(want[1]) - set(got[1]):
            differences.append((name, got[:2], want[:2]))
        differences += [
            (name, k, got[2].get(k), v) for k, v in want[2].items() if got[2].get(k) != v
        ]
    assert compared > 200
    assert not differences, "\n".join(map(str, differences))


def dtype_of(library, name, dtypes, numbers=()):
    """The dtype of an op on matrices of those dtypes; None if it refuses them."""
    operands = [library.ones((2, 2), getattr(library, dtype)) for dtype in dtypes]
    try:
        return str(getattr(library, name)(*operands, *numbers).dtype).split(".")[-1]
    except (ValueError, TypeError, RuntimeError):
        return None


def ops_on_arrays(count):
    """The ops that need just so many arguments, all arrays, and give an array."""
    for name, function in bound_functions():
        typed = function.__doc__.partition("\n")[0]
        needed = [
            p for p in inspect.signature(function).parameters.values() if p.default is p.empty
        ]
        are_arrays = all(re.search(rf"[( ]{p.name}: (array|ArrayLike),", typed) for p in needed)
        if "." not in name and typed.endswith("-> array") and len(needed) == count and are_arrays:
            yield name


@pytest.mark.parametrize("name", list(ops_on_arrays(1)))
def test_dtypes_of_one_operand(mlx, name):
    for dtype in DTYPES:
        assert_same_dtype(mlx, name, [dtype])


@pytest.mark.parametrize("name", list(ops_on_arrays(2)))
def test_dtypes_of_two_operands(mlx, name):
    for dtypes in itertools.product(DTYPES, repeat=2):
        assert_same_dtype(mlx, name, dtypes)
    if "b: ArrayLike" in getattr(mx, name).__doc__:
        for dtype, number in itertools.product(DTYPES, (True, 2, 0.5, 1j)):
            assert_same_dtype(mlx, name, [dtype], [number])


def assert_same_dtype(mlx, name, dtypes, numbers=()):
    if not hasattr(mlx, name):
        pytest.skip("MLX has no such op")
    if name == "softmax" and dtypes[0] not in FLOATS:
        return  # MLX keeps a dtype that cannot hold the result
    if name == "take_along_axis" and dtypes[1] not in INTEGERS:
        return  # MLX takes bool, which is no position
    want, got = (dtype_of(library, name, dtypes, numbers) for library in (mlx, mx))
    is_complex = "complex64" in dtypes or 1j in numbers
    # Ferrule takes more than MLX does, but refuses complex numbers where it has no definition.
    if want and (got or not is_complex):
        assert got == want, (dtypes, numbers)


QUESTIONS = [
    "mx.issubdtype(mx.{0}, mx.{1})",
    "mx.can_cast(mx.{0}, mx.{1})",
    "mx.result_type(mx.{0}, mx.{1})",
    "mx.isdtype(mx.{0}, ('integral', 'complex floating', mx.{1}))",
    "[mx.issubdtype(mx.{0}, getattr(mx, c)) for c in CATEGORIES]",
    "[mx.isdtype(mx.{0}, kind) for kind in KINDS]",
    "mx.{0}.size",
    "[getattr(mx.finfo(mx.{0}), p) for p in ('min', 'max', 'eps', 'bits', 'dtype')]",
    "mx.iinfo(mx.{0})",
]
CATEGORIES = "generic number integer signedinteger unsignedinteger inexact floating complexfloating"
KINDS = ["bool", "signed integer", "unsigned integer", "real floating", "numeric"]


def outcome(library, source):
    names = {"mx": library, "a": library.ones((2, 3)), "i": library.arange(3)}
    names |= {"CATEGORIES": CATEGORIES.split(), "KINDS": KINDS}
    try:
        return repr(eval(source, names)).replace("mlx.", "ferrule.")
    except Exception as error:
        return type(error)


@pytest.mark.parametrize("question", QUESTIONS)
def test_answers_about_dtypes(mlx, question):
    for source in {question.format(*pair) for pair in itertools.product(DTYPES, repeat=2)}:
        assert outcome(mx, source) == outcome(mlx, source), source


MISTAKES = """
mx.array([[1], [1, 2]]); mx.array("a"); mx.array(None); mx.array(1, float); a + "a"; a + [1]
i + 2**40; a + i[:2]; a @ a; ~a; a << 1; bool(a); a.item(); len(a[0, 0]); f"{a:.2f}"; a[1.0]
a[0, 0, 0]; a[..., ...]; a[a]; a.sum(2); a.mean((0, 5)); a.sum((0, 0)); a.sum(1.0); a.argmax(2)
mx.sum(1); mx.exp([1]); mx.softmax(a, 2); mx.max(a[:0]); a.reshape(4); mx.reshape(a, 6)
a.transpose(0, 0); a.swapaxes(0, 2); a.squeeze(0); mx.expand_dims(a, 4); mx.broadcast_to(a, (3,))
mx.zeros(-1); mx.split(i, 2); mx.split(i, 1, 1); mx.concatenate([]); mx.concatenate([a, i])
mx.concatenate([a, a], 2); mx.take(a, i, 2); mx.take(a, a); mx.pad(a, -1); mx.pad(a, 1, "x")
mx.arange(mx.inf); mx.isdtype(mx.int8, "x"); mx.result_type(); mx.add(a, a, stream="x")
a.var(2); a.moveaxis(0, 2); mx.stack([a, i]); mx.flip(a, 2); mx.repeat(a, -1); mx.eye(-1)
"""


@pytest.mark.parametrize("source", re.split(r"; |\n", MISTAKES.strip()))
def test_exception_types(mlx, source):
    assert issubclass(outcome(mx, source), outcome(mlx, source))
