"""Python side effects under a trace, which happen once however often the traced code runs."""

from keylint.facts import HostRandomness, StatefulKey
from keylint.flow.places import enclosure, own_site, site_tokens
from keylint.flow.state import Frame, Run
from keylint.flow.trail import Region, RegionKind, Site
from keylint.flow.values import Value, lineage, within
from keylint.syntax import ir


def note_host_call(run: Run, site: Site, function: str, *, clock: bool = False) -> None:
    traced = [p.region for p in site.passes if p.region.is_traced]
    own = own_site(run, site)
    if not traced or own is None or any(region.host_seeded for region in traced):
        return
    region = next((r for r in reversed(traced) if r.frame.module is run.module), traced[-1])
    if own is site or region.frame.module is run.module:
        inner = None if own is site else site.frame.span(site.node)
        span = own.frame.span(own.node)
        run.note(HostRandomness(span=span, function=function, enclosure=enclosure(region), inner=inner, clock=clock))


def _untracking(run: Run) -> Region | None:
    """The innermost transform around the current code, unless it threads Python state through."""
    region = run.trace
    return None if region is None or region.threads_state or run.muted else region


def _is_outside(region: Region, holder: Value) -> bool:
    if holder.taint & region.bit:
        return False
    inputs = {inner for value in region.inputs for inner in within(value)}
    return inputs.isdisjoint(lineage(holder))


def _stateful(run: Run, region: Region, frame: Frame, node: ir.Node) -> StatefulKey | None:
    """The finding sits on the call, in the traced function itself, that leads to `node`."""
    calls = run.site.chain()[region.depth :] if run.site else []
    while calls and calls[0].frame.function is not None and calls[0].frame.born & region.bit == 0:
        del calls[0]
    inner = frame.span(node)
    span = calls[0].frame.span(calls[0].node) if calls else inner
    if span.module is not run.module or region.frame.module is not run.module:
        return None
    claims = site_tokens(calls)
    return StatefulKey(span=span, enclosure=enclosure(region), inner=None if span == inner else inner, claims=claims)


def _advance(run: Run, region: Region, old: Value, new: Value, node: ir.Node) -> None:
    if new.is_key and old in lineage(new):
        run.trail.stateful.add(old)
        if fact := _stateful(run, region, run.frame, node):
            run.note(fact)


def check_write(run: Run, holder: Value, old: Value, new: Value, node: ir.Node) -> None:
    """`new` replaces `old` in an attribute or item of `holder`."""
    if new.is_key and (region := _untracking(run)) and _is_outside(region, holder):
        _advance(run, region, old, new, node)


def check_outer_write(run: Run, owner: Frame, old: Value, new: Value, node: ir.Node) -> None:
    """`new` replaces `old` in a global or nonlocal variable."""
    if (region := _untracking(run)) and not owner.born & region.bit:
        _advance(run, region, old, new, node)


def check_taken(run: Run, source: Value, item: Value) -> None:
    """`item` was taken from an iterator or a list, by the call on top of the stack."""
    region = _untracking(run)
    if region and run.site and _is_outside(region, source):
        if fact := _stateful(run, region, run.site.frame, run.site.node):
            run.trail.taken.append((item, fact))


def check_library_state(run: Run) -> None:
    """The call on top of the stack takes a key from state that a plain `lax` loop does not carry."""
    region = _untracking(run)
    if region and run.site and region.kind is RegionKind.LAX_LOOP:
        if fact := _stateful(run, region, run.site.frame, run.site.node):
            run.note(fact)
