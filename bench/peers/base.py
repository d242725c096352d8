"""What every peer offers, and how an array library checks and times a row."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

from bench.plan import Figures, Operand, Plan, Row
from bench.timing import median_seconds

Array = Any
Formula = Callable[..., Array]

EMBEDDING_SCALE = 45.25


class Peer(ABC):
    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    @abstractmethod
    def about(self) -> str:
        """The version, and the settings that bear on speed."""

    @abstractmethod
    def prepare(self, task: str) -> None:
        """Does the slow part of `measure` ahead of time, while other peers do the same."""

    @abstractmethod
    def measure(self, task: str) -> Figures:
        """Runs with the machine to itself."""


def chain(x: Array, y: Array) -> Array:
    for _ in range(50):
        x = x * y + y
    return x


class ArrayPeer(Peer):
    asynchronous = False

    @abstractmethod
    def formula(self, name: str) -> Formula: ...

    @abstractmethod
    def operand(self, operand: Operand, dtype: str) -> Array: ...

    @abstractmethod
    def pick(self, array: Array, positions: list[int]) -> list[float]:
        """The elements at row-major positions."""

    def wait(self, array: Array) -> object:
        return array

    def read(self, array: Array) -> object:
        return array

    def checked_call(self, row: Row) -> Callable[[], Array]:
        operands = [self.operand(operand, row["dtype"]) for operand in row["operands"]]
        call = partial(self.formula(row["formula"]), *operands)
        values = self.pick(call(), row["positions"])
        error = math.dist(values, row["expected"]) / math.hypot(*row["expected"])
        if not error <= row["tolerance"]:
            raise ValueError(f"wrong result: relative error {error:.2g}")
        return call

    def prepare(self, task: str) -> None:
        self.checked_call(self.plan.rows[task])

    def measure(self, task: str) -> Figures:
        row = self.plan.rows[task]
        call = self.checked_call(row)
        finish = self.read if row["ending"] == "read" else self.wait

        def one_by_one(calls: int) -> None:
            for _ in range(calls):
                finish(call())

        def queued(calls: int) -> None:
            for _ in range(calls - 1):
                call()
            finish(call())

        seconds = median_seconds(one_by_one)
        if self.asynchronous and row["ending"] == "evaluate":
            seconds = min(seconds, median_seconds(queued))
        return {"seconds": seconds}
