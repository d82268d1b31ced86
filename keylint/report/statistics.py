"""`--statistics`: a count for each rule, in place of the findings."""

import json
from collections import Counter
from collections.abc import Sequence

from keylint.findings import Finding


def render(findings: Sequence[Finding], as_json: bool) -> str:
    counts = Counter((finding.code, finding.name) for finding in findings)
    fixable = Counter(finding.code for finding in findings if finding.fix and finding.fix.applicability == "safe")
    rows = sorted(counts.items(), key=lambda row: (-row[1], row[0]))
    if as_json:
        items = [{"code": code, "name": name, "count": n, "fixable": fixable[code]} for (code, name), n in rows]
        return json.dumps(items, indent=2) + "\n"
    width = len(str(max(counts.values(), default=0)))
    return "".join(
        f"{count:>{width}}  {code}  {name}" + (f" ({fixable[code]} fixable)\n" if fixable[code] else "\n")
        for (code, name), count in rows
    )
