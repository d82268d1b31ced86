"""One key reaches two uses within a call."""

from collections import Counter
from functools import partial

from keylint_runtime.claims import Site
from keylint_runtime.entry_points import entries_around
from keylint_runtime.executor.events import TRACED, Event, Path, Step, parting, repeats, touches
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.values import KeyValue, ancestry
from keylint_runtime.judges.evidence import Evidence
from keylint_runtime.judges.pairs import judge_pairs
from keylint_runtime.judges.uses import Use, keys_in, uses
from keylint_runtime.judges.witness import path_line, site_line

_USES = ("draw", "split", "handoff")
# The claims whose two uses are always two passes or two lanes.
_REPEATING = ("repeated use", "stale carry")


def judge(run: Run) -> Evidence:
    claim = run.claim
    kinds = [*_USES, "escape"]
    if claim.kind == "equal derivations" and not any(
        e.kind in _USES and touches(e.path, claim.primary) for e in run.events
    ):
        kinds += ["seed", "fold"]
    # A stale carry is used again wherever the next pass first uses it.
    found = uses(run, lambda e: e.kind in kinds and (claim.kind == "stale carry" or touches(e.path, *claim.sites)))
    if claim.kind in (*_REPEATING, "shared use"):
        found = _past_harmless_splits(run, found)
    primary = [use for use in found if touches(use.event.path, claim.primary)]
    if evidence := judge_pairs(run, found, partial(_counts, run, _peers(run, found))):
        return evidence
    if not primary:
        return Evidence()
    for use in primary:
        if use.event.kind == "handoff" and sum(use.key in keys_in(run, value) for value in use.event.values) > 1:
            return Evidence(doubt=f"`{use.event.name}`, which was not run, is given one key twice")
    tokens = {use.key.token for use in primary}
    for other in uses(run, lambda event: event.kind in _USES and not touches(event.path, claim.primary)):
        if other.key.token in tokens and claim.kind not in _REPEATING:
            where = path_line(run, other.event.path)
            return Evidence(doubt=f"the key is also used on {where}, which the finding does not name")
    for event in run.events:
        if event.kind == "unseen" and not touches(event.path, claim.primary) and _has_hidden_key(run, event):
            return Evidence(doubt=f"it is not known which key `{event.name}`, which was not run, uses")
    return Evidence(clean=f"{site_line(run, claim.primary)} never ran together with the finding's other use")


def _has_hidden_key(run: Run, call: Event) -> bool:
    """A finding names this call, yet nothing that it was handed is known to be a key."""
    return not any(next(keys_in(run, value), None) for value in call.values)


def _past_harmless_splits(run: Run, found: list[Use]) -> list[Use]:
    """A split may repeat if each pass or lane then folds something of its own in. Its draws' keys stand for it."""
    draws: dict[KeyValue, list[Use]] = {}
    for draw in uses(run, lambda event: event.kind in ("draw", "handoff")):
        for ancestor in ancestry(draw.key)[1:]:
            draws.setdefault(ancestor, []).append(draw)
    splits, judged = Counter(use.key for use in found if use.event.kind == "split"), []
    for use in found:
        later = draws.get(use.key, []) if use.event.kind == "split" and splits[use.key] > 1 else []
        own = next((draw for draw in later if draw.event.path[: len(use.event.path) - 1] == use.event.path[:-1]), None)
        is_harmless = len({draw.key for draw in later}) == len(later)
        judged.append(Use(use.event, own.key) if own and is_harmless else use)
    return judged


def _neighbours(run: Run) -> list[Site]:
    """The related sites in the primary site's own function, on another row."""
    primary = run.claim.primary
    file = run.project.file(primary.path)
    home = entries_around(file, primary.row)[0]
    others = [site for site in run.claim.related if site.path == primary.path and site.row != primary.row]
    return [site for site in others if entries_around(file, site.row)[0] == home]


def _peers(run: Run, found: list[Use]) -> list[Site]:
    """The neighbours that use a key."""
    steps = [step for use in found if not touches(use.event.path, run.claim.primary) for step in use.event.path]
    return [site for site in _neighbours(run) if any(step.kind == "site" and step.touches(site) for step in steps)]


