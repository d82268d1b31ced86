"""Tell tests and their support, which share keys on purpose, from the program."""

from pathlib import Path

from keylint.knowledge.conventions import is_test_base, is_test_file, is_test_framework, is_test_name, mentions_tests
from keylint.semantic.index import index_of
from keylint.syntax import ir
from keylint.syntax.imports import imports_in
from keylint.syntax.layout import Layout
from keylint.syntax.module import Module


def is_test(module: Module, unit: ir.Unit) -> bool:
    """It is a test function, or lies in a test class or a test module."""
    classes = (each for each in index_of(module).units_at(unit.start) if each.kind == "class")
    in_test_module = module.remember(_is_test_module, lambda: _is_test_module(module))
    return in_test_module or _is_test_function(module, unit) or any(_is_test_class(module, c) for c in classes)


def lies_among_tests(layout: Layout, module: Module) -> bool:
    """Whether a folder named `tests` lies between its project's root and it, as one does for data and helpers."""
    folder = Path(module.path).parent
    root = layout.project_root(str(folder)) if "tests" in folder.parts else None
    return root is not None and "tests" in folder.relative_to(root).parts


def _is_test_module(module: Module) -> bool:
    """A name alone does not do: `test_model.py` may be the script that evaluates a model."""
    path = Path(module.path)
    return (mentions_tests(path.stem) or is_test_file(path.parent.name)) and (
        any(is_test_framework(each.target) for each in imports_in(module.masked, 0, len(module.masked)))
        or any(_is_test_function(module, unit) for unit in module.leaves())
    )


def _is_test_class(module: Module, cls: ir.Unit) -> bool:
    if any(map(is_test_base, index_of(module).header(cls).words - {cls.name})):
        return True
    return is_test_file(cls.name) and any(_is_test_function(module, member) for member in cls.members)


def _is_test_function(module: Module, unit: ir.Unit) -> bool:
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
