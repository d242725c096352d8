"""Writes the type stubs of ferrule.core, from the signatures that its docstrings start with.

Usage: make_stubs.py FOLDER
"""

import importlib
import inspect
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

IMPORTS = """\
import os
import pathlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import IO, Any, BinaryIO, ClassVar, Literal, SupportsIndex, TypeAlias

from typing_extensions import Buffer
"""

ALIASES = """\
ArrayLike: TypeAlias = array | complex | Buffer
Ints: TypeAlias = int | Sequence[int]
StreamOrDevice: TypeAlias = Stream | Device | DeviceType
"""

# Slots have no docstrings of their own.
ARITHMETIC = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
SLOTS = {
    **{
        f"__{form}{name}__": "(self, other: ArrayLike, /) -> array"
        for name in ARITHMETIC.split()
        for form in ("", "r", "i")
    },
    **{f"__{name}__": "(self, other: ArrayLike, /) -> array" for name in ("lt", "le", "gt", "ge")},
    **{f"__{name}__": "(self, other: object, /) -> Any" for name in ("eq", "ne")},
    **{f"__{name}__": "(self) -> array" for name in ("neg", "pos", "abs", "invert")},
    **{f"__{name}__": "(self) -> int" for name in ("int", "index", "len", "hash")},
    "__bool__": "(self) -> bool",
    "__float__": "(self) -> float",
    "__iter__": "(self) -> Iterator[array]",
    "__getitem__": "(self, key: Any, /) -> array",
    "__setitem__": "(self, key: Any, value: Any, /) -> None",
    "__buffer__": "(self, flags: int, /) -> memoryview",
}


def split_doc(thing: object) -> tuple[str, str]:
    """The signature from its opening bracket on, if there is one, and the prose."""
    doc = thing.__doc__ or ""
    match = re.match(r"\w+(\(.*)\n*", doc)
    return (match[1], doc[match.end() :]) if match else ("", doc)


def define(name: str, signature: str, prose: str = "") -> str:
    body = f'r"""{prose}"""' if prose else "..."
    return f"def {name}{signature}:\n{textwrap.indent(body, '    ')}"


def members(cls: type) -> Iterator[str]:
    signature, prose = split_doc(cls)
    yield f'r"""{prose}"""'
    if signature:
        yield define("__init__", f"(self, {signature[1:]} -> None")
    if cls.__name__ == "array":
        yield from (define(name, signature) for name, signature in SLOTS.items())
    for name in sorted(vars(cls)):
        member = getattr(cls, name)
        signature, prose = split_doc(member)
        if isinstance(member, cls):
            yield f"{name}: ClassVar[{cls.__name__}]"
        elif isinstance(member, property):
            yield "@property\n" + define(name, "(self) ->" + signature.split("->")[-1], prose)
        elif inspect.isdatadescriptor(member) and not name.startswith("_"):
            kind, prose = prose.split(": ", 1)
            yield "@property\n" + define(name, f"(self) -> {kind}", prose)
        elif callable(member) and signature and name not in SLOTS:
            yield define(name, re.sub(r"^\(\w+(: \w+)?", "(self", signature), prose)


def declarations(module: ModuleType) -> Iterator[str]:
    for name, value in sorted(vars(module).items()):
        if name.startswith("_") and name != "__version__":
            continue
        if isinstance(value, ModuleType):
            yield f"from . import {name} as {name}"
        elif isinstance(value, type):
            bases = ", ".join(base.__name__ for base in value.__bases__)
            yield f"class {name}({bases}):\n" + textwrap.indent("\n".join(members(value)), "    ")
        elif callable(value):
            yield define(name, *split_doc(value))
        else:
            yield f"{name}: {'None' if value is None else type(value).__name__}"


def main(folder: Path) -> None:
    core = importlib.import_module("ferrule.core")
    folder.mkdir(exist_ok=True)
    shared = [name for name, value in vars(core).items() if isinstance(value, type | core.Dtype)]
    shared += re.findall(r"^\w+", ALIASES, re.MULTILINE)
    for name, module in vars(core).items():
        if isinstance(module, ModuleType):
            lines = [IMPORTS, f"from . import {', '.join(shared)}", *declarations(module)]
            (folder / f"{name}.pyi").write_text("\n".join(lines) + "\n")
    (folder / "__init__.pyi").write_text("\n".join([IMPORTS, ALIASES, *declarations(core)]) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
