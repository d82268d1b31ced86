"""Judge the misuse findings on the corpus by labels.tsv, which is model-labelled."""

import sys
from collections import Counter

from figures import print_shares, share
from linting import describe, lint, misuse
from tables import read_table

LABELS = ["bug", "deliberate", "wrong"]


def precision(executable, corpus):
    labels = {
        (f"{row['package']}/{row['path']}", int(row["row"]), row["code"]): row for row in read_table("labels.tsv")
    }
    if unknown := {row["label"] for row in labels.values()} - set(LABELS):
        sys.exit(f"labels.tsv: unknown labels {sorted(unknown)}; choose from {LABELS}")
    findings = misuse(lint(executable, corpus))
    counts = Counter()
    for finding in findings:
        row = labels.get(identity(finding))
        if row is None:
            print(f"unlabelled: {describe(finding)}")
            continue
        counts[row["label"]] += 1
        if row["label"] == "wrong":
            print(f"wrong: {describe(finding)} ({row['reason']})")
    for filename, row, code in sorted(labels.keys() - set(map(identity, findings))):
        print(f"labelled, but no longer reported: {filename}:{row} {code}")
    print(f"model-labelled: {share(counts.total(), len(findings))} of the misuse findings")
    print_shares(counts, LABELS)


def identity(finding):
    return finding["filename"], finding["location"]["row"], finding["code"]
