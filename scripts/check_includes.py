"""Checks that the given C files include only from their own layer and those before it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

CORE = ["base", "scalar", "kernel", "backend", "graph", "exec", "ops", "transform"]
CLIENTS = ["lib", "lib/io", "lib/llm", "cli", "python", "bench"]  # public headers only
LAYERS = ["include", *(f"src/{name}" for name in CORE), *CLIENTS, "tests"]
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def layer_of(path: Path) -> str | None:
    holders = [name for name in LAYERS if path.resolve().is_relative_to(Path.cwd() / name)]
    return max(holders, key=len, default=None)


def may_include(layer: str, other: str) -> bool:
    if layer in CLIENTS and other.startswith("src/"):
        return False
    return LAYERS.index(other) <= LAYERS.index(layer)


def included_layer(source: Path, name: str) -> str | None:
    """None for a system header or a generated one."""
    roots = [source.parent, *map(Path, ["include", "src", "lib", "."])]
    return next((layer_of(root / name) for root in roots if (root / name).is_file()), None)


def violations(source: Path) -> Iterator[str]:
    layer = layer_of(source)
    if layer is None:
        yield f"{source}: belongs to no layer; add its folder to {Path(__file__).name}"
        return
    for number, line in enumerate(source.read_text().splitlines(), 1):
        match = INCLUDE.match(line)
        other = included_layer(source, match[1]) if match else None
        if other and not may_include(layer, other):
            yield f"{source}:{number}: {layer}/ may not include from {other}/"


if __name__ == "__main__":
    found = [message for name in sys.argv[1:] for message in violations(Path(name))]
    sys.exit("\n".join(found) or None)
