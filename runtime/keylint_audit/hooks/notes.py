"""Writing what a mark saw into the record. The host reads all lanes at once, wherever `vmap` left their axes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any, Literal

import numpy as np

from keylint_audit.hooks import signals
from keylint_audit.hooks.host import JACOBIAN_AXIS
from keylint_audit.record import run
from keylint_audit.record.draws import Origin, Sampler, Step
from keylint_audit.record.ledger import FIRST_LANES
from keylint_audit.record.prints import Array, Generator
from keylint_audit.record.stacks import Stack

STEP_AXIS = "keylint_steps"
"""The name of an axis that stands for the steps of a `scan`, for a draw that JAX has moved out of the loop."""

kinds_made: set[str] = set()
"""The kinds of the marks that this process has made so far."""


@dataclass(frozen=True)
class Axis:
    """An axis of `vmap`, with its position in each operand, or `None` in those that it does not map.

    Only the audit's own axes keep their names.
    """

    size: int
    name: str | None
    positions: tuple[int | None, ...] = ()
    """It may end early: an operand that is added later, as a mask is, lies outside the axis."""

    def position(self, operand: int) -> int | None:
        return self.positions[operand] if operand < len(self.positions) else None


@dataclass(frozen=True)
class Mark:
    """Its operands are the key, then for a derivation the parent, or for a draw any masks of the live lanes.

    A key that is made from a seed counts as derived from itself.
    """

    kind: Literal["clone", "derive", "draw", "recomputed"]
    generator: Generator
    sampler: Sampler | None = None
    detail: str = ""
    """The shape of a draw, or the function that made a derivation."""
    axes: tuple[Axis, ...] = ()
    can_be_saved: bool = True
    """Whether `checkpoint` can keep the key for the backward pass, which it cannot in a `while_loop`."""
    unwatched: str = ""
    """Where it is, if it cannot be recorded there."""
    stack: Stack = ()
    """The frames that were traced. They are filled in just before compiling, like `serial`."""
    serial: int = 0

    @property
    def subkeys(self) -> list[int]:
        """The halves of `split(key)` whose own bits the sampler reads."""
        return sorted(path[0] for path in self.sampler.paths if len(path) == 1) if self.sampler else []

    @cached_property
    def first_lanes(self) -> list[tuple[slice, ...]]:
        """For each of the first two operands, the index that cuts every mapped axis short."""
        mapped = [{p for axis in self.axes if (p := axis.position(operand)) is not None} for operand in range(2)]
        return [tuple(slice(FIRST_LANES if p in ps else None) for p in range(max(ps, default=0) + 1)) for ps in mapped]

    def repeated(self, steps: int) -> "Mark":
        return replace(self, axes=(Axis(steps, STEP_AXIS), *self.axes))


def needed(mark: Mark, operands: Sequence[Array]) -> Sequence[Array]:
    """The part of one execution's operands that the ledger will read. Only clones need every lane of a derivation."""
    if mark.kind != "derive" or not mark.axes or "clone" in kinds_made:
        return operands
    return [operands[0][mark.first_lanes[0]], operands[1][mark.first_lanes[1]], *operands[2:]]


@signals.sheltered(float("inf"))
def note(mark: Mark, operands: Sequence[Array], caller: Stack, device: int | None) -> None:
    """Each operand has a leading axis over executions. If the sampler splits its key, the last is that split."""
    if (record := run.current) is None or not operands[0].size or not all(axis.size for axis in mark.axes):
        return
    ledger, generator = record.open_ledger(), mark.generator
    halves = _lanes_first(operands[-1], mark.axes, 0) if mark.subkeys else None
    operands = operands[:-1] if mark.subkeys else operands
    keys, *others = (_lanes_first(operand, mark.axes, index) for index, operand in enumerate(operands))
    lanes, table = keys.shape[: 1 + len(mark.axes)], (len(keys), -1, generator.words)
    unmapped = [axis for axis in mark.axes if axis.position(0) is None and axis.name != JACOBIAN_AXIS]
    if mark.kind == "derive":
        parents = others[0] if others[0].shape[:-1] == lanes else np.broadcast_to(others[0], (*lanes, generator.words))
        children = keys.reshape(len(keys), prod(lanes[1:]), -1, generator.words)
        repeated = any(axis.size > 1 for axis in unmapped)
        site = Step(caller + mark.stack, mark.detail)
        ledger.derive(site, generator, parents.reshape(table), children, repeated, whole="clone" in kinds_made)
    elif mark.sampler is None:
        ledger.clone(generator, keys, prod(axis.size for axis in unmapped))
    else:
        # Weights that all lanes share are made from one key on purpose.
        sharing = [] if mark.sampler.initialiser else [axis for axis in unmapped if axis.name is None]
        drawn = _live_lanes(mark.axes, sharing, lanes, others) if others else prod(axis.size for axis in sharing)
        times = drawn * prod(axis.size for axis in unmapped if axis.name == STEP_AXIS)
        mapped, broadcast = any(axis.name is None for axis in mark.axes), bool(sharing) and bool(np.any(drawn > 1))
        parts = [] if halves is None else [(subkey, halves[..., subkey, :]) for subkey in mark.subkeys]
        for subkey, words in [(None, keys), *parts]:
            origin = Origin(caller + mark.stack, mark.sampler, subkey, device, mapped, broadcast)
            ledger.draw(ledger.number(origin, generator, caller, mark.serial), words.reshape(table), times, mark.detail)
        record.check_limit()


def _lanes_first(operand: Array, axes: Sequence[Axis], index: int) -> Array:
    """With an axis for each of `vmap` after the executions, of length 1 where that does not map the operand."""
    if not axes:
        return operand
    positions = [0, *(None if (position := axis.position(index)) is None else position + 1 for axis in axes)]
    mapped = [position for position in positions if position is not None]
    rest = [position for position in range(operand.ndim) if position not in mapped]
    return operand.transpose(*mapped, *rest)[tuple(None if p is None else slice(None) for p in positions)]


def _live_lanes(axes: Sequence[Axis], sharing: Sequence[Axis], lanes: tuple[int, ...], masks: Sequence[Array]) -> Array:
    """For each execution and key, the live lanes that draw from it. Along the `sharing` axes that can be several."""
    live: Any = np.ones([1, *(axis.size if axis in sharing else 1 for axis in axes)], bool)
    for mask in masks:
        live = live & mask
    unmapped = [(index, axis in sharing) for index, axis in enumerate(axes, 1) if axis.position(0) is None]
    live = live.any(tuple(index for index, shared in unmapped if not shared), keepdims=True)
    counts = live.sum(tuple(index for index, shared in unmapped if shared), keepdims=True)
    return np.broadcast_to(counts, lanes).reshape(lanes[0], -1)
