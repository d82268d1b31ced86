"""A stream hands out a key that it, or another stream, has handed out before."""

from functools import partial

from keylint_runtime.executor.events import touches
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.values import ancestry
from keylint_runtime.judges.evidence import Evidence
from keylint_runtime.judges.pairs import judge_pairs
from keylint_runtime.judges.uses import Use, uses


def judge(run: Run) -> Evidence | None:
    """None unless two draws that the finding names got equal keys, from streams that its primary site bears on."""
    if not run.has_streams:
        return None
    draws = uses(run, lambda event: event.kind in ("draw", "handoff") and touches(event.path, *run.claim.sites))
    found = [use for use in draws if any(key.token in run.handed_out for key in ancestry(use.key))]
    equal = [use for use in found if sum(other.key == use.key for other in found[:200]) > 1]
    evidence = judge_pairs(run, equal, partial(_counts, run))
    return evidence if evidence and not evidence.clean else None


def _counts(run: Run, first: Use, second: Use) -> bool:
    paths = [use.event.path for use in (first, second)]
    # The scenario's own two calls would repeat for any function that makes its streams from a fixed seed.
    if first.event is second.event or (paths[0][0].kind == "call" and paths[0][0] != paths[1][0]):
        return False
    made = (key.path for use in (first, second) for key in ancestry(use.key))
    return run.claim.kind == "frozen state" or any(touches(path, run.claim.primary) for path in (*paths, *made))
