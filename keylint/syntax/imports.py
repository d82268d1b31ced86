"""Read import statements from masked text. A module has dozens, and parsing them all would cost more than the rest."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

_KEYWORD = re.compile(r"import\b(?<!\wimport)(?:[\s\\]*\(([^)]*)|((?:[^\n;\\]+|\\\n)*))")
_FROM = re.compile(r"\bfrom\b([^;:]*)\Z")


class Imported(NamedTuple):
    """`name` is bound to the dotted `target`. `loaded` differs where `import a.b` binds `a` and loads `a.b`."""

    name: str
    target: str
    loaded: str


def imports_in(masked: str, start: int, end: int) -> Iterator[Imported]:
    """What the import statements in this stretch bind, however deep they lie."""
    for statement in _KEYWORD.finditer(masked, start, end):
        line = masked.rfind("\n", 0, statement.start()) + 1
        while line > start and masked[line - 2] == "\\":
            line = masked.rfind("\n", 0, line - 1) + 1
        origin = _FROM.search(masked, max(line, start), statement.start())
        prefix = "".join(_plain(origin[1]).split()) if origin else ""
        prefix += "." if prefix.strip(".") else ""
        for item in _plain(statement[1] or statement[2] or "").split(","):
            words = item.split()
            if len(words) > 2 and words[-2] == "as":
                target = prefix + "".join(words[:-2])
                yield Imported(words[-1], target, target)
            elif path := "".join(words):
                name = path.partition(".")[0]
                yield Imported(name, prefix + name, prefix + path)


def _plain(code: str) -> str:
    """On one line, and with names as Python compares them."""
    return unicodedata.normalize("NFKC", code.replace("\\", " "))
