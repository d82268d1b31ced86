"""Run a keylint executable and read its findings."""

import json
import os
import subprocess
import sys


def lint(executable, folder, *arguments, environment=()):
    """Return the JSON findings of a run in `folder`, with no configuration, and nowhere to keep a cache."""
    run = subprocess.run(
        [executable, "--isolated", "--output-format", "json", *arguments],
        cwd=folder,
        env=os.environ | {"KEYLINT_CACHE_DIR": os.devnull} | dict(environment),
        capture_output=True,
        encoding="utf-8",
    )
    # Status 1 means findings, but it is also what an uncaught exception gives.
    if run.returncode not in (0, 1) or not run.stdout:
        sys.exit(f"{run.stderr}{executable} failed with exit status {run.returncode}")
    return json.loads(run.stdout)


def misuse(findings):
    """Leave out what is not about randomness: unchecked files and outdated spellings."""
    return [finding for finding in findings if finding["code"] not in {"KEY001", "KEY002", "KEY401", "KEY406"}]


def failing(findings):
    return [finding for finding in misuse(findings) if finding["severity"] != "note"]


def describe(finding):
    location = finding["location"]
    return f"{finding['filename']}:{location['row']}:{location['column']} {finding['code']} {finding['message']}"
