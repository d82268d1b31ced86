"""Tell the code that runs because something was not given. A constant key there is a default, and no fault."""

from keylint.knowledge.conventions import PRESENCE_TESTS
from keylint.semantic.names import dotted_name
from keylint.syntax import ir


def asks_if_given(test: ir.Node, branches: list[ir.Node]) -> bool:
    if isinstance(test, ir.Operation):
        if test.operator in ("is", "is not", "==", "!="):
            return any(map(ir.is_none, test.operands))
        if test.operator in ("not", "and", "or"):
            return any(asks_if_given(operand, branches) for operand in test.operands)
        return test.operator in ("in", "not in")
    if isinstance(test, ir.Call):
        return ir.last_name(test) in PRESENCE_TESTS
    # `if not x: x = ...` and `x if x else ...` replace the very thing that they test.
    tested = dotted_name(test)
    given = (part for node in branches for part in ([*node.targets, node.value] if type(node) is ir.Assign else [node]))
    return bool(tested) and any(part is not None and dotted_name(part) == tested for part in given)
