"""Finds the package in the folder that FERRULE_BUILD names, by default `build`."""

import os
import sys
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("FERRULE_BUILD", Path(__file__).parents[2] / "build")).resolve()
sys.path.insert(0, str(BUILD / "python"))
pytest.register_assert_rewrite("checks")


@pytest.fixture(scope="session")
def mlx():
    """The real mlx.core, as an oracle."""
    return pytest.importorskip("mlx.core", reason="MLX is not installed: pip install 'mlx[cpu]'")
