"""Take names out of an import statement, keeping its comments and never leaving a block empty."""

import re
from collections.abc import Collection, Iterator

from keylint.rewrite.imports import indentation
from keylint.rewrite.proposal import Change
from keylint.syntax import ir
from keylint.syntax.module import Module

_COMMA = re.compile(r"\s*(,)")
_BLANKS = re.compile(r"[ \t]*")
_NEXT_CODE = re.compile(r"\s*\n([ \t]*)(?=\S)")


def remove_names(
    module: Module, statement: ir.Import, names: Collection[str], *, replaced: bool, leaving: Collection[int]
) -> list[Change]:
    """With `replaced`, a new import goes before it. `leaving` has the starts of the statements that may go too."""
    if all(alias.name in names for alias in statement.aliases):
        return [_whole(module, statement, replaced, leaving)]
    if "#" in module.text[statement.start : statement.end]:
        return list(_among_comments(module, statement, names))
    return list(_among_names(statement, names))


def _whole(module: Module, statement: ir.Import, replaced: bool, leaving: Collection[int]) -> Change:
    text, margin = module.text, indentation(module, statement)
    end = text.index("\n", statement.end)
    comments = re.findall(r"#.*", text[statement.start : statement.end])
    shares_line = margin is None or module.masked[statement.end : end].strip()
    if shares_line or (not replaced and _is_needed_by_block(module, statement, leaving)):
        inner = "".join(f"\n{margin or ''}{comment}" for comment in comments)
        return Change(statement.start, end, "pass" + text[statement.end : end] + inner)
    comments += re.findall(r"#.*", text[statement.end : end])
    return Change(statement.start - len(margin or ""), end + 1, "".join(f"{margin}{line}\n" for line in comments))


def _is_needed_by_block(module: Module, statement: ir.Import, leaving: Collection[int]) -> bool:
    """Whether it opens a block, and no statement that is sure to stay follows it there."""
    if not module.masked[: statement.start].rstrip().endswith(":"):
        return False
    following = _NEXT_CODE.match(module.masked, statement.end)
    return following is None or following[1] != indentation(module, statement) or following.end() in leaving


def _among_names(statement: ir.Import, names: Collection[str]) -> Iterator[Change]:
    """Each name goes with the separator on the side of a name that stays."""
    aliases = statement.aliases
    last_kept = max(index for index, alias in enumerate(aliases) if alias.name not in names)
    for index, alias in enumerate(aliases):
        if alias.name in names and index < last_kept:
            yield Change(alias.start, aliases[index + 1].start, "")
        elif alias.name in names:
            yield Change(aliases[index - 1].end, alias.end, "")


def _among_comments(module: Module, statement: ir.Import, names: Collection[str]) -> Iterator[Change]:
    """Comments mean brackets, which allow a trailing comma, so each name goes with the comma after it."""
    text = module.text
    for alias in (alias for alias in statement.aliases if alias.name in names):
        end, comma = alias.end, _COMMA.match(module.masked, alias.end)
        if comma and "\n" in comma[0]:
            yield Change(*comma.span(1), "")
        elif comma:
            end = comma.end()
        blanks = _BLANKS.match(text, end)
        end = blanks.end() if blanks else end
        margin = indentation(module, alias)
        if margin is not None and text[end] == "\n":
            yield Change(alias.start - len(margin), end + 1, "")
        else:
            yield Change(alias.start, end, "")
