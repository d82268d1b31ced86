"""Trying the hooks on known repeats before a run, in a process of its own so that the program's JAX is untouched."""

import os
import subprocess
import sys

from keylint_audit.watch import additions, settings_for


class Refusal(Exception):
    """The audit cannot vouch for a run here."""


def require_working_hooks() -> None:
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("JAX_", "XLA_"))}
    command = [sys.executable, "-P", "-m", "keylint_audit.hooks.trial"]
    # The CPU leaves an accelerator free for the program.
    environment["JAX_PLATFORMS"] = "cpu"
    environment |= additions(environment, settings_for(""))
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        reason = (done.stdout.strip() or done.stderr.strip()).decode(errors="replace").rpartition("\n")[2]
        raise Refusal(reason or f"the check of JAX ended with exit status {done.returncode}")
