"""What should be new in each call or pass is the same."""

from functools import partial
from itertools import combinations

from keylint_runtime.claims import ClaimKind
from keylint_runtime.executor.events import TRACED, Path, StepKind, repeats, touches
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.values import KeyValue
from keylint_runtime.judges.evidence import Evidence
from keylint_runtime.judges.pairs import judge_pairs
from keylint_runtime.judges.primary import ran_together
from keylint_runtime.judges.uses import Use, uses
from keylint_runtime.judges.witness import Script, assuming_callee, site_line

_USES = ("draw", "split", "handoff")
# The repetitions that each kind of claim is about.
_REPETITIONS: dict[ClaimKind, tuple[StepKind, ...]] = {
    "same key in each call": ("call",),
    "captured key": ("traced call",),
    "constant key": ("pass", "leaf", *TRACED),
    "stream restarts": ("pass", *TRACED),
    "frozen state": TRACED,
}


def judge_use(run: Run) -> Evidence:
    """The primary site is a use of a key."""
    found = uses(run, lambda event: event.kind in _USES and touches(event.path, run.claim.primary))
    direct = [use for use in found if use.event.path[-1].touches(run.claim.primary)]
    return _compare(run, direct or _without_splits(found))


def judge_source(run: Run) -> Evidence:
    """The primary site makes or takes a key, which is judged where it is used."""
    primary = run.claim.primary
    takes = uses(run, lambda event: event.kind == "take")
    taken = {use.key.token for use in takes}

    def descends(key: KeyValue | None) -> bool:
        while key and not (key.token in taken or touches(key.path, primary)):
            key = key.parent
        return key is not None

    found = [use for use in uses(run, lambda event: event.kind in _USES) if descends(use.key)]
    found = found or takes or uses(run, lambda event: event.kind == "seed" and touches(event.path, primary))
    return _compare(run, _without_splits(found))


def _without_splits(found: list[Use]) -> list[Use]:
    """A split repeats harmlessly if something new is folded in before each draw."""
    return [use for use in found if use.event.kind != "split"] or found


def _compare(run: Run, found: list[Use]) -> Evidence:
    # The scenario's own two calls are the last resort: any function with a fixed seed repeats in those.
    for kinds in (_REPETITIONS[run.claim.kind], ("call",)):
        if evidence := judge_pairs(run, found, partial(_is_repeat, run, kinds)):
            return evidence
    return Evidence()


def _is_repeat(run: Run, kinds: tuple[StepKind, ...], first: Use, second: Use) -> bool:
    step = repeats(first.event.path, second.event.path)
    if step is None or step.kind not in kinds or _rows(first.event.path) != _rows(second.event.path):
        return False
    # State can only be frozen by a trace.
    return not (run.claim.kind == "frozen state" and step.kind == "call" and first.key == second.key)


def _rows(path: Path) -> list[int]:
    return [step.first for step in path]


def judge_host(run: Run) -> Evidence:
    """Python's randomness is read once, while tracing."""
    where = site_line(run, run.claim.primary)
    events = [event for event in run.events if event.path and event.path[-1].touches(run.claim.primary)]
    reads = [event for event in events if event.kind == "host"]
    for first, second in combinations(reads[:50], 2):
        step = repeats(first.path, second.path)
        if step and step.kind in TRACED and first.values == second.values:
            script = Script(run)
            script.add("import random\n\nreads = []\n\n\n@jax.jit\ndef traced(x):")
            script.add("    reads.append(random.random())", f"stands in for `{first.name}`, {script.primary()}")
            script.add("    return x + reads[-1]\n\n")
            script.add("first, second = traced(0.0), traced(0.0)")
            script.add('print("two calls gave", first, "and", second)')
            script.add("assert first == second and len(reads) == 1")
            unit = {"traced call": "calls", "traced pass": "passes"}.get(step.kind, "lanes")
            return script.confirmed(
                f"{where} called `{first.name}` once, while traced, and two {unit} used that one value", first, second
            )
    if len(reads) > 1 and not ran_together(run):
        return Evidence(caller_doubt=f"{where} ran, but not under the transform that the finding names")
    if len(reads) > 1:
        return Evidence(clean=f"{where} ran outside any trace, and read a new value each time", compared=True)
    unseen = next((e for e in events if e.kind == "unseen" and any(step.kind in TRACED for step in e.path)), None)
    if unseen:
        return assuming_callee(run, f"{where} ran once, while traced", unseen.name, "is random in Python")
    return Evidence()
