"""The rows in PyTorch, eager and compiled, and the memory ceilings of a GPU."""

import math
import os
import subprocess
from collections.abc import Callable

import torch
from torch.nn import functional

from bench.peers.base import EMBEDDING_SCALE, Array, ArrayPeer, Formula, chain
from bench.plan import CEILINGS, NORM_EPSILON, Figures, Operand, Plan
from bench.timing import median_seconds

CEILING_BYTES = 4 << 30


def rms_norm(x: Array, weight: Array) -> Array:
    wide = x.float()
    scale = torch.rsqrt((wide * wide).mean(-1, keepdim=True) + NORM_EPSILON)
    return (wide * scale).to(x.dtype) * weight


def gather(table: Array, indices: Array) -> Array:
    return (functional.embedding(indices, table) * EMBEDDING_SCALE).half()


FORMULAS: dict[str, Formula] = {
    "add": lambda x, y: x + y,
    "chain": chain,
    "gate": lambda x, y: x * torch.sigmoid(x) + y,
    "gelu": lambda x: functional.gelu(x, approximate="tanh"),
    "transpose_copy": lambda x: x.T.contiguous(),
    "transpose_add": lambda x, y: (y + x.T).contiguous(),
    "gather": gather,
    "softmax": lambda x: torch.softmax(x, -1),
    "rms_norm": rms_norm,
    "logsumexp": lambda x: torch.logsumexp(x.float(), -1),
    "column_sum": lambda x: x.sum(0),
    "matmul": lambda a, b: a @ b,
    "gemv_t": lambda matrix, vector: vector @ matrix,
}


def set_up(plan: Plan) -> None:
    torch.set_grad_enabled(False)
    torch.set_num_threads(plan.cores)


def synchronize(device: str) -> None:
    if device == "cuda":
        torch.cuda.synchronize()


def version(device: str) -> str:
    return f"{torch.__version__} on {torch.cuda.get_device_name() if device == 'cuda' else 'cpu'}"


class Torch(ArrayPeer):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        set_up(plan)
        self.asynchronous = plan.device == "cuda"
        self.pattern = torch.tensor(plan.pattern, device=plan.device)

    def about(self) -> str:
        return version(self.plan.device)

    def formula(self, name: str) -> Formula:
        return FORMULAS[name]

    def operand(self, operand: Operand, dtype: str) -> Array:
        if "indices" in operand:
            return torch.tensor(operand["indices"], dtype=torch.int32, device=self.plan.device)
        pattern = self.pattern.roll(-operand["offset"]).to(getattr(torch, dtype))
        size = math.prod(operand["shape"])
        return pattern.repeat(size // len(pattern) + 1)[:size].view(operand["shape"]).clone()

    def pick(self, array: Array, positions: list[int]) -> list[float]:
        return list(array.view(-1)[positions].tolist())

    def wait(self, array: Array) -> object:
        synchronize(self.plan.device)
        return array

    def read(self, array: Array) -> object:
        return array.cpu()

    def prepare(self, task: str) -> None:
        """Nothing is compiled."""

    def measure(self, task: str) -> Figures:
        return self.ceilings() if task == CEILINGS else super().measure(task)

    def ceilings(self) -> Figures:
        source = torch.rand(CEILING_BYTES // 4 // self.plan.shrink, device=self.plan.device)
        destination = torch.empty_like(source)

        def rate(call: Callable[[], Array]) -> float:
            seconds = median_seconds(lambda calls: self.wait([call() for _ in range(calls)]))
            return float(source.nbytes / seconds)

        return {
            "read": max(rate(source.sum), rate(source.amax)),
            "copy": 2 * rate(lambda: destination.copy_(source)),
        }


class TorchCompile(Torch):
    def about(self) -> str:
        if self.plan.device == "cuda":
            return super().about()
        compiler = os.environ.get("CXX", "g++")
        name = subprocess.check_output([compiler, "--version"], text=True).splitlines()[0]
        major = subprocess.check_output([compiler, "-dumpversion"], text=True).split(".")[0]
        caveat = "; NOT AT ITS BEST: set CXX to g++ 13 or later" if int(major) < 13 else ""
        return f"{super().about()}, with {name}{caveat}"

    def formula(self, name: str) -> Formula:
        compiled: Formula = torch.compile(FORMULAS[name], dynamic=False, fullgraph=True)
        return compiled

    def prepare(self, task: str) -> None:
        self.checked_call(self.plan.rows[task])
