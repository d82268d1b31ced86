"""Count how many known bugs are reported. The places in live-bugs.tsv and fixed-bugs.tsv are model-labelled."""

import difflib
import tempfile
from collections import Counter
from pathlib import Path

import libcst
from libcst.metadata import MetadataWrapper, PositionProvider

from figures import share
from linting import failing, lint
from repositories import export
from tables import read_table


def live_bugs(executable, corpus):
    findings, bugs = lint(executable, corpus), read_table("live-bugs.tsv")
    found = 0
    for bug in bugs:
        filename = f"{bug['package']}/{bug['path']}"
        if touches(findings, corpus, filename, rows_of(bug)):
            found += 1
        else:
            print(f"missed: {filename}:{bug['lines']}")
    print(f"live bugs found: {share(found, len(bugs))}")


def fixed_bugs(executable, clones):
    """Lint each bug's file inside its repository, before and after its maintainers' fix."""
    bugs = read_table("fixed-bugs.tsv")
    outcomes = Counter()
    for bug in bugs:
        with tempfile.TemporaryDirectory() as scratch:
            outcome = outcome_of(bug, executable, clones, Path(scratch, "before"), Path(scratch, "after"))
        outcomes[outcome] += 1
        if outcome != "found":
            print(f"{outcome}: {bug['id']} {bug['path']}:{bug['lines']}")
    found = outcomes["found"] + outcomes["still reported after the fix"]
    print(f"fixed bugs found by default: {share(found, len(bugs))}")
    print(f"found with KEY901: {share(found + outcomes['only with KEY901'], len(bugs))}")
    print(f"found by default and still reported after the fix: {share(found - outcomes['found'], found)}")


def outcome_of(bug, executable, clones, before, after):
    def is_reported(folder, path, rows, *flags):
        return touches(lint(executable, folder, "--include-tests", *flags, path), folder, path, rows)

    path, fix_path, rows = bug["path"], bug["fix_path"], rows_of(bug)
    export(clones, bug["repo"], bug["commit"], before)
    if not is_reported(before, path, rows):
        return "only with KEY901" if is_reported(before, path, rows, "--extend-select", "KEY901") else "missed"
    export(clones, bug["repo"], bug["fix_commit"], after)
    remains = is_reported(after, fix_path, rows_after_edit(before / path, after / fix_path, rows))
    return "still reported after the fix" if remains else "found"


def rows_of(bug):
    return set(map(int, bug["lines"].split(",")))


def rows_after_edit(old, new, rows):
    """An unchanged row moves, a rewritten one stands for all that replaced it, and a deleted one is gone."""
    matcher = difflib.SequenceMatcher(a=old.read_bytes().splitlines(), b=new.read_bytes().splitlines(), autojunk=False)
    moved = set()
    for change, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        for row in rows.intersection(range(old_start + 1, old_end + 1)):
            moved.update([row - old_start + new_start] if change == "equal" else range(new_start + 1, new_end + 1))
    return moved


def touches(findings, folder, filename, rows):
    """Whether a finding that fails the run, or a related place, is on one of `rows` or in its simple statement."""
    reported = {
        place["location"]["row"]
        for finding in failing(findings)
        for place in (finding, *finding["related"])
        if place["filename"] == filename
    }
    if not reported or reported & rows:
        return bool(reported)
    return any(statement & rows and statement & reported for statement in statement_rows(folder / filename))


def statement_rows(path):
    # libcst, unlike ast, reads packages written for a newer Python than this one.
    positions = MetadataWrapper(libcst.parse_module(path.read_bytes())).resolve(PositionProvider)
    return [
        set(range(span.start.line, span.end.line + 1))
        for node, span in positions.items()
        if isinstance(node, libcst.BaseSmallStatement)
    ]
