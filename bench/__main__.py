"""Measures the ceilings, the peers and Ferrule in one run, and prints their ratios."""

import argparse
import json
import math
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.jobs import Job, Launcher
from bench.plan import Plan, ferrule_environment, list_models
from bench.report import FERRULE_OPENCL, PEERS, Results, render
from bench.workers import WorkerError, alone

POLL_SECONDS = 0.05
CELL_SECONDS = 300
MAX_ERROR_LENGTH = 200


def positive(text: str) -> int:
    if int(text) <= 0:
        raise ValueError(text)
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", metavar="ROW", help="names or patterns, such as 'gemv*' or 'smol*'")
    add("--list", action="store_true", help="print the rows' names")
    add("--peer", action="append", choices=PEERS, help="only this column; may be repeated")
    add("--opencl", action="store_true", help="add a column for Ferrule through OpenCL")
    add("--device", choices=["cpu", "cuda"], help="default: FERRULE_DEVICE, else a GPU if any")
    add("--set", choices=["cpu", "gpu"], help="the shapes, dtypes and peers; default: by device")
    add("--build", type=Path, default="build", help="the folder of ferrule and ferrule_bench")
    add("--seed", type=positive, default=1, help="of the odd shapes")
    add("--shrink", type=positive, default=1, help="divide sizes by this, for a rehearsal")
    add("--rounds", type=positive, default=1, help="time each cell this often, and keep its best")
    add("--limit", type=positive, help="seconds in all; cells then run as soon as they are ready")
    add("--markdown", action="store_true", help="print the tables for the docs")
    options = parser.parse_args()

    found = "cuda" if shutil.which("nvidia-smi") else "cpu"
    options.device = options.device or os.environ.get("FERRULE_DEVICE") or found
    if options.device not in ("cpu", "cuda"):
        parser.error(f"the peers do not run on {options.device}; see --device and --opencl")
    options.set = options.set or ("cpu" if options.device == "cpu" else "gpu")
    options.build = options.build.resolve()
    options.peer = options.peer or [peer for peer in PEERS if peer != FERRULE_OPENCL]
    if options.opencl:
        options.peer.append(FERRULE_OPENCL)
    return options


def bench_command(options: argparse.Namespace) -> list[str]:
    settings = [f"--set={options.set}", f"--seed={options.seed}", f"--shrink={options.shrink}"]
    return [str(options.build / "ferrule_bench"), *settings]


def make_plan(options: argparse.Namespace) -> Plan:
    environment = ferrule_environment(options.build, options.device)
    try:
        output = subprocess.check_output([*bench_command(options), "--describe"], env=environment)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"bench: cannot run ferrule_bench (see --build): {error}")
    description = json.loads(output)
    gpu_set = options.set == "gpu"
    return Plan(
        build=options.build,
        device=options.device,
        gpu_set=gpu_set,
        shrink=options.shrink,
        cores=len(os.sched_getaffinity(0)),
        pattern=description["pattern"],
        rows={row["name"]: row for row in description["rows"]},
        models={model.name: model for model in list_models(gpu_set, options.shrink)},
    )


def measure(job: Job, seconds: float, results: Results) -> str:
    """Returns a line of progress."""
    if job.worker.about:
        results.about.setdefault(job.peer, job.worker.about)
    try:
        figures = job.worker.ask(job.task, seconds)
    except WorkerError as error:
        message = " ".join(str(error).split())[:MAX_ERROR_LENGTH]
        results.errors[job.row][job.peer] = message
        return f"failed: {message}"
    results.add(job.row, job.peer, figures)
    return "  ".join(f"{key} {value:.4g}" for key, value in figures.items())


def run(jobs: list[Job], limit: int | None, results: Results) -> None:
    """Without a limit the jobs run in order; with one, no job waits for a slower peer."""
    start = time.monotonic()
    workers = list({job.worker for job in jobs})
    pending = list(jobs)
    cell_seconds = limit / 6 if limit else CELL_SECONDS
    try:
        while pending and (left := start + (limit or math.inf) - time.monotonic()) > 0:
            job = next((job for job in pending[: None if limit else 1] if job.worker.ready()), None)
            if not job:
                time.sleep(POLL_SECONDS)
                continue
            with alone(job.worker, workers):
                outcome = measure(job, min(left, cell_seconds), results)
            pending.remove(job)
            if all(other.worker is not job.worker for other in pending):
                job.worker.close()
            clock = time.monotonic() - start
            print(f"[{clock:3.0f} s] {job.task:26} {job.peer:15} {outcome}", file=sys.stderr)
    except KeyboardInterrupt:
        pass  # what was measured is still reported
    finally:
        for worker in workers:
            worker.close()
    for job in pending:
        results.errors[job.row][job.peer] = "the run ended first"


def main() -> int:
    options = parse_options()
    plan = make_plan(options)
    names = [*plan.rows, *plan.models]
    for pattern in options.patterns:
        if not any(fnmatch(name, pattern) for name in names):
            sys.exit(f"bench: no row matches '{pattern}'; see --list")
    names = [name for name in names if any(fnmatch(name, p) for p in options.patterns or ["*"])]
    if options.list:
        print("\n".join(names))
        return 0

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    results = Results()
    with TemporaryDirectory() as scratch:
        plan_file = Path(scratch) / "plan"
        plan_file.write_bytes(pickle.dumps(plan))
        launcher = Launcher(plan, plan_file, bench_command(options))
        peers = [peer for peer in PEERS if peer in options.peer]
        run(launcher.jobs(names, peers, options.rounds), options.limit, results)
    print(render(plan, results, options.markdown))
    return int(any(results.errors.values()))


sys.exit(main())
