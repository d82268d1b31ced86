"""What a traced function reads from outside itself.

JAX keeps a trace and with it the values of the first call, unless the shapes of the arguments change. A run does not
know shapes, so it runs the Python again, and gives up if that reads anything new.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from keylint_runtime.executor.objects import OWN_CALLABLES
from keylint_runtime.executor.run import Reads, Run
from keylint_runtime.executor.values import StandIn, Value, first_element


@contextmanager
def kept_trace(run: Run, *signature: Value) -> Iterator[None]:
    """Around a call that shares its trace with all those of the same function and static arguments."""
    first = next((reads for other, reads in run.traces if other == signature), None)
    reads: Reads = {}
    if first is None:
        run.traces.append((signature, reads))
    run.reading.append((first or {}, reads))
    try:
        yield
    finally:
        run.reading.pop()


def note_read(run: Run, owner: Value, name: object, value: Value) -> Value:
    """A variable, a field or an element has been read. The owner is kept, so that nothing else gets its `id`."""
    place = owner.address if isinstance(owner, StandIn) else id(owner), name
    for first, reads in () if run.aside or isinstance(value, OWN_CALLABLES) else run.reading:
        if place not in reads:
            reads[place] = owner, value
            if place in first and first[place][1] != value:
                run.unmodelled.append(f"JAX may keep what `{name}` gave when a function was first traced")
                if run.is_key(first_element(value)):
                    run.assume(f"a function that reads `{name}` is traced again")
    return value
