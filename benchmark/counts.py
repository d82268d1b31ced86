"""Count the findings on the corpus, by rule and by fix tier."""

import json
from collections import Counter

from figures import print_shares
from linting import lint, misuse


def by_rule(executable, corpus, save):
    findings = lint(executable, corpus)
    if save:
        save.write_text(json.dumps(findings, indent=1), encoding="utf-8")
    for (code, name), count in sorted(Counter((finding["code"], finding["name"]) for finding in findings).items()):
        print(f"{count:>6}  {code} {name}")
    files = sum(path.suffix in (".py", ".ipynb") for path in corpus.rglob("*"))
    print(f"{len(findings)} findings in {files} files, of which {len(misuse(findings))} are misuse")


def by_fix_tier(executable, corpus):
    legacy = [finding for finding in lint(executable, corpus, "--select", "KEY401") if finding["code"] == "KEY401"]
    tiers = Counter(finding["fix"]["applicability"] if finding["fix"] else "stays" for finding in legacy)
    print_shares(tiers, ["safe", "unsafe", "stays"])
