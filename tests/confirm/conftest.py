"""Findings made from markers in a program, so that these tests do not depend on the analysis."""

import re

import pytest

from keylint.findings import Finding, Position, Related


def _marked(text, marker):
    """Where each marked line's last call has its first argument, which is where a finding would sit."""
    for row, line in enumerate(text.splitlines(), 1):
        if re.search(rf"# {marker}\b", line):
            code = line.partition("  #")[0]
            yield Position(row, code.rfind("(") + 2)


@pytest.fixture
def marked_finding():
    """The finding that `# site` and `# related` describe in some files, given as a dict of names and texts."""

    def build(code, files):
        ((filename, site),) = [(name, at) for name, text in files.items() for at in _marked(text, "site")]
        related = [Related(name, None, at, at, "") for name, text in files.items() for at in _marked(text, "related")]
        return Finding(filename, None, site, site, code, "", "error", "", "", related=tuple(related))

    return build


@pytest.fixture
def write_files(project):
    """Writes files into an empty current folder."""

    def write(files):
        for name, text in files.items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_text(text, encoding="utf-8")
        return files

    return write
