"""Show the findings that differ between two runs on the corpus."""

import json
from pathlib import Path

from linting import describe, lint


def between_builds(corpus, old, new):
    print_differences(findings_of(old, corpus), findings_of(new, corpus))


def without_shortcuts(executable, corpus):
    """Return whether a shortcut changed a finding. Reading more files may only add KEY001 and KEY002."""
    quick, thorough = (
        lint(executable, corpus, "--extend-select", "KEY9", environment={"KEYLINT_NO_SHORTCUTS": value})
        for value in ("", "1")
    )
    lost, gained = print_differences(quick, thorough)
    changed = lost or any(not finding["code"].startswith("KEY0") for finding in gained)
    print("a shortcut changes findings" if changed else "no shortcut changes a finding")
    return bool(changed)


def findings_of(build, corpus):
    if build.endswith(".json"):
        return json.loads(Path(build).read_text(encoding="utf-8"))
    return lint(build, corpus)


def print_differences(old, new):
    """Print and return the findings that only `old` has, and those that only `new` has. Every field counts."""
    lost = [finding for finding in old if finding not in new]
    gained = [finding for finding in new if finding not in old]
    signed = [("-", finding) for finding in lost] + [("+", finding) for finding in gained]
    for sign, finding in sorted(signed, key=lambda pair: (pair[1]["filename"], pair[1]["location"]["row"])):
        print(sign, describe(finding))
    print(f"{len(lost)} lost, {len(gained)} gained, {len(old) - len(lost)} unchanged")
    return lost, gained
