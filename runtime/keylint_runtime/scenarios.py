"""For each kind of claim: how the snippet is run, and which judge reads the run."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from keylint_runtime.claims import ClaimKind
from keylint_runtime.executor.run import Run, Scenario
from keylint_runtime.judges import handed_out, indices, repeats, representation, reuse, runs, seeds, words
from keylint_runtime.judges.evidence import Evidence


@dataclass(frozen=True)
class Trial:
    scenario: Scenario
    read: Callable[[Run], Evidence]
    # A function alone shows whether two uses share a key, but not where a seed or a single key comes from.
    needs_callers: bool = True
    # The options of JAX that can change the verdict, and not only the witness.
    options: tuple[str, ...] = ()
    # Its judge reads only what every run records, so one run can serve all the claims about a long body.
    shares_runs: bool = False


def _or_streams(judge: Callable[[Run], Evidence]) -> Callable[[Run], Evidence]:
    """Streams repeat through no two uses of a key that the program names, so they have a judge of their own."""
    return lambda run: handed_out.judge(run) or judge(run)


_WITHIN_A_CALL = Scenario(follows_keys=False)
_TWICE = Scenario(twice=True)
_REUSE = Trial(Scenario(), _or_streams(reuse.judge), needs_callers=False, shares_runs=True)

TRIALS: dict[ClaimKind, Trial] = {
    "two uses": replace(_REUSE, scenario=_WITHIN_A_CALL),
    # What a repeated split leads to, or a stale carry is used for, may lie past the sites.
    "repeated use": _REUSE,
    "stale carry": _REUSE,
    "shared use": _REUSE,
    "equal derivations": replace(
        _REUSE,
        scenario=replace(_WITHIN_A_CALL, small_counter=True),
        read=_or_streams(indices.judge_derivations),
        options=("impl", "partitionable"),
    ),
    "used key escapes": Trial(replace(_WITHIN_A_CALL, escapes=True, twice=True), reuse.judge, needs_callers=False),
    "same key in each call": Trial(_TWICE, repeats.judge_use, needs_callers=False),
    "captured key": Trial(_TWICE, repeats.judge_use, needs_callers=False),
    "frozen host value": Trial(_TWICE, repeats.judge_host, needs_callers=False),
    "constant key": Trial(_TWICE, repeats.judge_source, needs_callers=False),
    "frozen state": Trial(replace(_TWICE, frozen_callee=True), _or_streams(repeats.judge_source), needs_callers=False),
    "colliding seeds": Trial(Scenario(symbolic_integers=True), seeds.judge_arithmetic),
    "value out of range": Trial(Scenario(), seeds.judge_range, options=("x64",)),
    "key differs by process": Trial(Scenario(two_processes=True), runs.judge_global),
    "stream restarts": Trial(_TWICE, runs.judge_restart, needs_callers=False),
    "key equal on all processes": Trial(Scenario(two_processes=True), runs.judge_local, needs_callers=False),
    "seed has no effect": Trial(_TWICE, runs.judge_ignored_seed, needs_callers=False),
    "key arithmetic": Trial(Scenario(), words.judge_arithmetic),
    "key words": Trial(Scenario(), words.judge_buffer),
    "key array": Trial(Scenario(), representation.judge_array),
    "generator lost": Trial(Scenario(), representation.judge_wrap, options=("impl",)),
    "typed key as data": Trial(Scenario(), representation.judge_conversion),
    "batched generator": Trial(Scenario(), representation.judge_batched, options=("impl",)),
}
