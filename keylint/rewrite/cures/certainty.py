"""A key where it is handed to a call, and whether it is sure to be one: `split` raises on None and on a seed."""

from dataclasses import dataclass, replace

from keylint.facts import Proof
from keylint.knowledge.conventions import is_key_name
from keylint.rewrite.cures.variables import last_binding, parameter, sources
from keylint.rewrite.sites import Site, require
from keylint.semantic.index import index_of
from keylint.syntax import ir
from keylint.syntax.module import WORD


@dataclass(frozen=True, eq=False)
class Key(Site):
    proof: Proof


def may_be_none(key: Key, statement: Site) -> bool:
    """Whether a split just above the statement must allow for None. Raises UnsureError if it may be no key."""
    origin, proof = last_binding(key, key.text), key.proof
    is_made = proof is Proof.MADE and origin and not any(map(ir.is_none, ir.walk([origin.node])))
    is_reached = statement.holds(key) and key.is_always_run_by(statement)
    if is_made or (proof is Proof.NEEDED and is_reached):
        return False
    types, mentions = _types(key), key.mentions(key.text)
    require(proof is not Proof.OR_SEED and "int" not in types and not any(map(_is_tested_for_type, mentions)))
    require(all(ir.is_none(node) or type(node) is ir.Call for node in _passed(key)))
    if any(_rules_out_none(each, statement) for each in mentions):
        return False
    if _is_optional(key) or (proof is Proof.OPTIONAL and not types):
        require(proof is not Proof.OPTIONAL or not _inherits_none(key, {key}))
        return True
    require(not _inherits_none(key, {key}))
    is_declared = bool(types) and types[-1].endswith(("Key", "Array", "ndarray")) and "Union" not in types
    is_used_as_key = proof is not Proof.SOMETIMES and key.is_on_every_path_from(statement)
    require(is_declared or is_used_as_key or proof is Proof.MADE)
    return False


def above_loops(key: Key, statement: Site) -> Key:
    """A loop may run no times, and then a use in its body does not show that the key is one."""
    around = (each.node for each in key.below(require(key.beside(statement))))
    if key.proof in (Proof.NEEDED, Proof.LIKELY) and any(isinstance(n, ir.Loop | ir.Comprehension) for n in around):
        return key if _is_only_assigned_keys(key) else replace(key, proof=Proof.SOMETIMES)
    return key


def _is_only_assigned_keys(key: Site) -> bool:
    found = index_of(key.module).occurrences(key.node.name) if isinstance(key.node, ir.Attribute) else ()
    values = [getattr(key.of(each.node).statement.node, "value", each.node) for each in found if each.role == "write"]
    return bool(values) and all(value and key.of(value).function.startswith("jax.random.") for value in values)


def _types(key: Site) -> list[str]:
    declared = parameter(key, key.text)
    return WORD.findall(key.of(declared.annotation).text) if declared and declared.annotation else []


def _passed(key: Site) -> list[ir.Node]:
    """A parameter's default, and the literals that this file gives in its place to functions of the same name."""
    declared, function = parameter(key, key.text), key.variable(key.text).scope
    if not declared or not isinstance(function, ir.Function):
        return []
    position = function.parameters.index(declared) - (function.parameters[0].name in ("self", "cls"))
    calls = (each.call for each in index_of(key.module).occurrences(function.name) if each.role == "call")
    given = (ir.argument(call.arguments, position, declared.name) for call in calls if call)
    return [*filter(None, [declared.default]), *(node for node in given if isinstance(node, ir.Constant))]


def _is_optional(key: Site) -> bool:
    is_declared = not {"None", "Optional"}.isdisjoint(_types(key))
    return is_declared or any(map(ir.is_none, _passed(key))) or any(map(_meets_none, key.mentions(key.text)))


def _inherits_none(key: Site, seen: set[Site]) -> bool:
    """Whether the value comes from code that may pass None on. A key is never made of None by `jax.random`."""
    for source in (each for each in sources(key) if not each.function.startswith("jax.random.")):
        for node in ir.walk([source.node], into_functions=False):
            if ir.is_none(node) or ir.last_name(node) == "get":
                return True
            if isinstance(node, ir.Name) and is_key_name(node.name) and (read := source.of(node)) not in seen:
                seen.add(read)
                if _is_optional(read) or _inherits_none(read, seen):
                    return True
    return False


def _is_tested_for_type(mention: Site) -> bool:
    return mention.call is not None and ir.last_name(mention.call.node) in ("isinstance", "type")


def _meets_none(mention: Site) -> bool:
    """Whether the key is compared with None, set to it, or taken for a truth value."""
    match mention.parent and mention.parent.node:
        case ir.Operation(operator=operator, operands=operands):
            return operator in ("and", "or", "not") or any(map(ir.is_none, operands))
        case ir.Branch(test=test) | ir.Conditional(test=test):
            return test is mention.node
        case ir.Assign(value=value):
            return ir.is_none(value)
    return False


def _rules_out_none(mention: Site, statement: Site) -> bool:
    """Whether the mention is a test for None, after which the statement is reached only with a key."""
    test = mention.parent
    if test is None or not isinstance(test.node, ir.Operation) or not ir.is_none(test.node.operands[-1]):
        return False
    operator = test.node.operator
    while operator == "is not" and test.parent and getattr(test.parent.node, "operator", "") == "and":
        test = test.parent
    match operator, test.parent and test.parent.node:
        case "is not", ir.Branch():
            return test.parent is not None and test.parent.holds(statement)
        case "is not", ir.Simple(keyword="assert"):
            return mention.statement.dominates(statement)
        case "is", ir.Branch(body=[*_, ir.Return() | ir.Simple(keyword="raise")]):
            return mention.statement.dominates(statement)
        case "is", ir.Branch(body=[*_, ir.Assign(targets=[target], value=value)]):
            is_filled = mention.of(target).text == mention.text and not ir.is_none(value)
            return is_filled and mention.statement.dominates(statement)
    return False
