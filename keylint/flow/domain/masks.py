"""Note which draws matter only where a condition holds, as the two arms of `where` do."""

from keylint import bounds
from keylint.flow.domain.run import Run
from keylint.flow.domain.structure import taint_of
from keylint.flow.domain.values import Value


def mask(run: Run, kept: Value, condition: Value, outcome: bool, *others: Value) -> None:
    """The draws behind `kept`, and behind none of the others, matter only where the condition is so."""
    if run.trail.draw_bits:
        mask_draws(run, taint_of(kept) & ~taint_of(condition, *others), condition, outcome)


def mask_draws(run: Run, taint: int, condition: Value, outcome: bool) -> None:
    bits = taint & run.trail.draw_bits if condition.number is None else 0
    for _ in range(bounds.MASKED_DRAWS.limit):
        if not bits:
            return
        newest = 1 << (bits.bit_length() - 1)
        bits ^= newest
        for use in run.trail.draws[newest]:
            if len(use.masks) < bounds.MASKS.limit:
                use.masks.append((condition, outcome))
