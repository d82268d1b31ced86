"""Tell test functions, which share keys on purpose, from the program."""

from keylint.flow.survey.index import index_of
from keylint.knowledge.conventions import is_test_file, is_test_name
from keylint.syntax import ir
from keylint.syntax.module import Module


def is_test(module: Module, unit: ir.Unit) -> bool:
    """It is named as test runners require, and the program does not call it for its result."""
    if unit.kind != "def" or not is_test_name(unit.name):
        return False
    if not _returns_something(module, unit):
        return True
    callers = [other for other in index_of(module).units_with(unit.name) if other is not unit]
    return all(is_test_name(caller.name) for caller in callers) if callers else is_test_file(module.source.path.stem)


def _returns_something(module: Module, unit: ir.Unit) -> bool:
    functions = unit.statements if "return" in index_of(module).mentions(unit).paths else []
    bodies = (ir.walk(node.body, into_functions=False) for node in functions if isinstance(node, ir.Function))
    return any(isinstance(node, ir.Return) and node.value for body in bodies for node in body)


def is_in_test(module: Module, offset: int) -> bool:
    return any(is_test(module, unit) for unit in index_of(module).units_at(offset)[-1:])
