"""Which worker measures which cell, and the settings that each peer gets."""

import sys
from dataclasses import dataclass
from pathlib import Path

from bench.plan import CEILINGS, Plan, Row, ferrule_environment
from bench.report import FERRULE, FERRULE_OPENCL
from bench.workers import NativeWorker, Worker

OP_PEERS = {
    "numpy": "numpy_ops:NumPy",
    "torch": "torch_ops:Torch",
    "torch.compile": "torch_ops:TorchCompile",
    "jax.jit": "jax_ops:Jax",
}
COMPILING_PEERS = ["torch.compile", "jax.jit"]
CORES_A_COMPILER = 4

# A peer's malloc keeps its memory and uses huge pages, as Ferrule's own allocator does.
MALLOC_TUNABLES = {"mmap_max": 0, "trim_threshold": 1 << 40, "arena_max": 1, "hugetlb": 1}


@dataclass
class Job:
    peer: str
    task: str  # a row's name, perhaps followed by a colon and a phase
    worker: Worker

    @property
    def row(self) -> str:
        return self.task.split(":")[0]


def peer_environment(peer: str, plan: Plan) -> dict[str, str]:
    environment = {
        "JAX_PLATFORMS": plan.device,
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # the peers share the GPU's memory
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
    }
    if plan.device == "cpu" and peer != FERRULE:
        tunables = (f"glibc.malloc.{name}={value}" for name, value in MALLOC_TUNABLES.items())
        environment["GLIBC_TUNABLES"] = ":".join(tunables)
    return environment


def takes_part(peer: str, row: Row, plan: Plan) -> bool:
    if peer == FERRULE:
        return True
    if row["ending"] == "discard":  # only Ferrule records without computing
        return False
    if peer == "numpy":
        return not plan.gpu_set and row["dtype"] != "bfloat16"
    return peer != FERRULE_OPENCL or not row["name"].startswith("odd_")


@dataclass
class Launcher:
    """Starts workers as it makes their jobs."""

    plan: Plan
    plan_file: Path
    bench_command: list[str]

    def python(self, peer: str, entry: str, tasks: list[str], **settings: str) -> list[Job]:
        if not tasks:
            return []
        environment = peer_environment(peer, self.plan) | settings
        command = [sys.executable, "-m", "bench.peers", entry, str(self.plan_file)]
        worker = Worker(command, tasks, environment)
        return [Job(peer, task, worker) for task in tasks]

    def native(self, peer: str, tasks: list[str]) -> list[Job]:
        if not tasks:
            return []
        device = "opencl" if peer == FERRULE_OPENCL else self.plan.device
        environment = ferrule_environment(self.plan.build, device)
        worker = NativeWorker([*self.bench_command, "--serve"], [], environment)
        return [Job(peer, task, worker) for task in tasks]

    def ceiling_jobs(self) -> list[Job]:
        if self.plan.gpu_set:
            return self.python("torch", OP_PEERS["torch"], [CEILINGS])
        return self.native(FERRULE, [CEILINGS])

    def op_jobs(self, peer: str, names: list[str]) -> list[Job]:
        rows = [self.plan.rows[name] for name in names if name in self.plan.rows]
        tasks = [row["name"] for row in rows if takes_part(peer, row, self.plan)]
        if peer in (FERRULE, FERRULE_OPENCL):
            return self.native(peer, tasks)
        if peer not in OP_PEERS:
            return []
        shards = max(1, self.plan.cores // CORES_A_COMPILER) if peer in COMPILING_PEERS else 1
        return [
            job
            for i in range(shards)
            for job in self.python(peer, OP_PEERS[peer], tasks[i::shards])
        ]

    def model_jobs(self, peer: str, names: list[str]) -> list[Job]:
        models = [name for name in names if name in self.plan.models]
        if peer == FERRULE:
            return self.python(peer, "ferrule_models:Ferrule", models)
        if peer == "llama.cpp" and not self.plan.gpu_set:
            return self.python(peer, "llama_cpp_models:LlamaCpp", models)
        if peer != "torch.compile" or not self.plan.gpu_set:
            return []
        threads = {"TORCHINDUCTOR_COMPILE_THREADS": str(min(self.plan.cores, CORES_A_COMPILER))}
        tasks = [f"{name}:{phase}" for name in models for phase in ("decode", "prefill")]
        return [
            job
            for task in tasks
            for job in self.python(peer, "torch_llama:TorchLlama", [task], **threads)
        ]

    def jobs(self, names: list[str], peers: list[str], rounds: int) -> list[Job]:
        """Row by row, so that the cells of a ratio are timed within moments of each other."""
        jobs = [
            job
            for peer in peers
            for job in self.op_jobs(peer, names) + self.model_jobs(peer, names)
        ]
        jobs.sort(key=lambda job: names.index(job.row))
        ceilings = self.ceiling_jobs()  # before and after, as a shared host's bandwidth drifts
        return ceilings + (jobs + ceilings) * rounds
