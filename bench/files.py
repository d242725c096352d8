"""Times saving and loading beside NumPy and the safetensors package, through the page cache.

Usage: PYTHONPATH=build/python python bench/files.py
"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

mx: Any = import_module("ferrule.core")

Arrays = dict[str, Any]
Save = Callable[[Path, Arrays], object]

# A name, the extension, our way to save, and the peer's ways to save and to load.
FORMATS: list[tuple[str, str, Save, Save, Callable[[Path], object]]] = [
    ("npy", "npy", lambda p, d: mx.save(p, d["0"]), lambda p, d: np.save(p, d["0"]), np.load),
    ("safetensors", "safetensors", mx.save_safetensors, lambda p, d: save_file(d, p), load_file),
    (
        "npz",
        "npz",
        lambda p, d: mx.savez(p, **d),
        lambda p, d: np.savez(p, **d),
        lambda p: dict(np.load(p)),
    ),
    (
        "compressed npz",
        "npz",
        lambda p, d: mx.savez_compressed(p, **d),
        lambda p, d: np.savez_compressed(p, **d),
        lambda p: dict(np.load(p)),
    ),
]


def best_ms(work: Callable[[], object], prepare: Callable[[], object] = lambda: None) -> str:
    times = []
    for _ in range(5):
        prepare()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return f"{min(times) * 1e3:.3g}"


def load(path: Path) -> None:
    mx.eval(mx.load(path))


def main(folder: Path) -> None:
    print("| Format | Arrays | Save (ms), ours / peer | Save over | Load |\n|---|---|---|---|---|")
    for name, extension, save, peer_save, peer_load in FORMATS:
        large = 4 << 10 if "compressed" in name else 64 << 10
        for count, kb in (1, large), (1 if name == "npy" else 1000, 4):
            rng = np.random.default_rng(0)
            values = {str(i): rng.standard_normal(kb * 256, np.float32) for i in range(count)}
            path = folder / f"x.{extension}"
            ours = partial(save, path, {key: mx.array(v) for key, v in values.items()})
            theirs, remove = partial(peer_save, path, values), partial(path.unlink, missing_ok=True)
            print(
                f"| {name} | {count} of {kb} KB",
                f"{best_ms(ours, remove)} / {best_ms(theirs, remove)}",
                f"{best_ms(ours)} / {best_ms(theirs)}",
                f"{best_ms(partial(load, path), mx.clear_cache)}"
                f" / {best_ms(partial(peer_load, path))} |",
                sep=" | ",
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
