"""What a run measures: the rows, as ferrule_bench describes them, and the models."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypedDict

Figures = dict[str, float]
CEILINGS = "ceilings"


class Operand(TypedDict, total=False):
    """Either the pattern, repeated from `offset` to fill `shape`, or a list of indices."""

    shape: list[int]
    offset: int
    indices: list[int]


class Row(TypedDict):
    """See rows.h."""

    name: str
    title: str
    formula: str
    dtype: str
    ending: Literal["evaluate", "read", "discard"]
    shape: list[int]
    memory_bound: bool
    bytes_read: int
    bytes_written: int
    operands: list[Operand]
    positions: list[int]
    expected: list[float]
    tolerance: float


@dataclass(frozen=True)
class Model:
    """A Llama with tied embeddings and random weights."""

    family: str
    layers: int
    width: int
    hidden: int
    heads: int
    kv_heads: int
    vocabulary: int
    dtype: str = "bfloat16"

    @property
    def name(self) -> str:
        return f"{self.family}_{'bf16' if self.dtype == 'bfloat16' else 'f16'}"

    @property
    def head_size(self) -> int:
        return self.width // self.heads


NORM_EPSILON = 1e-5
ROPE_BASE = 500_000.0
WEIGHT_SCALE = 0.02
MAX_POSITIONS = 2048
PROMPT_TOKENS = 128

SHAPES = [
    Model("llama-3.2-1b", 16, 2048, 8192, heads=32, kv_heads=8, vocabulary=128256),
    Model("smollm2-135m", 30, 576, 1536, heads=9, kv_heads=3, vocabulary=49152),
]


def list_models(gpu_set: bool, shrink: int) -> list[Model]:
    return [
        replace(
            shape,
            dtype=dtype,
            layers=max(1, shape.layers // shrink),
            vocabulary=max(PROMPT_TOKENS, shape.vocabulary // shrink),
        )
        for shape in SHAPES
        for dtype in (["bfloat16"] if gpu_set else ["float16", "bfloat16"])
    ]


@dataclass(frozen=True)
class Plan:
    build: Path
    device: str
    gpu_set: bool
    shrink: int
    cores: int
    pattern: list[float]
    rows: dict[str, Row]
    models: dict[str, Model]

    @property
    def decode_tokens(self) -> int:
        return 128 if self.gpu_set else 32


def ferrule_environment(build: Path, device: str) -> dict[str, str]:
    """A build that was copied from another machine may bring the libraries it needs, in lib/."""
    folders = [str(build), str(build / "lib"), os.environ.get("LD_LIBRARY_PATH")]
    search_path = os.pathsep.join(filter(None, folders))
    return os.environ | {"FERRULE_DEVICE": device, "LD_LIBRARY_PATH": search_path}