def _counts(run: Run, peers: list[Site], first: Use, second: Use) -> bool:
    """Whether two uses are the two that the claim is about."""
    claim, paths = run.claim, (first.event.path, second.event.path)
    at_primary = [touches(path, claim.primary) for path in paths]
    escapes = [use.event.kind == "escape" for use in (first, second)]
    if first.event is second.event or not any(at_primary) or all(escapes):
        return False
    depth, repeated = parting(*paths), repeats(*paths)
    if claim.kind == "used key escapes":
        return _escape_counts(run, *((first, second) if escapes[0] else (second, first)))
    if depth is None or (claim.kind in _REPEATING and not repeated):
        return False
    in_tail = [touches(tuple(s for s in path[depth:] if s.kind == "site"), claim.primary) for path in paths]
    if in_tail[0] != in_tail[1]:
        # A call that spans many rows holds both uses, but only one of them is at the primary site.
        at_primary = in_tail
    elif all(at_primary):
        return _same_site_counts(run, peers, first.event, second.event, depth)
    own, other = (path[depth:] for path in (paths if at_primary[0] else paths[::-1]))
    if claim.kind == "stale carry":
        return repeated is not None and repeated.kind in TRACED
    return touches(other, *(peers if peers and own[0].touches(claim.primary) else claim.related))


def _escape_counts(run: Run, escape: Use, use: Use) -> bool:
    claim = run.claim
    if escape.event.kind != "escape":
        # An unseen constructor or setter at the primary site is how the key is stored.
        at_primary = [u.event.kind == "handoff" and touches(u.event.path, claim.primary) for u in (escape, use)]
        return at_primary[0] != at_primary[1]
    # Results are not fed back, so the second call can have a key that the first returned only by having kept it.
    calls = [event.path[0] for event in (escape.event, use.event)]
    if calls[0].kind == "call" and calls[0].index != calls[1].index:
        return escape.event.name == "returned" and calls[0].index < calls[1].index
    # A key that is returned fresh is there to be used afterwards, by the caller or by the next call.
    frame = _frame(escape.event.path)
    is_later = run.events.index(use.event) > run.events.index(escape.event)
    if is_later and (use.event.path[: len(frame)] != frame or repeats(escape.event.path, use.event.path)):
        return False
    # What is handed to an unseen callee in the statement itself is most likely being packed to be returned.
    packed = use.event.kind == "handoff" and touches(use.event.path, claim.primary)
    return not packed or any(site.row == claim.primary.row for site in claim.related)


def _frame(path: Path) -> Path:
    """The path to the call that a statement runs in."""
    path = path[:-1]
    while path and path[-1].kind == "pass":
        path = path[:-1]
    return path


def _same_site_counts(run: Run, peers: list[Site], first: Event, second: Event, depth: int) -> bool:
    """Both uses lie at or under the primary site, so they may be a callee's own fault and not the claim's."""
    claim, repeated = run.claim, repeats(first.path, second.path)
    tails = first.path[depth:], second.path[depth:]
    named_loop = repeated is not None and _is_named(repeated, first.path[:depth], claim.sites)
    if all(touches(tuple(s for s in tail if s.kind == "site"), claim.primary) for tail in tails):
        if repeated:
            return (
                claim.kind in _REPEATING
                or _is_named(repeated, first.path[:depth], claim.related)
                or not _neighbours(run)
            )
        return not _neighbours(run) or any(site.row == claim.primary.row for site in claim.related)
    # Each lane may split one key and go on to fold its own index in.
    if repeated and "split" in (first.kind, second.kind) and not touches(first.path[-1:], *claim.related):
        return False
    inner = [site for site in claim.related if site.row != claim.primary.row or site.path != claim.primary.path]
    both_named = all(touches(tail, *inner) for tail in tails)
    return (named_loop or (both_named and claim.kind not in _REPEATING)) and (not peers or claim.kind in _REPEATING)


def _is_named(loop: Step, before: Path, sites: tuple[Site, ...]) -> bool:
    """Whether one of the sites is a loop, or a transform where it is made or where it is called."""
    return touches((loop, *(before[-1:] if loop.kind in TRACED else ())), *sites)
