"""ferrule.utils and ferrule.as_mlx."""

import operator
from collections import namedtuple

import pytest
from checks import run_isolated, run_python
from ferrule import utils

Pair = namedtuple("Pair", "first second")
TREE = {"layers": [{"w": 1, "b": 2}, {}, {"w": 3}], "scale": 4}
FLAT = [("layers.0.w", 1), ("layers.0.b", 2), ("layers.2.w", 3), ("scale", 4)]


def test_flatten_and_unflatten_undo_each_other():
    assert utils.tree_flatten(TREE) == FLAT
    assert utils.tree_flatten(TREE, destination={"x": 0}) == {"x": 0, **dict(FLAT)}
    assert utils.tree_flatten([[1]], ".top", lambda node: node == [1]) == [("top.0", [1])]
    assert utils.tree_unflatten(FLAT[::-1]) == utils.tree_unflatten(dict(FLAT)) == TREE
    for tree in (5, [], {"0": 1, "a": 2}, {"1": 1, "01": 2}):
        assert utils.tree_unflatten(utils.tree_flatten(tree)) == tree
    with pytest.raises(ValueError, match="same path"):
        utils.tree_unflatten([("a", 1), ("a", 2)])


def test_map_keeps_the_types_of_branches():
    got = utils.tree_map(operator.add, [Pair(1, (2,)), {"a": 3}], [[10, [20]], {"b": 0, "a": 30}])
    assert got == [Pair(11, (22,)), {"a": 33}]
    assert type(got[0]) is Pair
    assert utils.tree_map(len, {"a": [1, 2]}, is_leaf=lambda node: type(node) is list) == {"a": 2}
    paths = utils.tree_map_with_path(lambda path, _: path, TREE)
    assert [(path, path) for path, _ in FLAT] == utils.tree_flatten(paths)


def test_reduce():
    assert utils.tree_reduce(operator.add, TREE) == 10
    assert utils.tree_reduce(operator.sub, TREE, 0) == -10
    assert utils.tree_reduce(max, []) is None


def test_merge():
    other = {"layers": [{}, {"w": 5}, {}, 6], "shift": 7}
    want = {"layers": [{"w": 1, "b": 2}, {"w": 5}, {"w": 3}, 6], "scale": 4, "shift": 7}
    assert utils.tree_merge(TREE, other) == want
    assert utils.tree_merge([1, 5], [3], max) == [3, 5]
    with pytest.raises(ValueError, match="no merge_fn"):
        utils.tree_merge(TREE, TREE)


PROGRAM = """
import sys
import mlx.core as mx
import mlx.core.random
from mlx.utils import tree_map
import neighbour
print(__name__, mx.__name__, tree_map(mx.array.item, [mx.arange(4).sum()]), sys.argv[1:])
"""


def test_a_program_for_mlx_runs_unchanged(tmp_path, monkeypatch):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "neighbour.py").touch()
    want = "__main__ ferrule.core [6] ['-x']\n"
    assert run_python("-m", "ferrule.as_mlx", tmp_path / "program.py", "-x").stdout == want
    monkeypatch.chdir(tmp_path)
    assert run_python("-m", "ferrule.as_mlx", "-m", "program", "-x").stdout == want
    assert "usage:" in run_python("-m", "ferrule.as_mlx").stderr


def test_importing_as_mlx_is_enough():
    assert run_isolated("import ferrule.as_mlx, mlx.core; print(mlx.core is mx)") == "True"


def test_as_mlx_does_not_mix_with_an_mlx_that_came_first():
    result = run_python("-c", "import sys; sys.modules['mlx'] = sys; import ferrule.as_mlx")
    assert "must be imported before mlx" in result.stderr
