"""JAX's references and NNX's variables: boxes whose content is read and replaced in place, also under a trace."""

from keylint.flow.domain.program import LibraryCall
from keylint.flow.domain.run import Run
from keylint.flow.domain.stack import Arguments
from keylint.flow.domain.values import Cell, Value, is_none
from keylint.flow.python import objects, operators, sequences


def make(run: Run, call: LibraryCall) -> Value | None:
    content = call.get("value")
    run.observe(*call.arguments.values())
    run.terms.identity("cells")
    return content and holding(run, content)


def holding(run: Run, content: Value) -> Cell:
    cell = Cell(run.varying, "iterator", [], exact=False)  # of that kind, it is shared by copies of what holds it
    cell.put(run.terms.constant(...), content)
    return cell


def access(run: Run, call: LibraryCall) -> Value:
    """Give the content, and put the row's `data` in its place or add its `num` to it."""
    cell = call.need("value")
    index, new, added = call.get("selector"), call.get("data"), call.get("num")
    index = run.terms.constant(...) if index is None or is_none(index) else index
    old = sequences.subscript(run, cell, index, call.node)
    if new := new or (added and operators.compute(run, "+", [old, added], call.node)):
        objects.store(run, cell, index, new, call.node)
    return old


def get_value(run: Run, cell: Value, name: str, arguments: Arguments) -> Value | None:
    return None if arguments.all() else sequences.subscript(run, cell, run.terms.constant(...), run.top.node)


def set_value(run: Run, cell: Value, name: str, arguments: Arguments) -> Value | None:
    if len(values := arguments.values()) != 1:
        return None
    objects.store(run, cell, run.terms.constant(...), values[0], run.top.node)
    return run.none
