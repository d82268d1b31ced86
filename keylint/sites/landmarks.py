"""The names around a place in a file, which stay when rows move or the file is reformatted.

They are read from the text, so that they also exist where a file does not parse, and cost no second parse.
"""

import keyword
import re
from bisect import bisect_right

from keylint.syntax.mask import mask

_BRACKET_OR_LINE_END = re.compile(r"[()\[\]{}\n](?<!\\\n)")
_FIRST_WORDS = re.compile(r"([ \t\f]*)(?:(?:async\s+)?(?:def|class)\s+(\w+)|\S)")
_LEADING_NAME = re.compile(r"[\s(\\]*(\w+(?:[\s\\]*\.[\s\\]*\w+)*)")
_CALLEE_OR_BRACKET = re.compile(r"(?:\b(\w+)[\s\\]*)?\(|[\[{]|([)\]}])")
_NO_CALLEES = {*keyword.kwlist, *keyword.softkwlist}


class Landmarks:
    def __init__(self, text: str) -> None:
        self._masked = mask(text)
        self._statements = [0]
        self._scopes = [""]
        depth = 0
        open_definitions: list[tuple[int, str]] = []
        for match in _BRACKET_OR_LINE_END.finditer("\n" + self._masked):
            if match[0] != "\n":
                depth = depth + 1 if match[0] in "([{" else max(depth - 1, 0)
            elif not depth and (first := _FIRST_WORDS.match(self._masked, match.start())):
                indentation = len(first[1].expandtabs())
                while open_definitions and open_definitions[-1][0] >= indentation:
                    open_definitions.pop()
                if first[2]:
                    open_definitions.append((indentation, first[2]))
                self._statements.append(match.start())
                self._scopes.append(".".join(name for _, name in open_definitions))

    def scope(self, offset: int) -> str:
        """The definitions that hold an offset, as in `Trainer.step`. It is empty for a module's own code."""
        return self._scopes[bisect_right(self._statements, offset) - 1]

    def leading_name(self, start: int, end: int) -> str:
        """The dotted name with which a stretch begins: `self.keys` for `self.keys[i]`."""
        match = _LEADING_NAME.match(self._masked, start, end)
        return re.sub(r"[\s\\]", "", match[1]) if match and not match[1][0].isdigit() else ""

    def callee(self, offset: int) -> str:
        """The last name of the innermost call whose arguments hold an offset."""
        statement = self._statements[bisect_right(self._statements, offset) - 1]
        still_open: list[str | None] = []
        for match in _CALLEE_OR_BRACKET.finditer(self._masked, statement, offset):
            still_open = still_open[:-1] if match[2] else [*still_open, match[1]]
        return next((name for name in reversed(still_open) if name and name not in _NO_CALLEES), "")
