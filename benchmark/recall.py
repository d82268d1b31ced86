"""Count how many known bugs are reported. The places in live-bugs.tsv and fixed-bugs.tsv are model-labelled."""

import difflib
import subprocess
import sys
import tempfile
from pathlib import Path

import libcst
from libcst.metadata import MetadataWrapper, PositionProvider

from figures import share
from linting import lint, misuse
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
    """Lint each bug's file alone, without the rest of its project, before and after its maintainers' fix."""
    bugs = read_table("fixed-bugs.tsv")
    found = found_with_key901 = remaining = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for bug in bugs:
            for commit, path in (("commit", "path"), ("fix_commit", "fix_path")):
                copy = folder / copy_name(bug, commit)
                copy.parent.mkdir(parents=True)
                copy.write_bytes(committed_file(clones, bug["repo"], bug[commit], bug[path]))
        default = lint(executable, folder, "--include-tests")
        with_key901 = lint(executable, folder, "--include-tests", "--extend-select", "KEY901")
        for bug in bugs:
            before, after, rows = copy_name(bug, "commit"), copy_name(bug, "fix_commit"), rows_of(bug)
            place = f"{bug['id']} {bug['path']}:{bug['lines']}"
            possible = touches(with_key901, folder, before, rows)
            found_with_key901 += possible
            if not touches(default, folder, before, rows):
                print(f"{'only with KEY901' if possible else 'missed'}: {place}")
                continue
            found += 1
            if touches(default, folder, after, rows_after_edit(folder / before, folder / after, rows)):
                remaining += 1
                print(f"still reported after the fix: {place}")
    print(f"fixed bugs found by default: {share(found, len(bugs))}")
    print(f"found with KEY901: {share(found_with_key901, len(bugs))}")
    print(f"found by default and still reported after the fix: {share(remaining, found)}")


def rows_of(bug):
    return set(map(int, bug["lines"].split(",")))


def copy_name(bug, commit):
    return f"{bug['id']}/{commit}/{Path(bug['path']).name}"


def committed_file(clones, repo, commit, path):
    """Read a file from a clone that is in, or one level under, a folder named after the repository."""
    name = repo.partition("/")[2].lower()
    for folder in clones.iterdir():
        if name in folder.name.lower():
            for clone in (folder, *folder.glob("*/")):
                shown = subprocess.run(["git", "-C", clone, "show", f"{commit}:{path}"], capture_output=True)
                if shown.returncode == 0:
                    return shown.stdout
    sys.exit(f"no clone of {repo} in {clones} has {path} at {commit}")


def rows_after_edit(old, new, rows):
    """An unchanged row moves, a rewritten one stands for all that replaced it, and a deleted one is gone."""
    matcher = difflib.SequenceMatcher(a=old.read_bytes().splitlines(), b=new.read_bytes().splitlines(), autojunk=False)
    moved = set()
    for change, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        for row in rows.intersection(range(old_start + 1, old_end + 1)):
            moved.update([row - old_start + new_start] if change == "equal" else range(new_start + 1, new_end + 1))
    return moved


def touches(findings, folder, filename, rows):
    """Whether a misuse finding, or a place related to it, is on one of `rows` or in the same simple statement."""
    reported = {
        place["location"]["row"]
        for finding in misuse(findings)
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
