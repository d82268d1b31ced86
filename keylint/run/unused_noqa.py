"""KEY905: the codes in `# noqa` comments that silence nothing, and the edit that removes them."""

import re
from collections.abc import Iterable, Iterator

from keylint.config.selection import ALL_CODES
from keylint.findings import Edit, Finding, Fix
from keylint.source.file import Source
from keylint.source.noqa import Directive
from keylint_rules import RULES
from keylint_rules.key905_unused_noqa import HELP, RULE, message

_FROM_A_RUN = [rule.code for rule in RULES if rule.needs_a_run]
_AFTER_THE_CODES = re.compile(r"[\s,:;-]*")


def listed_codes(source: Source) -> frozenset[str]:
    """The rules that the file's comments name."""
    prefixes = tuple({code.upper() for each in source.directives for code in each.codes})
    return frozenset(code for code in ALL_CODES if code.startswith(prefixes))


def unused_noqa(source: Source, findings: Iterable[Finding]) -> Iterator[Finding]:
    """`findings` are all that the `listed_codes` give, silenced or not, and in tests too."""
    in_file: set[str] = set()
    on_line: dict[int, set[str]] = {}
    for finding in findings:
        in_file.add(finding.code)
        for line in source.comments.lines_covering(source.offset(finding.cell, finding.location)):
            on_line.setdefault(line.start, set()).add(finding.code)
    for directive in source.directives:
        met = {RULE.code, *_FROM_A_RUN, *(in_file if directive.is_for_file else on_line.get(directive.line.start, ()))}
        ours = (code for code in directive.codes if re.fullmatch("KEY[0-9]*", code, re.IGNORECASE))
        if unused := [code for code in ours if not any(each.startswith(code.upper()) for each in met)]:
            unknown = [code for code in unused if not any(each.startswith(code.upper()) for each in ALL_CODES)]
            yield Finding(
                **vars(source.place(directive.start, directive.end)),
                code=RULE.code,
                name=RULE.name,
                severity=RULE.severity,
                message=message([code for code in unused if code not in unknown], unknown),
                help=HELP,
                fix=Fix("safe", "remove the unused codes", (_removal(source, directive, unused),)),
            )


def _removal(source: Source, directive: Directive, unused: list[str]) -> Edit:
    text, line = source.text, directive.line
    after = _AFTER_THE_CODES.match(text, directive.end, line.end)
    assert after is not None
    if kept := [code for code in directive.codes if code not in unused]:
        start, end, content = directive.codes_start, directive.end, ", ".join(kept)
    elif after.end() < line.end:
        # A reason that follows stays a comment.
        start, end, content = directive.start, after.end(), "" if text[after.end()] == "#" else "# "
    else:
        start = line.start + len(text[line.start : directive.start].rstrip(" \t"))
        end, content = line.end + (start == line.start), ""
    return source.edit(start, end, content)
