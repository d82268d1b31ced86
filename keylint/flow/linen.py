"""The `init` and `apply` of a linen module, which are recognised by convention on any receiver."""

from keylint.flow import calls, keys, objects
from keylint.flow.state import Run
from keylint.flow.trail import Action, Arguments, Given, RegionKind, Use
from keylint.flow.values import Constant, Record, Value, lineage, origins_of, text_of, within
from keylint.knowledge.conventions import EVALUATION_FLAGS, INITIALISING_METHODS
from keylint.syntax import ir

_OWN_OPTIONS = ("rngs", "mutable", "method")


def is_streams(method: str, given: Given, arguments: Arguments) -> bool:
    """Whether the argument is `rngs`: a key, or a dict of keys by stream."""
    first_of_init = method in INITIALISING_METHODS and given in arguments.positional[:1]
    return first_of_init or given is arguments.keywords.get("rngs")


def use_streams(run: Run, streams: Record, initialises: bool) -> list[Use]:
    uses: list[Use] = []
    for step, key in (streams.fields or {}).values():
        if not (initialises and any(use.key is key for use in uses)):
            keys.expect_one(run, key)
            run.destinations.keep("make_rng()", key)
            for use in keys.use(run, key, Action.CONVENTION):
                use.key.is_key = True
                use.initialises, use.dropout = initialises, not initialises and "dropout" in (text_of(step) or "")
                uses.append(use)
    return uses


def in_evaluation_mode(arguments: Arguments) -> bool:
    for name, given in arguments.keywords.items():
        if (
            name in EVALUATION_FLAGS
            and isinstance(given.value, Constant)
            and given.value.value is EVALUATION_FLAGS[name]
        ):
            return True
    return False


def only_evaluates(run: Run, module: Value, arguments: Arguments, node: ir.Node) -> bool:
    """Whether this `apply` has dropout off, by how the module was built or by a flag that is given by position."""
    closure = calls.underlying(_method(run, module, arguments, node))
    names = [parameter.name for parameter in closure.function.parameters] if closure else []
    return module.evaluating or in_evaluation_mode(Arguments([], dict(zip(names, arguments.positional, strict=False))))


def _method(run: Run, module: Value, arguments: Arguments, node: ir.Node) -> Value | None:
    chosen = arguments.get(None, "method")
    name = (text_of(chosen) or chosen.name) if chosen else "__call__"
    return objects.from_class(run, module, module.cls.lineage, name, node) if module.cls else None


def run_module(run: Run, module: Value, arguments: Arguments, node: ir.Node) -> None:
    """Follow the method that `init` or `apply` runs, where it is traced or is handed a raw key."""
    keywords = {name: given for name, given in arguments.keywords.items() if name not in _OWN_OPTIONS}
    inputs = Arguments(arguments.positional[1:], keywords, arguments.loose, arguments.open)
    if (run.trace or origins_of(*inputs.values())) and (method := _method(run, module, arguments, node)):
        calls.call(run, method, inputs)


def note_parameters(run: Run, variables: Value) -> None:
    """`variables` go to `apply`: mark each `vmap` that maps over them and nothing else."""
    for region in (p.region for p in run.passes if p.region.kind is RegionKind.LANES):
        mapped = [value for value in region.inputs if value.taint & region.bit]
        if len(mapped) == 1 and any(mapped[0] in lineage(inner) for inner in within(variables, 1)):
            region.maps_only_parameters = True
