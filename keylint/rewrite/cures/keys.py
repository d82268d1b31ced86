"""A key where it is handed to a call, and the statements that give that call a key of its own."""

import re
from dataclasses import dataclass

from keylint.facts import Handle, Proof
from keylint.knowledge.jax import DRAWS_DIRECTLY, SPLITS_INSIDE
from keylint.rewrite.cures.draft import Draft, listed
from keylint.rewrite.cures.objects import can_advance
from keylint.rewrite.cures.sites import Site, UnsureError, argument, require
from keylint.rewrite.cures.variables import (
    bindings,
    is_local,
    is_read_again,
    is_unread,
    last_binding,
    parameter,
    require_same_value,
)
from keylint.syntax import ir

SPLIT, FOLD = "jax.random.split", "jax.random.fold_in"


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
        is_made = self.proof is Proof.MADE and (origin is None or "None" not in origin.text)
        if (is_made and origin) or (self.proof is Proof.NEEDED and self._is_reached_from(statement)):
            return False
        declared = parameter(self.site, self.text)
        annotation = self.site.module.text[a.start : a.end] if declared and (a := declared.annotation) else ""
        require(not self._may_be_seed(declared, annotation))
        if re.search(r"\b(?:None|Optional)\b", annotation) or self._meets_none(declared):
            return not self._is_tested(statement)
        if self.proof is Proof.OPTIONAL and not annotation:
            return True
        require(self.proof is not Proof.SOMETIMES or re.fullmatch(r"[\w.]*(?:Key|KeyArray|Array|ndarray)", annotation))
        return False

    def _may_be_seed(self, declared: ir.Parameter | None, annotation: str) -> bool:
        """Whether anything shows that a number may stand in the key's place. `split` would refuse it."""
        default = declared.default if declared else None
        is_none = isinstance(default, ir.Constant) and default.value is None
        if self.proof is Proof.OR_SEED or (default and not (is_none or isinstance(default, ir.Call))):
            return True
        is_tested = re.search(rf"\b(?:isinstance|type)\(\s*{re.escape(self.text)}\s*[,)]", self._code_around)
        return bool(is_tested or re.search(r"\bint\b", annotation))

    @property
    def _code_around(self) -> str:
        outermost = [each.node for each in self.site.outwards() if isinstance(each.node, ir.Function)][-1:]
        return self.site.module.code(outermost[0]) if outermost else self.site.module.masked

    def _is_reached_from(self, statement: Site) -> bool:
        return statement.holds(self.site) and self.site.is_always_run_by(statement)

    def _meets_none(self, declared: ir.Parameter | None) -> bool:
        if declared and declared.default:
            return True
        name = re.escape(self.text)
        signs = rf"{name}\s*(?:is\b|(?::[^=\n]*)?[=!]=?\s*None\b|or\b|and\b)|if\s+(?:not\s+)?{name}\s*(?::|else)"
        return re.search(rf"(?<![\w.])(?:{signs})", self._code_around) is not None

    def _is_tested(self, statement: Site) -> bool:
        """Whether the statement is reached only after a test has shown that the key is not None."""
        name, module = re.escape(self.text), self.site.module
        for each in statement.outwards():
            if isinstance(each.node, ir.Branch) and each.node.test:
                if re.fullmatch(rf"{name} is not None(?: and (?!.*\b(?:or|if)\b).*)?", module.code(each.node.test)):
                    return True
        extent = statement.extent
        ruling_out = re.compile(
            rf"\bassert {name} is not None *[,\n]|\bif {name} is None: *\n\s*(?:raise|return|{name} = (?!None))"
        )
        found = ruling_out.finditer(module.masked, extent.start, statement.node.start)
        tests = (statement.of(ir.Node(match.start(), match.start() + 1)) for match in found)
        return any(test.statement.dominates(statement) for test in tests)

    def purposes(self) -> list[str]:
        """What the code calls the work that the key is for: a stream, a result, a callee and an input, each or ""."""
        call = next((each.node for each in self.site.outwards() if isinstance(each.node, ir.Call)), None)
        statement, holder, stream = self.site.statement.node, self.site.parent, ""
        if holder and isinstance(holder.node, ir.Dict) and self.site.node in holder.node.values:
            stream = str(getattr(holder.node.keys[holder.node.values.index(self.site.node)], "value", ""))
        result = ir.last_name(statement.targets[0]) if isinstance(statement, ir.Assign) else ""
        callee = ir.last_name(call) if call else ""
        others = (each.value for each in call.arguments if each.value is not self.site.node) if call else ()
        given = next((node.name for node in others if isinstance(node, ir.Name)), "")
        is_jax = callee in ("split", "fold_in", *DRAWS_DIRECTLY.split(","), *SPLITS_INSIDE.split(","))
        return [stream if stream.isidentifier() else "", result, *(("", "") if is_jax else (callee, given))]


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
    """Put `key, subkey = split(key)` above the statement. Gives the subkey's name and the line."""
    require(can_replace(draft, key, statement))
    name = draft.subkey(key.site, *purposes[:3])
    line = f"{key.text}, {name} = {split_call(draft, key, statement, 2)}"
    draft.insert_above(statement, line)
    return name, line


