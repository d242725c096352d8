"""Runs programs that were written for MLX: once this is imported, `mlx` means `ferrule`.

Usage: python -m ferrule.as_mlx (SCRIPT | -m MODULE) [ARGUMENT]...
"""

import sys

import ferrule.core
import ferrule.utils


def _take_the_name() -> None:
    if sys.modules.get("mlx", ferrule) is not ferrule:
        raise ImportError("ferrule.as_mlx must be imported before mlx")
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == "ferrule":
            sys.modules["mlx" + name.removeprefix("ferrule")] = module


def _run(arguments: list[str]) -> None:
    import runpy
    from pathlib import Path

    match arguments:
        case ["-m", module, *_]:
            sys.argv = arguments[1:]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [script, *_] if not script.startswith("-"):
            sys.argv = arguments
            if not sys.flags.safe_path:
                sys.path[0] = str(Path(script).resolve().parent)  # as `python SCRIPT` has it
            runpy.run_path(script, run_name="__main__")
        case _:
            sys.exit("usage: python -m ferrule.as_mlx (SCRIPT | -m MODULE) [ARGUMENT]...")


_take_the_name()
if __name__ == "__main__":
    _run(sys.argv[1:])
