"""Cures for the streams of NNX."""

from keylint.facts import Span
from keylint.facts.streams import DroppedStream, EqualStreams
from keylint.knowledge.conventions import is_replica
from keylint.rewrite.cures.draft import Draft
from keylint.rewrite.cures.lanes import application, count_of_lanes, unmapped_axis
from keylint.rewrite.cures.variables import require_same_value
from keylint.rewrite.sites import Site, common_statement, imported, require
from keylint.semantic.callers import destination, may_be_traced
from keylint.syntax import ir


def share(draft: Draft, equal: EqualStreams) -> None:
    """Make one `Rngs` in place of several equal ones, above them or above the loop that makes them."""
    spans = dict.fromkeys(span for span in (equal.other, equal.span) if span)
    require(all(span.module is draft.module for span in spans))
    first, *_ = calls = [*map(Site.at, spans)]
    require(all(call.function == "flax.nnx.Rngs" and call.text == first.text for call in calls))
    statement = common_statement(*([Site.at(equal.repeater.span)] if equal.repeater else []), *calls)
    is_copied = any(is_replica(destination(draft.module, call.node)) for call in calls)
    require(not (equal.weights and (is_copied or _may_be_sweep(statement))))
    for node in (each for call in calls for each in ir.children(call.node)[1:]):
        if not isinstance(seed := ir.children(node)[0], ir.Constant):
            require_same_value(first.of(seed), statement)
    match first.statement.node:
        case ir.Assign(targets=[ir.Name(name=name)], value=value) if value is first.node and equal.repeater:
            require(len(first.variable(name).writes) == 1)
            draft.remove(first.statement)
            draft.insert_above(statement, first.statement.text)
            return
    name = draft.variable(statement, "rngs", "shared_rngs")
    draft.insert_above(statement, f"{name} = {first.text}")
    for call in calls:
        draft.replace(call.node, name)


def _may_be_sweep(loop: Site) -> bool:
    """Outside a constructor, a loop over settings may start each model from the same weights, to compare them."""
    if not isinstance(loop.node, ir.Loop) or (loop.scope and getattr(loop.scope.node, "name", "") == "__init__"):
        return False
    return not loop.of(loop.node.head).calls_builtin("range")


def split_rngs(draft: Draft, holder: Span, vmap: Site) -> None:
    """The module or `Rngs` is an argument of `nnx.vmap` whose axis is None."""
    _, node = application(vmap, "flax.nnx.vmap")
    require(imported(vmap.variable("nnx")) == "flax.nnx")
    draft.replace(unmapped_axis(vmap, node, holder.start), "nnx.StateAxes({nnx.RngState: 0, ...: None})")
    draft.insert(node.callee.start, f"nnx.split_rngs(splits={count_of_lanes(draft, vmap, node)})(")
    draft.insert(node.callee.end, ")")


def use_own_jit(draft: Draft, dropped: DroppedStream) -> None:
    jit = Site.at(dropped.repeater.span)
    options = jit.called.node if jit.called else None
    keywords = {each.keyword for each in options.arguments} if isinstance(options, ir.Call) else set()
    require(jit.meaning == "jax.jit" and keywords <= {None, "static_argnums", "static_argnames"})
    # `nnx.jit` writes to the module, which raises under another transform that only captures it.
    if (function := jit.scope) and isinstance(function.node, ir.Function):
        require(not may_be_traced(draft.project, draft.module, function.node.name))
    require(imported(jit.variable("nnx")) == "flax.nnx")
    draft.replace(jit.node, "nnx.jit")
