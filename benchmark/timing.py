"""Measure what a command costs."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    """Seconds of wall and CPU time, workers included, and the peak memory of the largest process."""

    wall: float
    cpu: float
    megabytes: float


def cost(command, folder):
    """keylint starts with an empty cache, unless the command names one."""
    with tempfile.TemporaryFile("w+") as errors, tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"KEYLINT_CACHE_DIR": cache}
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        message = errors.read()
    # Linters exit with 1 on findings, so the status alone would let a quick crash pass for a quick run.
    if process.returncode not in (0, 1) or "Traceback (most recent call last)" in message:
        sys.exit(f"{message}{command[0]} failed with exit status {process.returncode}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def best_costs(commands, folder, repeats):
    """The quickest run of each command. They take turns, so that a busy spell on the machine slows them alike."""
    rounds = [[cost(command, folder) for command in commands] for _ in range(repeats)]
    return [min(runs, key=lambda run: run.wall) for runs in zip(*rounds, strict=True)]