def lend(draft: Draft, key: Key, statement: Site) -> str:
    """Give the use a subkey that is split off above the statement, and let the key go on as the successor."""
    name, line = split_off(draft, key, statement, *key.purposes())
    draft.replace(key.site.node, name)
    return f"write `{line}` above {statement.line}, and use `{name}` on {key.site.line}"


def own_parent(draft: Draft, key: Key, statement: Site, *purposes: str) -> tuple[str, str]:
    """A key that the statement may derive many from, as nothing else does. With it come the words for any new line."""
    if can_replace(draft, key, statement) and (is_read_again(key.site, statement, [key.site]) or "." in key.text):
        name, line = split_off(draft, key, statement, *purposes)
        return name, f"write `{line}` above {statement.line}, and then "
    require(not key.may_be_none(statement))
    require_same_value(key.site, statement)
    # A subkey of a split equals a fold of the same key, and no check of one method sees what the others derive.
    require(
        "." not in key.text or not re.search(rf"\b(?:split|fold_in)\(\s*{re.escape(key.text)}\b", draft.module.masked)
    )
    return key.text, ""


def unpacked_split(draft: Draft, statement: Site) -> tuple[Site, list[ir.Node]] | None:
    """For `a, b = split(key)`, the key and the targets."""
    node = statement.node
    if not isinstance(node, ir.Assign) or len(node.targets) != 1 or not isinstance(node.targets[0], ir.Display):
        return None
    if node.value is None or not draft.calls(statement.of(node.value), SPLIT):
        return None
    key, count = argument(node.value, 0, "key"), argument(node.value, 1, "num")
    items = node.targets[0].items
    is_counted = isinstance(count, ir.Constant) and count.value == len(items) if count else len(items) == 2
    if key is None or not is_counted or any(isinstance(item, ir.Starred | ir.Display) for item in items):
        return None
    return statement.of(key), items


def is_unpacked(draft: Draft, key: Key) -> bool:
    split = unpacked_split(draft, key.site.statement)
    return split is not None and split[0] == key.site


def advance(draft: Draft, key: Key) -> str:
    """Make the key's variable hold a successor once this use is over."""
    statement = key.site.statement
    require(statement not in bindings(statement, key.text))
    split = unpacked_split(draft, statement)
    if split is None or split[0] != key.site:
        return lend(draft, key, statement)
    items = split[1]
    require(can_replace(draft, key, statement) and key.text not in (statement.of(item).text for item in items))
    for item in (statement.of(item) for item in items):
        if item.text == "_" and is_unread(item):
            draft.replace(item.node, key.text)
            return f"write `{key.text}` in place of `_` on {item.line}"
    draft.insert(items[0].start, f"{key.text}, ")
    call = key.site.call
    if call is None:
        raise UnsureError
    if count := argument(call.node, 1, "num"):
        draft.replace(count, str(len(items) + 1))
    else:
        draft.append(call.node, "num=3" if argument(call.node, None, "key") else "3")
    return f"split one more key on {statement.line}, and keep it as `{key.text}`"


def advance_each(draft: Draft, keys: list[Key]) -> str:
    require(len({key.site.statement for key in keys}) == len(keys) > 0)
    steps = [advance(draft, key) for key in keys]
    return "; ".join(steps) if len(steps) < 3 else f"{steps[0]}; do likewise on {lines(keys[1:])}"


def lines(keys: list[Key]) -> str:
    return listed([*dict.fromkeys(key.site.line for key in keys)])
