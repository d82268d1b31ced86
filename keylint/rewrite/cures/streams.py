"""Cures for the streams of NNX."""

from keylint.facts import DroppedStream, EqualStreams, Span
from keylint.knowledge.conventions import is_replica
from keylint.rewrite.cures.counts import is_call_of
from keylint.rewrite.cures.draft import Draft
from keylint.rewrite.cures.lanes import application, axes_of, count_of_lanes
from keylint.rewrite.cures.variables import is_local, last_binding, parameter, require_same_value
from keylint.rewrite.sites import Site, UnsureError, common_statement, imported, require
from keylint.semantic.callers import destination, may_be_traced
from keylint.syntax import ir


def _nnx(site: Site) -> str:
    require(imported(site.variable("nnx")) == "flax.nnx")
    return "nnx"


def share(draft: Draft, equal: EqualStreams) -> str:
    """Make one `Rngs` in place of several equal ones, above them or above the loop that makes them."""
    spans = dict.fromkeys(span for span in (equal.other, equal.span) if span)
    require(all(span.module is draft.module for span in spans))
    first, *_ = calls = [*map(Site.at, spans)]
    require(all(draft.calls(call, "flax.nnx.Rngs") and call.text == first.text for call in calls))
    statement = common_statement(*([Site.at(equal.repeater.span)] if equal.repeater else []), *calls)
    is_copied = any(is_replica(destination(draft.module, call.node)) for call in calls)
    require(not (equal.weights and (is_copied or _may_be_sweep(draft, statement))))
    for node in (each for call in calls for each in ir.children(call.node)[1:]):
        if not isinstance(seed := ir.children(node)[0], ir.Constant):
            require_same_value(first.of(seed), statement)
    match first.statement.node:
        case ir.Assign(targets=[ir.Name(name=name)], value=value) if value is first.node and equal.repeater:
            require(len(first.variable(name).writes) == 1)
            draft.remove(first.statement)
            draft.insert_above(statement, first.statement.text)
            return f"move `{first.statement.text}` above {statement.line}"
    name = draft.variable(statement, "rngs", "shared_rngs")
    draft.insert_above(statement, f"{name} = {first.text}")
    for call in calls:
        draft.replace(call.node, name)
    return f"write `{name} = {first.text}` above {statement.line}, and use that one stream"


def _may_be_sweep(draft: Draft, loop: Site) -> bool:
    """Outside a constructor, a loop over settings may start each model from the same weights, to compare them."""
    if not isinstance(loop.node, ir.Loop) or (loop.scope and getattr(loop.scope.node, "name", "") == "__init__"):
        return False
    return not is_call_of(draft, loop.of(loop.node.head), "range")


def split_rngs(draft: Draft, holder: Span, vmap: Site) -> str:
    """The module or `Rngs` is an argument of `nnx.vmap` whose axis is None."""
    call, node = application(draft, vmap, "flax.nnx.vmap")
    axes, nnx = axes_of(draft, vmap, node) or [], _nnx(vmap)
    axis = next((a for a, given in zip(axes, node.arguments, strict=False) if given.start == holder.start), None)
    if axis is None or not ir.is_none(axis):
        raise UnsureError
    wrapper = f"{nnx}.split_rngs(splits={count_of_lanes(draft, vmap, node, axes)})"
    draft.replace(axis, f"{nnx}.StateAxes({{{nnx}.RngState: 0, ...: None}})")
    draft.insert(node.callee.start, f"{wrapper}(")
    draft.insert(node.callee.end, ")")
    return f"map over the streams' state, and call the mapped function under `{wrapper}` on {call.line}"


def use_own_jit(draft: Draft, dropped: DroppedStream) -> str:
    jit = Site.at(dropped.repeater.span)
    options = jit.called.node if jit.called else None
    keywords = {each.keyword for each in options.arguments} if isinstance(options, ir.Call) else set()
    require(draft.meaning(jit) == "jax.jit" and keywords <= {None, "static_argnums", "static_argnames"})
    # `nnx.jit` writes to the module, which raises under another transform that only captures it.
    if (function := jit.scope) and isinstance(function.node, ir.Function):
        require(not may_be_traced(draft.project, draft.module, function.node.name))
    draft.replace(jit.node, f"{_nnx(jit)}.jit")
    return f"use `nnx.jit` on {jit.line}"


def return_state(draft: Draft, dropped: DroppedStream) -> str:
    """A function merges its state into a module and returns once, and all its callers are assignments in this file."""
    result = Site.at(dropped.span)
    scope, module = result.scope, draft.module
    if not scope or not isinstance(function := scope.node, ir.Function) or scope.parent != scope.scope:
        raise UnsureError
    nodes = [*ir.walk(function.body, into_functions=False)]
    merges = [scope.of(n) for n in nodes if isinstance(n, ir.Call) and draft.calls(scope.of(n), "flax.nnx.merge")]
    match [each.statement.node for each in merges], [n for n in nodes if isinstance(n, ir.Return)]:
        case [
            ir.Assign(
                targets=[ir.Name(name=model)], value=ir.Call(arguments=[_, ir.Argument(value=ir.Name(name=state))])
            )
        ], [ir.Return(value=ir.Node() as value)] if last_binding(result, model) == merges[0].statement and (
            given := parameter(result, state)
        ):
            position, is_tuple = function.parameters.index(given), isinstance(value, ir.Display)
        case _:
            raise UnsureError
    require(len(result.variable(state).writes) == 1 and not function.returns)
    # Any other decorator, or option of one, may rest on the form of the result.
    require(all("jit" in (text := scope.of(each).text) and "out_" not in text for each in function.decorators))
    require(scope.scope or not draft.project.importers(module, [function.name]))
    for call in (scope.of(read).called for read in scope.variable(function.name).reads):
        match call and call.statement.node:
            case ir.Assign(targets=[target], value=ir.Call(arguments=arguments) as made) if call and made is call.node:
                kept = ir.argument(arguments, position, state)
                require(kept and is_local(call.of(kept), call.statement))
                _add_item(draft, target, module.code(kept or made), is_tuple)
            case _:
                raise UnsureError
    _add_item(draft, value, advanced := f"{_nnx(result)}.state({model})", is_tuple)
    return f"return `{advanced}` too on {result.line}, and keep it as the state for the next call"


def _add_item(draft: Draft, node: ir.Node, text: str, is_tuple: bool) -> None:
    require(isinstance(node, ir.Display) == is_tuple and not any(type(n) is ir.Starred for n in ir.children(node)))
    draft.insert(ir.children(node)[-1].end if is_tuple else node.end, f", {text}")
