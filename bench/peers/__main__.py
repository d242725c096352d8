"""Serves one peer to the driver. Usage: python -m bench.peers MODULE:CLASS PLAN [TASK]...

It prepares the tasks, says what it is, and then answers each task on stdin with a line of JSON.
"""

import json
import os
import pickle
import pkgutil
import sys
import traceback
from pathlib import Path

from bench.peers.base import Peer


def failure(error: Exception) -> dict[str, str]:
    traceback.print_exception(error, limit=-3)
    return {"error": f"{type(error).__name__}: {error}"}


def serve(peer_class: str, plan_file: str, *tasks: str) -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever a library prints must not pass for a reply

    def reply(message: object) -> None:
        print(json.dumps(message), file=replies)

    try:
        plan = pickle.loads(Path(plan_file).read_bytes())
        peer: Peer = pkgutil.resolve_name(f"bench.peers.{peer_class}")(plan)
        about = peer.about()
    except Exception as error:
        reply(failure(error))
        return

    failures = {}
    for task in tasks:
        try:
            peer.prepare(task)
        except Exception as error:
            failures[task] = failure(error)
    reply({"about": about})

    for task in map(str.strip, sys.stdin):
        try:
            reply(failures.get(task) or peer.measure(task))
        except Exception as error:
            reply(failure(error))


serve(*sys.argv[1:])
