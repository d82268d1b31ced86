"""An index runs past the end of an array of keys, so that JAX silently gives the nearest key."""

from dataclasses import replace

from keylint_runtime.executor.events import Event, touches
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.values import ancestry
from keylint_runtime.judges import reuse
from keylint_runtime.judges.evidence import Evidence
from keylint_runtime.judges.primary import primary_line
from keylint_runtime.judges.uses import uses
from keylint_runtime.judges.witness import Script

_USES = ("draw", "split", "handoff")


def judge_derivations(run: Run) -> Evidence:
    """Two sites with equal keys show most. A clamped index is a fault even where its key has no other use."""
    evidence, primary = reuse.judge(run), run.claim.primary
    if evidence.fault:
        return evidence
    used = uses(run, lambda event: event.kind in _USES and touches(event.path, *run.claim.sites))
    line = {key for use in used if touches(use.event.path, primary) for key in ancestry(use.key)}
    indexed = [e for e in run.events if e.kind == "index" and (e.values[0] in line or touches(e.path, primary))]
    if clamped := next((event for event in indexed if _is_clamped(*event.details)), None):
        return _witness(run, clamped)
    is_open = any(index and length is None for index, length in (event.details for event in indexed))
    is_alone = all(use.key in line for use in used)
    if is_alone and not evidence.doubt and (is_open or any(key.root and key.root.guessed for key in line)):
        return Evidence(caller_doubt=f"it is not known whether the key on {primary_line(run)} lies within its array")
    if indexed and is_alone and not (evidence.doubt or evidence.caller_doubt):
        return Evidence(clean=f"the key on {primary_line(run)} lies within its array, and met no equal one")
    return evidence


def _is_clamped(index: int, length: int | None) -> bool:
    return length is not None and not -length <= index < length


def _witness(run: Run, event: Event) -> Evidence:
    key, (index, length), script = event.values[0], event.details, Script(run)
    nearest, end = (length - 1, "last") if index > 0 else (0, "first")
    script.check_words(script.key(key), key.key, f"{script.primary()} got this key")
    script.add(f"keys = jax.random.split({script.key(key.parent or key)}, {length})", "any array of that length")
    script.check_same_draws([f"keys[{index}]", f"keys[{nearest}]"], [f"index {i}: bits" for i in (index, nearest)])
    detail = f"{primary_line(run)} got key {key} for index {index} of {length} keys, which is the {end} of them"
    return replace(script.confirmed(f"{detail}; no numbers were seen to repeat", event), final=False)
