"""A key where it is handed to a call, and the statements that give that call a key of its own."""

from dataclasses import dataclass

from keylint.facts import Handle, Proof
from keylint.knowledge.jax import DRAWS_DIRECTLY, SPLITS_INSIDE
from keylint.rewrite.cures.draft import Draft, listed
from keylint.rewrite.cures.objects import can_advance
from keylint.rewrite.cures.splits import FOLD, SPLIT, origin_to_widen, unpacking
from keylint.rewrite.cures.variables import (
    bindings,
    is_local,
    is_read_again,
    is_unread,
    last_binding,
    parameter,
    require_same_value,
)
from keylint.rewrite.sites import Site, require
from keylint.semantic.index import index_of
from keylint.syntax import ir
from keylint.syntax.module import WORD

_SAMPLERS = frozenset({"split", "fold_in", *DRAWS_DIRECTLY.split(","), *SPLITS_INSIDE.split(",")})
_WRAPPERS = ("jit", "vmap", "pmap", "grad", "partial")


@dataclass(frozen=True)
class Key:
    site: Site
    proof: Proof

    @staticmethod
    def of(handle: Handle) -> "Key":
        site = Site.at(handle.span)
        require((site.node.start, site.node.end) == (handle.span.start, handle.span.end))
        return Key(site, handle.proof)

    @property
    def text(self) -> str:
        return self.site.text

    def may_be_none(self, statement: Site) -> bool:
        """Whether a split just above the statement must allow for None. Raises UnsureError if it may be no key."""
        origin = last_binding(self.site, self.text)
        is_made = self.proof is Proof.MADE and origin and not any(map(ir.is_none, ir.walk([origin.node])))
        is_reached = statement.holds(self.site) and self.site.is_always_run_by(statement)
        if is_made or (self.proof is Proof.NEEDED and is_reached):
            return False
        declared, mentions = parameter(self.site, self.text), self.site.mentions(self.text)
        default, annotation = (declared.default, declared.annotation) if declared else (None, None)
        types = WORD.findall(self.site.of(annotation).text) if annotation else []
        # `split` would refuse a number in the key's place.
        require(
            self.proof is not Proof.OR_SEED and (default is None or ir.is_none(default) or type(default) is ir.Call)
        )
        require("int" not in types and not any(map(_is_tested_for_type, mentions)))
        require(not (declared and _is_given_a_number(self.site, declared)))
        if default or {"None", "Optional"}.intersection(types) or any(map(_meets_none, mentions)):
            return not any(_rules_out_none(each, statement) for each in mentions)
        if self.proof is Proof.OPTIONAL and not types:
            return True
        is_declared = isinstance(annotation, ir.Name | ir.Attribute) and types[-1].endswith(("Key", "Array", "ndarray"))
        require(self.proof is not Proof.SOMETIMES or is_declared)
        return False

    def purposes(self) -> list[str]:
        """What the code calls the work that the key is for, best first: a stream, a result or a callee."""
        call = next((each.node for each in self.site.outwards() if isinstance(each.node, ir.Call)), None)
        statement, holder, stream = self.site.statement.node, self.site.parent, ""
        if holder and isinstance(holder.node, ir.Dict) and self.site.node in holder.node.values:
            stream = str(getattr(holder.node.keys[holder.node.values.index(self.site.node)], "value", ""))
        result = ir.last_name(statement.targets[0]) if isinstance(statement, ir.Assign) else ""
        callee = call.callee if call else None
        while isinstance(callee, ir.Call) and callee.arguments and ir.last_name(callee).endswith(_WRAPPERS):
            callee = callee.arguments[0].value
        name = ir.last_name(callee).removeprefix("while_").removeprefix("fori_") if callee else ""
        if name in _SAMPLERS:  # A sampler's name only serves to tell one use from another.
            return [result, "", "", "" if name in ("split", "fold_in") else name]
        return [
            stream if stream.isidentifier() else "",
            *((result, name) if len(result) > 3 and name != "init" else (name, result)),
        ]


