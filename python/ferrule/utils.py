"""Trees: nests of lists, tuples and dicts, in which anything else is a leaf.

A leaf's path is its keys and positions with dots between, such as "layers.0.weight".
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest
from typing import Any

__all__ = [
    "tree_flatten",
    "tree_map",
    "tree_map_with_path",
    "tree_merge",
    "tree_reduce",
    "tree_unflatten",
]

_IsLeaf = Callable[[Any], bool] | None
_Flat = list[tuple[str, Any]] | dict[str, Any]


def _children(tree: Any, is_leaf: _IsLeaf) -> Iterable[tuple[Any, Any]] | None:
    """The keys and children of a branch; None for a leaf."""
    if is_leaf is not None and is_leaf(tree):
        return None
    if isinstance(tree, dict):
        return tree.items()
    return enumerate(tree) if isinstance(tree, list | tuple) else None


def _rebuild(model: Any, children: list[Any]) -> Any:
    if isinstance(model, dict):
        return dict(zip(model, children, strict=True))
    return type(model)(*children) if hasattr(model, "_fields") else type(model)(children)


def _leaves(tree: Any, path: str, is_leaf: _IsLeaf) -> Iterator[tuple[str, Any]]:
    children = _children(tree, is_leaf)
    if children is None:
        yield path, tree
        return
    for key, child in children:
        yield from _leaves(child, f"{path}.{key}", is_leaf)


def tree_map(fn: Callable[..., Any], tree: Any, *rest: Any, is_leaf: _IsLeaf = None) -> Any:
    """A tree of fn(leaf, *others), where the others lie at the same place in the `rest`."""
    children = _children(tree, is_leaf)
    if children is None:
        return fn(tree, *rest)
    mapped = [
        tree_map(fn, child, *(other[key] for other in rest), is_leaf=is_leaf)
        for key, child in children
    ]
    return _rebuild(tree, mapped)


def tree_map_with_path(
    fn: Callable[..., Any], tree: Any, *rest: Any, is_leaf: _IsLeaf = None, path: Any = None
) -> Any:
    """As tree_map, but with fn(path, leaf, *others). Paths start with `path`, if it is given."""
    children = _children(tree, is_leaf)
    if children is None:
        return fn(path, tree, *rest)
    start = f"{path}." if path else ""
    mapped = [
        tree_map_with_path(
            fn, child, *(other[key] for other in rest), is_leaf=is_leaf, path=f"{start}{key}"
        )
        for key, child in children
    ]
    return _rebuild(tree, mapped)


def tree_flatten(
    tree: Any, prefix: str = "", is_leaf: _IsLeaf = None, destination: _Flat | None = None
) -> _Flat:
    """The (path, leaf) pairs, in a new list or added to the list or dict `destination`.

    `prefix` comes before every path. Its first character, normally a dot, is dropped.
    """
    pairs = ((path[1:], leaf) for path, leaf in _leaves(tree, prefix, is_leaf))
    if destination is None:
        return list(pairs)
    if isinstance(destination, dict):
        destination.update(pairs)
    elif isinstance(destination, list):
        destination.extend(pairs)
    else:
        raise ValueError("tree_flatten: the destination must be a list or a dict")
    return destination


def tree_unflatten(tree: _Flat) -> Any:
    """Undoes tree_flatten. Where all keys are numbers they make a list, with {} in any gaps."""
    pairs = list(tree.items() if isinstance(tree, dict) else tree)
    if len(pairs) == 1 and not pairs[0][0]:
        return pairs[0][1]
    groups: dict[str, list[tuple[str, Any]]] = {}
    for path, leaf in pairs:
        key, _, rest = path.partition(".")
        groups.setdefault(key, []).append((rest, leaf))
    if len(groups.get("", ())) > 1 and not any(path for path, _ in pairs):
        raise ValueError("tree_unflatten: two leaves have the same path")
    branches = {key: tree_unflatten(group) for key, group in groups.items()}
    if not all(key.isdecimal() and key == str(int(key)) for key in branches):
        return branches
    return [branches.get(str(i), {}) for i in range(max(map(int, branches), default=-1) + 1)]


def tree_reduce(
    fn: Callable[[Any, Any], Any], tree: Any, initializer: Any = None, is_leaf: _IsLeaf = None
) -> Any:
    """Folds the leaves with fn(total, leaf), from `initializer` or else from the first."""
    total = initializer
    for _, leaf in _leaves(tree, "", is_leaf):
        total = leaf if total is None else fn(total, leaf)
    return total


def tree_merge(tree_a: Any, tree_b: Any, merge_fn: Callable[[Any, Any], Any] | None = None) -> Any:
    """The union of two trees. Where both have a leaf, it is merge_fn(a, b).

    None and empty branches give way to what the other tree has.
    """
    a, b = (
        None if isinstance(tree, dict | list | tuple) and not tree else tree
        for tree in (tree_a, tree_b)
    )
    if a is None or b is None:
        return tree_a if b is None and tree_a is not None else tree_b
    if isinstance(a, dict) and isinstance(b, dict):
        return {key: tree_merge(a.get(key), b.get(key), merge_fn) for key in {**a, **b}}
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return _rebuild(a, [tree_merge(x, y, merge_fn) for x, y in zip_longest(a, b)])
    if merge_fn is None:
        raise ValueError("tree_merge: both trees have something at one place, but no merge_fn")
    return merge_fn(a, b)
