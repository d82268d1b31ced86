"""Find keys that are the same in every lane, call or pass because nothing that varies reaches them."""

from collections.abc import Iterator

from keylint.facts import CapturedKey, ConstantKey, Fact, Repeat, Reuse
from keylint.flow import calls, derivations
from keylint.flow.intent import compares_models
from keylint.flow.places import enclosure, locate, own_site, site_tokens, use_site
from keylint.flow.state import Run
from keylint.flow.trail import Action, Region, RegionKind, Use
from keylint.flow.values import Seed, Split, Value, lineage
from keylint.knowledge.entry import Effect
from keylint.syntax import ir


def find_frozen(run: Run, uses: list[Use]) -> Iterator[tuple[Fact, ir.Function | None]]:
    """Each fact comes with the jitted function, if any, whose being called just once would excuse it."""
    for use in uses:
        if use.action is Action.SPLIT or not (use.passes or run.trail.overwritten):
            continue
        ancestors = list(lineage(use.key))
        if not run.trail.stateful.isdisjoint(ancestors) or not run.survives(use.guard):
            continue
        root = ancestors[-1]
        if isinstance(root, Seed) and root.fixed:
            yield from _constant(run, use, root, ancestors)
        for region in (p.region for p in use.passes if not use.initialises):
            made_inside = isinstance(root, Seed) and root.fixed and any(p.region is region for p in root.site.passes)
            if region.kind in (RegionKind.LANES, RegionKind.JIT) and not use.key.taint & region.bit and not made_inside:
                yield from _unvarying(run, use, region, ancestors)


def _head(use: Use, ancestors: list[Value], region: Region) -> Use:
    """The first use, inside the region, on the way to this one."""
    splits = [a.use for a in ancestors if isinstance(a, Split) and any(p.region is region for p in a.use.passes)]
    return splits[-1] if splits else use


def _jitted(region: Region) -> ir.Function | None:
    is_jit = region.transform is not None and region.transform.entry.effect is Effect.JIT
    closure = calls.underlying(region.transform) if is_jit else None
    return closure.function if closure else None


def _unvarying(run: Run, use: Use, region: Region, ancestors: list[Value]) -> Iterator[tuple[Fact, ir.Function | None]]:
    head = _head(use, ancestors, region)
    evident = (use.is_known or head.is_known) and (use.key.is_key or head.key.is_key)
    site = locate(run, head, max(region.depth - 1, 0), past_partial=region.kind is RegionKind.JIT)
    if site is None or (region.frame.module is not run.module and not site.frame.in_root):
        return
    shown = use_site(head, site)
    token = frozenset({("unvarying", region.node)})
    tokens = site_tokens(head.site.chain()[region.depth :])
    if region.kind is RegionKind.LANES:
        if use_site(use, site).dropout:
            shown = use_site(use, site)
        yield (
            Reuse(
                span=shown.span,
                claims=token | tokens,
                needs=token,
                repeat=Repeat.LANES,
                use=shown,
                enclosure=enclosure(region),
                evident=evident and not compares_models(use, region),
            ),
            None,
        )
    elif evident and not any(use.key.taint & p.region.bit for p in use.passes if p.region.kind is RegionKind.JIT):
        claims = tokens | {("frozen", site.node) for site in use.site.chain()[region.depth :][:1]}
        claims |= {("frozen", site.node) for site in head.site.chain()[region.depth :][:1]}
        yield CapturedKey(span=shown.span, claims=claims, use=shown, enclosure=enclosure(region)), _jitted(region)


def _constant(run: Run, use: Use, seed: Seed, ancestors: list[Value]) -> Iterator[tuple[Fact, ir.Function | None]]:
    steps = (derivations.index_of(ancestor) for ancestor in ancestors)
    made = own_site(run, seed.site)
    if seed.defaulting or made is None or any(step is not None and not step.fixed for step in steps):
        return
    splits = [a.use for a in ancestors if isinstance(a, Split)]
    site = locate(run, use, seed.site.depth - 1)
    if site is None:
        return
    span, shown = made.frame.span(made.node), use_site(use, site)
    if seed in run.trail.overwritten:
        yield ConstantKey(span=span, use=shown, enclosure=None, traced=False), None
    elif not use.initialises and (use.is_known or splits) and made is seed.site:
        for region in (p.region for p in reversed(seed.site.passes) if p in use.passes):
            lexical = region.frame.function is made.frame.function and use.action is Action.DRAW
            if region.is_traced or (lexical and region.kind is RegionKind.PYTHON_LOOP):
                claims = site_tokens(use.site.chain()[region.depth :])
                fact = ConstantKey(
                    span=span, claims=claims, use=shown, enclosure=enclosure(region), traced=region.is_traced
                )
                yield fact, _jitted(region)
                return
