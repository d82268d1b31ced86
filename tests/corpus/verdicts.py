"""Count and time the verdicts of --confirm on the corpus."""

import json
import tempfile
from collections import Counter
from pathlib import Path

from figures import print_shares
from linting import describe, lint, misuse
from timing import best_costs


def verdicts(executable, corpus, repeats):
    findings = misuse(lint(executable, corpus, "--confirm"))
    for finding in findings:
        verdict, detail = finding["confirmation"]["verdict"], finding["confirmation"]["detail"]
        if verdict in ("refuted", "inconclusive"):
            print(f"{verdict}: {describe(finding)} ({detail})")
    counts = Counter(finding["confirmation"]["verdict"] for finding in findings)
    print_shares(counts, ["confirmed", "conditional", "refuted", "inconclusive"])
    if len(findings) > 1:
        print_times(executable, corpus, findings, repeats)


def print_times(executable, corpus, findings, repeats):
    """--confirm-from skips the analysis, and a run with one finding shows what starting the worker costs."""
    with tempfile.TemporaryDirectory() as scratch:
        commands = []
        for batch in (findings[:1], findings):
            path = Path(scratch, f"{len(batch)}.json")
            path.write_text(json.dumps(batch), encoding="utf-8")
            commands.append([executable, "--isolated", "--jobs", "1", "--confirm-from", path])
        first, every = best_costs(commands, corpus, repeats)
    mean = (every.wall - first.wall) / (len(findings) - 1)
    print(f"start-up and the first finding: {first.wall:.2f} s; each further finding: {mean * 1000:.0f} ms on average")
