"""Call stacks, outermost frame first, without the frames of JAX and of the audit."""

import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from types import CodeType, FrameType
from typing import Literal

Owner = Literal["user", "dependency", "python", "jax"]


@dataclass(frozen=True, eq=False)
class Frame:
    """A call in progress. There is one object for each, so frames compare quickly. Columns count bytes from 0."""

    path: str
    function: str = ""
    row: int = 1
    column: int = 0
    end_row: int = 1
    end_column: int = 0
    owner: Owner = "jax"


Stack = tuple[Frame, ...]

FAN_OUT = Frame("<transform>")
"""Stands for a transform that runs the code below it for many lanes or steps."""
COMPILED = Frame("<compiled>")
"""Stands between the frames that called a compiled function and those that were traced into it."""

_FANNING_FUNCTIONS = ("vmap_f", "scan", "while_loop", "_shard_map")
_PYTHON = (sysconfig.get_path("stdlib") + os.sep, "<frozen ")
_LAUNCHERS = sysconfig.get_path("scripts")
_AUDIT = str(Path(__file__).parents[1]) + os.sep
# The code object is kept so that its id is not given to another.
_frames: dict[tuple[int, int], tuple[Frame | None, CodeType]] = {}
interned = cache(Frame)


def outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def live_stack(frame: FrameType | None) -> Stack:
    return stack_of((each.f_code, each.f_lasti) for each in outwards(frame))


def stack_of(innermost_first: Iterable[tuple[CodeType, int]]) -> Stack:
    """From code objects, each with the offset of the instruction that it is running."""
    frames = [frame for code, offset in innermost_first if (frame := frame_at(code, offset))]
    return tuple(reversed(frames))


def frame_at(code: CodeType, offset: int) -> Frame | None:
    known = _frames.get((id(code), offset))
    if known is None:
        known = _frames[id(code), offset] = _describe(code, offset), code
    return known[0]


def calls(stack: Stack) -> Stack:
    """The stack without the marks that stand for JAX."""
    return tuple(frame for frame in stack if frame.owner != "jax")


def users_first(frames: Stack) -> Frame:
    return next((frame for frame in frames if frame.owner == "user"), frames[0] if frames else Frame("<unknown>"))


def owner_of(path: str) -> Owner:
    folders = [folder for name in ("jax", "jaxlib") for folder in getattr(sys.modules.get(name), "__path__", ())]
    if path.startswith(tuple(folder + os.sep for folder in folders)):
        return "jax"
    if os.path.dirname(path) == _LAUNCHERS or not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts):
        return "dependency"
    return "python" if path.startswith(_PYTHON) else "user"


def _describe(code: CodeType, offset: int) -> Frame | None:
    path = code.co_filename
    owner = owner_of(path)
    if owner == "jax":
        return FAN_OUT if code.co_name in _FANNING_FUNCTIONS else None
    if path.startswith((_AUDIT, "<frozen ")):
        return None
    row, end_row, column, end_column = next(islice(code.co_positions(), max(offset, 0) // 2, None))
    row = row or code.co_firstlineno
    if path.startswith("<"):  # Generated code, such as a dataclass's `__init__`, has no source to show.
        return interned(path, code.co_name, row, 0, row, 0, "dependency")
    return interned(os.path.abspath(path), code.co_name, row, column or 0, end_row or row, end_column or 0, owner)
