"""Gathering repeats by their cause, so that one fault is one finding however many draws it spoils."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Literal

from keylint_audit.record.draws import Origin, Repeat
from keylint_audit.record.stacks import Frame, Stack, calls, users_first

Kind = Literal["two draws", "again", "lanes", "devices"]


@dataclass(frozen=True)
class Cause:
    """The repeat to show, and all that have its cause."""

    shown: Repeat
    repeats: tuple[Repeat, ...]

    @property
    def times(self) -> int:
        return sum(repeat.times for repeat in self.repeats)


def fork(first: Stack, second: Stack) -> int | None:
    """The index of the first call in which two stacks differ."""
    if first == second:
        return None
    shorter = min(len(first), len(second))
    return next((index for index in range(shorter) if first[index] is not second[index]), max(shorter - 1, 0))


def kind_of(repeat: Repeat) -> Kind:
    earlier, later = repeat.earlier, repeat.later
    if calls(earlier.stack) != calls(later.stack) or earlier.sampler != later.sampler:
        return "two draws"
    if earlier.device != later.device:
        return "devices"
    return "lanes" if later.broadcast else "again"


def is_certain(repeat: Repeat) -> bool:
    """Whether numbers repeated, in a way that is seldom meant. One draw for all lanes or devices often is."""
    return repeat.shares_bits and kind_of(repeat) != "lanes" and repeat.earlier.device == repeat.later.device


def place_of(repeat: Repeat) -> Frame:
    """The user's line nearest to where the two draws' calls part, or else to the draw."""
    stack = calls(repeat.later.stack)
    index = fork(calls(repeat.earlier.stack), stack)
    inner = () if index is None else stack[index:]
    return users_first((*inner, *reversed(stack)))


def faults(repeats: Iterable[Repeat]) -> list[Repeat]:
    """Leave out what is no fault, and keep for each draw the one earlier draw that best shows its repeat."""
    best: dict[tuple[Origin, bool], Repeat] = {}
    for repeat in filter(_is_fault, repeats):
        slot = repeat.later, repeat.earlier == repeat.later
        best[slot] = max(best.get(slot, repeat), repeat, key=is_certain)
    return list(best.values())


def _is_fault(repeat: Repeat) -> bool:
    earlier, later = repeat.earlier, repeat.later
    if earlier.subkey is not None and later.subkey is not None:
        return False  # Then the samplers' own keys are equal too, which is a repeat of its own.
    if earlier.subkey is not None or later.subkey is not None:
        return repeat.shares_bits
    # Replicas of a model must start from the same weights.
    return earlier.device == later.device or not later.sampler.initialiser


def causes(repeats: Iterable[Repeat]) -> list[Cause]:
    groups: list[list[Repeat]] = []
    by_sign: dict[Hashable, list[Repeat]] = {}
    for repeat in repeats:
        signs = _signs(repeat)
        group = next((by_sign[sign] for sign in signs if sign in by_sign), None)
        if group is None:
            groups.append(group := [])
        group.append(repeat)
        for sign in signs:
            by_sign.setdefault(sign, group)
    return [Cause(max(group, key=is_certain), tuple(group)) for group in groups]


def _signs(repeat: Repeat) -> list[Hashable]:
    """Repeats that have a sign in common have one cause."""
    first, second = calls(repeat.earlier.stack), calls(repeat.later.stack)
    index = fork(first, second)
    parting = repeat.source if index is None else frozenset((*first[index : index + 1], *second[index : index + 1]))
    draw = users_first(second[::-1])
    one_line = [(draw, repeat.source)] if draw is users_first(first[::-1]) else []
    return [place_of(repeat), parting, *one_line]