def _is_given_a_number(site: Site, declared: ir.Parameter) -> bool:
    """Whether a call in this file, of a function of this name, has a number in the parameter's place."""
    function = site.variable(declared.name).scope
    if not isinstance(function, ir.Function):
        return False
    position = function.parameters.index(declared) - (function.parameters[0].name in ("self", "cls"))
    calls = (each.call for each in index_of(site.module).occurrences(function.name) if each.role == "call")
    given = (ir.argument(call.arguments, position, declared.name) for call in calls if call)
    return any(isinstance(node, ir.Constant) and node.value is not None for node in given)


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


def split_call(draft: Draft, key: Key, statement: Site, count: int) -> str:
    """The expression that gives `count` subkeys, to stand just above the statement."""
    require_same_value(key.site, statement)
    call = f"{draft.spell(SPLIT, statement)}({key.text}{'' if count == 2 else f', {count}'})"
    if key.may_be_none(statement):
        return f"({', '.join(['None'] * count)}) if {key.text} is None else {call}"
    return call


def can_replace(draft: Draft, key: Key, statement: Site) -> bool:
    return is_local(key.site, statement) or can_advance(draft, key.site, statement)


def split_off(draft: Draft, key: Key, statement: Site, *purposes: str) -> tuple[str, str]:
    """A new subkey for the statement, from the split that made the key or else from `key, subkey = split(key)`.

    Gives its name, and the words for the edit.
    """
    name = draft.subkey(key.site, *purposes)
    origin = origin_to_widen(draft, [key.site])
    if origin and not any(origin.statement.node.start <= c.start <= origin.statement.node.end for c in draft.changes):
        return name, origin.widen(draft, [name])
    require(can_replace(draft, key, statement))
    line = f"{key.text}, {name} = {split_call(draft, key, statement, 2)}"
    draft.insert_above(statement, line)
    return name, f"write `{line}` above {statement.line}"


def lend(draft: Draft, key: Key, statement: Site) -> str:
    """Give the use a subkey of its own, and let the key go on."""
    name, words = split_off(draft, key, statement, *key.purposes())
    draft.replace(key.site.node, name)
    return f"{words}, and use `{name}` on {key.site.line}"


def own_parent(draft: Draft, key: Key, statement: Site, *purposes: str) -> tuple[str, str]:
    """A key that the statement may derive many from, as nothing else does. With it come the words for any new line."""
    if can_replace(draft, key, statement) and (is_read_again(key.site, statement, [key.site]) or "." in key.text):
        name, words = split_off(draft, key, statement, *purposes)
        return name, f"{words}, and then "
    require(not key.may_be_none(statement))
    require_same_value(key.site, statement)
    # A subkey of a split equals a fold of the same key, and no check of one method sees what the others derive.
    alike = (key.site.of(each.node) for each in index_of(draft.module).occurrences(ir.last_name(key.site.node)))
    require("." not in key.text or not any(e.text == key.text and draft.calls(e.call, SPLIT, FOLD) for e in alike))
    return key.text, ""


def is_unpacked(draft: Draft, key: Key) -> bool:
    split = unpacking(draft, key.site.statement)
    return split is not None and split.key == key.site


def advance(draft: Draft, key: Key) -> str:
    """Make the key's variable hold a successor once this use is over."""
    statement = key.site.statement
    require(statement not in bindings(statement, key.text))
    split = unpacking(draft, statement)
    if split is None or split.key != key.site:
        return lend(draft, key, statement)
    require(can_replace(draft, key, statement) and key.text not in (each.text for each in split.targets))
    # A name that is never read may be meant for some draw, unless it stands where the successor usually does.
    for target in split.targets:
        if is_unread(target) and (target.text == "_" or (target is split.targets[0] and len(split.targets) == 2)):
            draft.replace(target.node, key.text)
            return f"write `{key.text}` in place of `{target.text}` on {target.line}"
    draft.insert(split.targets[0].node.start, f"{key.text}, ")
    split.count_more(draft, 1)
    return f"split one more key on {statement.line}, and keep it as `{key.text}`"


def advance_each(draft: Draft, keys: list[Key]) -> str:
    require(len({key.site.statement for key in keys}) == len(keys) > 0)
    steps = [advance(draft, key) for key in keys]
    return "; ".join(steps) if len(steps) < 3 else f"{steps[0]}; do likewise on {lines(keys[1:])}"


def lines(keys: list[Key]) -> str:
    return listed([*dict.fromkeys(key.site.line for key in keys)])
