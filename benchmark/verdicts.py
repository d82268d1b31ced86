"""Count and time the verdicts of --confirm on the corpus."""

import contextlib
import itertools
import json
import statistics
import time
from collections import Counter

from figures import print_shares
from keylint.confirm import confirm
from keylint.report.json_reading import read_findings
from keylint_rules import RULES
from linting import describe, lint, misuse


def verdicts(executable, corpus):
    findings = misuse(lint(executable, corpus, "--confirm"))
    for finding in findings:
        verdict, detail = finding["confirmation"]["verdict"], finding["confirmation"]["detail"]
        if verdict in ("refuted", "inconclusive"):
            print(f"{verdict}: {describe(finding)} ({detail})")
    counts = Counter(finding["confirmation"]["verdict"] for finding in findings)
    print_shares(counts, ["confirmed", "conditional", "refuted", "inconclusive"])
    if len(findings) > 1:
        print_times(corpus, findings)


def print_times(corpus, findings):
    """The command shows no time for a finding, so this uses the keylint that runs the benchmark, in this process."""
    claims = read_findings(json.dumps(findings).encode(), {rule.code: rule for rule in RULES})
    moments = [time.perf_counter()]
    with contextlib.chdir(corpus):
        confirm(claims, RULES, {}, on_done=lambda: moments.append(time.perf_counter()))
    first, *rest = (after - before for before, after in itertools.pairwise(moments))
    print(f"start-up and the first finding: {first:.2f} s")
    print(f"each further finding: median {statistics.median(rest) * 1000:.0f} ms, longest {max(rest) * 1000:.0f} ms")
