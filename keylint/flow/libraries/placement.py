"""Functions that put an array on the devices of several processes."""

from keylint.flow.domain.program import Handler, LibraryCall
from keylint.flow.domain.run import Run
from keylint.flow.domain.structure import taint_of
from keylint.flow.domain.terms import LOCAL_BIT
from keylint.flow.domain.trail import Placed
from keylint.flow.domain.values import Record, Value, is_none
from keylint.flow.libraries import plain
from keylint.knowledge.jax import MESH_SHARDINGS


def assemble(run: Run, call: LibraryCall) -> Value:
    part = call.get("value")
    if part and taint_of(part) & run.trail.draw_bits:
        shape = call.arguments.get(2, "global_shape")
        is_whole = any(map(_is_replicated, call.arguments.values())) or (shape is not None and shape.parent is part)
        run.note(Placed(run.now(), part, "global" if is_whole else "local"))
    return plain.agreed(run, call)


def local_devices(run: Run, call: LibraryCall) -> Value:
    result = plain.opaque(run, call)
    result.taint |= LOCAL_BIT
    return result


def sharding(run: Run, call: LibraryCall) -> Value:
    result = plain.opaque(run, call)
    if spec := call.arguments.get(1, "spec"):
        result.put(run.terms.constant("spec"), spec)
    return result


def _is_replicated(layout: Value) -> bool:
    """Whether a sharding, or the spec of one, gives every device the whole array."""
    specs = (held for _, held in (layout.fields or {}).values()) if layout.type.library in MESH_SHARDINGS else [layout]
    return any(isinstance(s, Record) and s.kind == "spec" and s.exact and all(map(is_none, s.items)) for s in specs)


def noted(handler: Handler) -> Handler:
    """The handler, for an effect that some of the functions which place a whole array have."""

    def place(run: Run, call: LibraryCall) -> Value | None:
        array, layout = call.arguments.get(0), call.arguments.get(1, "device")
        if array and run.trail.draw_bits and taint_of(array) & run.trail.draw_bits:
            if call.function == "device_put" and layout and layout.type.library in MESH_SHARDINGS:
                if not layout.taint & LOCAL_BIT:
                    run.note(Placed(run.now(), array, "global" if _is_replicated(layout) else "replicas"))
            elif call.function in ("replicate", "device_put_replicated"):
                run.note(Placed(run.now(), array, "replicas"))
        return handler(run, call)

    return place
