"""A ref or an NNX variable: a cell whose reads and writes go on the tape, so that a replay sees what was written.

A stand-in that is read or written whole is taken for one.
"""

from keylint_runtime.executor.assumptions import read_from
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.stateful import REF, VARIABLE, Stream, forget, forgetting, is_known, transforms_around
from keylint_runtime.executor.tape import bind
from keylint_runtime.executor.values import Dynamic, StandIn, Value, known


def is_cell(value: Value) -> bool:
    return isinstance(value, Stream) and value.kind in (REF, VARIABLE)


def was_written(run: Run, value: Value) -> bool:
    return isinstance(value, StandIn) and "value" in run.stored.get(value.address, ())


def new_cell(run: Run, kind: str, contents: Value) -> Stream:
    run.has_streams = True
    cell = Stream(kind, None, run.path, transforms_around(run))
    write(run, cell, contents)
    if run.aside:
        forget(run, cell)  # what was made before the snippet may have been written since
    return cell


def read(run: Run, cell: Value) -> Value:
    return read_from(run, cell, bind(run, _read, cell, effect=True))


def write(run: Run, cell: Value, contents: Value) -> None:
    if isinstance(cell, StandIn) and transforms_around(run):
        run.unmodelled.append(f"it is not known whether `{cell.name}` keeps what a transform writes to it")
    if not isinstance(contents, Dynamic):
        contents = known(contents) if isinstance(contents, int | float) else run.fresh("the contents")
    bind(run, _write, cell, contents, effect=True)


def _read(run: Run, cell: Value) -> Value:
    if not isinstance(cell, Stream):
        return run.stored.get(cell.address, {}).get("value", cell) if isinstance(cell, StandIn) else cell
    return cell.key if is_known(run, cell) else run.fresh("the contents")


def _write(run: Run, cell: Value, contents: Value) -> None:
    if isinstance(cell, Stream):
        cell.key = contents if is_known(run, cell) else run.fresh("the contents")
    elif isinstance(cell, StandIn):
        run.stored.setdefault(cell.address, {})["value"] = contents


STATE_OPERATIONS = (_read, _write, forgetting)
