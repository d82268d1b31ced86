"""Flax's own `scan` and `vmap`, whose options say which state and which streams each step or lane gets."""

from keylint.flow.domain.program import LibraryCall
from keylint.flow.domain.run import Run
from keylint.flow.domain.stack import Arguments, Region, Scenario
from keylint.flow.domain.streams import Unsplit
from keylint.flow.domain.structure import contents, lineage
from keylint.flow.domain.trail import StreamSource, Use
from keylint.flow.domain.values import Class, Constant, Record, StreamKey, Transformed, Value, is_none, text_of
from keylint.flow.libraries import control, jax_random, linen, pytrees, stream_edges
from keylint.flow.python import calls, objects, sequences
from keylint.knowledge.conventions import words
from keylint.knowledge.flax import CARRY, PARAMETER_STREAM


def nnx_scan(run: Run, wrapped: Transformed, target: Value, arguments: Arguments, region: Region) -> Value:
    """Each argument is the carry, is scanned over, or is given whole to every step, which then starts over."""
    usual, node = run.record("tuple", [run.terms.external(CARRY), run.terms.constant(0)]), run.top.node
    in_axes, out_axes = (wrapped.options.get(*wrapped.entry.at(role)) or usual for role in ("in_axes", "out_axes"))
    given = [argument.value for argument in arguments.positional]
    ins = in_axes.items if isinstance(in_axes, Record) and in_axes.items else [in_axes] * len(given)
    outs = out_axes.items if isinstance(out_axes, Record) and out_axes.items else [out_axes]
    is_plain = not arguments.open and not arguments.keywords and len(ins) == len(given)
    if not is_plain or sum(map(_is_carry, ins)) != sum(map(_is_carry, outs)):
        with run.inside(region):
            return run.fresh(calls.call(run, target, Arguments(open=True)), *arguments.values())
    pairs, results = list(zip(given, ins, strict=True)), [[run.none] * len(outs)]

    def step(index: Value, carry: Value) -> Value:
        inputs = [
            carry if _is_carry(axis) else value if is_none(axis) else _row(run, value, axis, index)
            for value, axis in pairs
        ]
        region.inputs += inputs
        whole = [value for value, axis in pairs if is_none(axis)]
        result = stream_edges.across(run, wrapped, whole, lambda: calls.call(run, target, Arguments.of(*inputs)))
        indices = map(run.terms.constant, range(len(outs)))
        results.append([result] if outs == [out_axes] else [sequences.element(run, result, i, node) for i in indices])
        return next((part for part, axis in zip(results[-1], outs, strict=True) if _is_carry(axis)), run.none)

    last = control.loop(run, region, next((value for value, axis in pairs if _is_carry(axis)), run.none), step, None)
    parts = [last if _is_carry(a) else pytrees.stacked(run, part) for part, a in zip(results[-1], outs, strict=True)]
    return parts[0] if outs == [out_axes] else run.record("tuple", parts)


def _is_carry(axis: Value) -> bool:
    return axis.type.library == CARRY


def _row(run: Run, value: Value, axis: Value, index: Value) -> Value:
    if axis.number == 0:
        return pytrees.sliced(run, value, index, run.top.node)
    return run.fresh(value)


def linen_lift(run: Run, call: LibraryCall) -> Value | None:
    """The lifted module is left unseen. It is run only to learn whether it draws from a stream that is not split."""
    get, splits = call.arguments.get, call.arguments.keywords.get("split_rngs")
    if splits is None or splits.node is None or not run.is_home:
        return None
    flags = {text_of(step): flag for step, flag in (splits.value.fields or {}).values()}
    stacked = {text_of(step): axis for step, axis in ((get(None, "variable_axes") or run.none).fields or {}).values()}
    has_own_weights = (axis := stacked.get(PARAMETER_STREAM)) is not None and axis.number is not None
    # Steps that share their weights are a recurrence, in which one mask for all steps is the usual dropout.
    shared = get(None, "variable_broadcast") or run.none
    collections = (words(text_of(value) or "") for value in (shared, *contents(shared)))
    if call.function == "scan" and any(PARAMETER_STREAM in collection for collection in collections):
        return None
    for name, flag in flags.items():
        if name and isinstance(flag, Constant) and flag.value is False:
            if name == PARAMETER_STREAM:
                if has_own_weights:
                    run.note(Unsplit(run.now(splits.node), run.top, name, ()))
            elif uses := _draws(run, call.get("function"), name):
                run.note(Unsplit(run.now(splits.node), run.top, name, uses))
    return None


def linen_dropout(run: Run, call: LibraryCall) -> Value:
    return jax_random.draw(run, call._replace(arguments=linen.layer_stream(run, call.arguments) or call.arguments))


def _draws(run: Run, target: Value | None, stream: str) -> list[Use]:
    if isinstance(target, Class):
        target = objects.method_of(run, target, "__call__", run.top.node)
    if target is None:
        return []
    first, outer, run.scenario = len(run.trail.uses), run.scenario, Scenario()
    with run.under(run.ambient._replace(stream=StreamSource(None, (), run.varying))):
        calls.call(run, target, Arguments(open=True), insist=True)
    run.scenario = outer
    roots = ((each, lineage(each.key)[-1]) for each in run.trail.uses[first:])
    return [each for each, root in roots if isinstance(root, StreamKey) and root.stream == stream]
