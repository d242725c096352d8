"""How the peers are timed: by the same rules as Ferrule is, in measure.c and `ferrule bench`."""

from collections.abc import Callable
from functools import partial
from statistics import median
from time import perf_counter

BATCH_SECONDS = 0.005
ENOUGH_SECONDS = 0.4
MIN_BATCHES, MAX_BATCHES = 5, 15
MODEL_REPEATS = 3


def elapsed(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


def median_seconds(batch: Callable[[int], object]) -> float:
    """The wall time of one call, where `batch(n)` makes n calls and waits for them."""
    calls, slow = 1, 0
    while slow < 2:  # sizing the batch is the warm-up
        slow = 0 if elapsed(partial(batch, calls)) < BATCH_SECONDS else slow + 1
        calls *= 1 if slow else 2
    times: list[float] = []
    while len(times) < MIN_BATCHES or (len(times) < MAX_BATCHES and sum(times) < ENOUGH_SECONDS):
        times.append(elapsed(partial(batch, calls)))
    return median(times) / calls


def tokens_per_second(tokens: int, timed_pass: Callable[[], float]) -> float:
    """`timed_pass` returns its own seconds, so it can leave its set-up out."""
    timed_pass()
    return tokens / median(timed_pass() for _ in range(MODEL_REPEATS))
