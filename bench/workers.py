"""Worker processes. They prepare side by side, but while one is timed all others are stopped.

A worker's first line says that it is ready; after that it answers each task with a line of JSON.
"""

import json
import os
import select
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from bench.plan import Figures


class WorkerError(Exception):
    pass


class Worker:
    def __init__(self, command: list[str], tasks: list[str], environment: dict[str, str]) -> None:
        """Starts `command`, which prepares `tasks`."""
        self.command = command
        self.environment = os.environ | environment
        self.about = ""
        self.start_error = ""
        self.start(tasks)

    def start(self, tasks: list[str]) -> None:
        self.greeted = False
        self.process = subprocess.Popen(
            self.command + tasks,
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,  # so that select sees all that is unread
            preexec_fn=os.setpgrp,  # so that signals reach its compilers too
        )

    def signal(self, number: int) -> None:
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, number)

    def close(self) -> None:
        self.signal(signal.SIGKILL)
        self.process.wait()

    def has_output(self, seconds: float) -> bool:
        assert self.process.stdout
        return bool(select.select([self.process.stdout], [], [], max(0, seconds))[0])

    def ready(self) -> bool:
        """Whether it can take a task at once. One that died or hung is replaced first."""
        if self.process.returncode is not None and not self.start_error:
            self.start([])
        if not self.greeted and self.has_output(0):
            self.greeted = True
            try:
                self.about = self.receive(1)["about"]
            except WorkerError as error:
                self.start_error = str(error)
        return self.greeted

    def receive(self, seconds: float) -> dict[str, Any]:
        assert self.process.stdout
        if not self.has_output(seconds):
            self.close()
            raise WorkerError(f"no answer in {seconds:.0f} s")
        try:
            reply: dict[str, Any] = json.loads(self.process.stdout.readline())
        except ValueError:
            self.close()
            raise WorkerError(f"the process ended, status {self.process.returncode}") from None
        if "error" in reply:
            raise WorkerError(reply["error"])
        return reply

    def ask(self, task: str, seconds: float) -> Figures:
        assert self.process.stdin
        if self.start_error:
            raise WorkerError(self.start_error)
        with suppress(BrokenPipeError):  # receive() reports a worker that has died
            self.process.stdin.write(f"{task}\n".encode())
        return self.receive(seconds)


class NativeWorker(Worker):
    """Starts in an instant, so it is replaced after any error: a GPU fault spoils its process."""

    def ask(self, task: str, seconds: float) -> Figures:
        try:
            return super().ask(task, seconds)
        except WorkerError:
            self.close()
            raise


@contextmanager
def alone(worker: Worker, everyone: list[Worker]) -> Iterator[None]:
    others = [other for other in everyone if other is not worker]
    try:
        for other in others:
            other.signal(signal.SIGSTOP)
        yield
    finally:
        for other in others:
            other.signal(signal.SIGCONT)
