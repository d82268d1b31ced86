"""Judge the findings that fail a run by labels.tsv, which is model-labelled.

A row's `label` is `bug`, `deliberate` or `wrong`. Its `harm` is `high` where results are affected, `low` where numbers
repeat to little effect, and `none` otherwise. An `echo` repeats another row's fault at a caller.
"""

from figures import share
from linting import describe, failing, lint
from tables import read_table


def precision(executable, corpus):
    labels = {(row["path"], row["cell"], int(row["row"])): row for row in read_table("labels.tsv")}
    findings = failing(lint(executable, corpus))
    judged = []
    for finding in findings:
        # A finding may move to another site of the same fault, and keeps its label.
        row = next((labels[site] for site in sites(finding) if site in labels), None)
        if row is None:
            print(f"unlabelled: {describe(finding)}")
            continue
        judged.append((finding["severity"], row))
        if row["label"] != "bug":
            print(f"{row['label']}: {describe(finding)} ({row['reason']})")

    reported = {site for finding in findings for site in sites(finding)}
    as_errors = {site for finding in findings if finding["severity"] == "error" for site in sites(finding)}
    high, low = (
        {site for site, row in labels.items() if row["harm"] == harm and not row["echo"]} for harm in ("high", "low")
    )
    for site in sorted((high | low) - reported):
        print(f"no longer reported, harm {labels[site]['harm']}: {site[0]}:{site[2]}")

    shares = {
        "findings that fail the run and are model-labelled": (len(judged), len(findings)),
        "of those, wrong": (sum(row["label"] == "wrong" for _, row in judged), len(judged)),
        "of those, wrong or deliberate": (sum(row["label"] != "bug" for _, row in judged), len(judged)),
        "errors whose numbers repeat": (
            sum(severity == "error" and row["harm"] != "none" for severity, row in judged),
            sum(severity == "error" for severity, _ in judged),
        ),
        "faults of high harm that are reported": (len(high & reported), len(high)),
        "faults of high harm that are errors": (len(high & as_errors), len(high)),
        "faults of low harm that are reported": (len(low & reported), len(low)),
    }
    for title, counts in shares.items():
        print(f"{title}: {share(*counts)}")


def sites(finding):
    places = (finding, *finding["related"])
    return [(place["filename"], str(place["cell"] or ""), place["location"]["row"]) for place in places]
