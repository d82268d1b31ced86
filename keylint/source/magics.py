"""Turning an IPython cell into plain Python of the same length, so that every row and column holds.

IPython's own transformer moves columns and puts the body of `%%time` in a string, so it cannot serve.
"""

import re

from keylint.source.lines import lines

_PROMPT = re.compile(r"^(?:>>>|\.\.\.|In \[\d+\]:| *\.{3,}:)(?: |$)", re.MULTILINE)
_STARTS_WITH_PROMPT = re.compile(r"\s*(?:>>>|In \[\d+\]:) ")
_CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#.*)?\n)*[ \t]*(?P<line>%%(?P<name>\w+|!).*)")
_PYTHON_CELL_MAGICS = {"capture", "debug", "ipytest", "prun", "time", "timeit"}

# IPython's line magics, which also work without their `%`.
_AUTOMAGICS = """
    alias | alias_magic | autoawait | autocall | automagic | autoreload | bookmark | cat | cd | code_wrap | colors
    | conda | config | cp | debug | dhist | dirs | doctest_mode | ed | edit | env | gui | hist | history
    | killbgscripts | ldir | less | lf | lk | ll | load | load_ext | loadpy | logoff | logon | logstart | logstate
    | logstop | ls | lsmagic | lx | macro | magic | mamba | man | matplotlib | micromamba | mkdir | more | mv | notebook
    | page | pastebin | pdb | pdef | pdoc | pfile | pinfo | pinfo2 | pip | popd | pprint | precision | prun | psearch
    | psource | pushd | pwd | pycat | pylab | quickref | recall | rehashx | reload_ext | rep | rerun | reset
    | reset_selective | rm | rmdir | run | save | sc | set_env | store | sx | system | tb | time | timeit | unalias
    | unload_ext | uv | who | who_ls | whos | xdel | xmode
"""
_REST = r"(?:\\\n|.)*"
# What follows the name of an automagic, and could not follow a variable of that name to any effect.
_ARGUMENT = r"""(?!(?:if|in|is|and|or|not\s+in)\b) (?: [\w~"'${?] | ![^=] | (?![-*/]+=) [-*./] (?:\S|[ \t]*$) )"""
_COMPOUND = r"(?:for|while|if|with|try|def|class|async)\b"
_NO_VALUE = r"(?:import|from|del|assert|raise|pass|global)\b"

# `%time` runs its statement once, as if it stood alone. `%timeit` repeats one on purpose, so it is hidden.
_TIMED = re.compile(rf"[ \t]*(?P<magic>%time[ \t]+(?=[\w(\[])|time[ ]+(?=\w)(?!(?:in|is|and|or|not)\b))(?!{_COMPOUND})")
_TIMED_VALUE = re.compile(rf"(?P<magic>%time[ \t]+)(?!{_COMPOUND}|{_NO_VALUE})(?=[\w(\[])")
_ESCAPED_VALUE = re.compile(rf"(?P<escape>[%!]{_REST})")
_ESCAPE = re.compile(
    rf"""[ \t]* (?![ \t]) (?:
        (?P<escape> [%!?/,;]{_REST} )
      | (?P<help> [^#"'\n]* \? [ \t]* $ )
      | (?P<automagic> (?:{_AUTOMAGICS}) [ ]+ {_ARGUMENT} {_REST} )
    )""",
    re.VERBOSE | re.MULTILINE,
)
_BEFORE_VALUE = re.compile(
    r"""
      "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*' | \#.* | [-+*/%&|^@<>=!:]=
    | (?P<open> [(\[{] ) | (?P<close> [)\]}] ) | (?P<equals> =[ \t]* )
    """,
    re.VERBOSE,
)


def blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def as_python(cell: str) -> str:
    """Put `0`, which is valid as a statement and as a value, in place of each magic, shell escape and help request."""
    if _STARTS_WITH_PROMPT.match(cell):
        cell = _PROMPT.sub(lambda prompt: blank(prompt[0]), cell)
    # The body of a cell magic is a cell again.
    while magic := _CELL_MAGIC.match(cell):
        if magic["name"] not in _PYTHON_CELL_MAGICS:
            return blank(cell)
        cell = cell[: magic.start("line")] + blank(magic["line"]) + cell[magic.end() :]
    parts, start = [], 0
    while start < len(cell):
        parts.append(_next_part(cell, start))
        start += len(parts[-1])
    return "".join(parts)


def _next_part(cell: str, start: int) -> str:
    """Python for the statement at `start`, or for just its `%time`."""
    if timed := _TIMED.match(cell, start):
        return cell[start : timed.start("magic")] + "0;".ljust(len(timed["magic"]))
    escape = _ESCAPE.match(cell, start)
    end = _statement_end(cell, start) if not escape else start
    if value := _value_start(cell, start, end):
        if timed := _TIMED_VALUE.match(cell, value):
            return cell[start:value] + blank(timed["magic"])
        escape = _ESCAPED_VALUE.match(cell, value)
    if not escape:
        return cell[start:end]
    hidden = escape.start(escape.lastgroup or 0)
    return cell[start:hidden] + "0" + blank(cell[hidden + 1 : escape.end() + 1])


def _value_start(cell: str, start: int, end: int) -> int | None:
    """Where the right side of an assignment starts. As in IPython, that is after the first `=` outside brackets."""
    depth = 0
    for token in _BEFORE_VALUE.finditer(cell, start, end):
        if token.lastgroup == "equals" and depth == 0:
            return token.end()
        depth += (token.lastgroup == "open") - (token.lastgroup == "close")
    return None


def _statement_end(cell: str, start: int) -> int:
    return next((line.end + 1 for line in lines(cell, start) if line.open_brackets <= 0), len(cell))
