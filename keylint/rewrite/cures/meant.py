"""Signs that a key is shared on purpose. They are too weak to excuse a finding, and enough to withhold its cure."""

import re
from itertools import combinations

from keylint.facts import Repeat
from keylint.knowledge.conventions import DRAWING_METHODS, is_class_name, is_key_name, words
from keylint.rewrite.cures.variables import same_value
from keylint.rewrite.sites import Site
from keylint.syntax import ir

_NAMED_SHARED = frozenset({"shared", "common", "same", "fixed", "dummy", "fake"})
_NAMED_FOR_EVALUATION = frozenset({"eval", "evaluation", "test", "val", "valid", "validation", "preview"})
_PARAMETERS = frozenset({"params", "parameters", "theta", "thetas", "weights", "model"})
_SAID_SHARED = re.compile(
    r"#.*(\b(same|shared?|common|fixed)\W+(\w+\W+){0,2}(key|p?rng|seed|noise|random)|antithetic)", re.IGNORECASE
)


def may_be_shared(key: Site, repeat: Repeat | None = None) -> bool:
    """Whether a name, a comment, a clone, a record or two calls of one function say that numbers are to repeat."""
    mentions = same_value(key)
    calls = [call for each in mentions if (call := each.nearest_call)]
    # A key that is set aside for evaluation is held fixed, so that the scores of two steps can be compared.
    names = _NAMED_SHARED | _NAMED_FOR_EVALUATION if repeat is Repeat.PYTHON_LOOP else _NAMED_SHARED
    return (
        not names.isdisjoint(words(key.text))
        or (repeat and any(_is_recorded(each) for each in mentions if each.node.start < key.statement.node.start))
        or any(map(_has_comment, mentions))
        or any(ir.last_name(call.node) == "clone" for call in calls)
        or any(_are_paired(*pair) for pair in combinations(calls, 2))
    )


def _has_comment(mention: Site) -> bool:
    module, statement = mention.module, mention.statement.node
    start = len(module.masked[: statement.start].rstrip())
    return _SAID_SHARED.search(module.text, start, module.text.index("\n", statement.end)) is not None


def _are_paired(one: Site, other: Site) -> bool:
    """One function on two sets of parameters, or on `x + e` and `x - e`, is compared on common random numbers."""
    name = ir.last_name(one.callee.node)
    is_one = one.callee.text == other.callee.text or name not in (*DRAWING_METHODS, "apply", "")
    if not is_one or name != ir.last_name(other.callee.node) or is_class_name(name) or not one.may_lead_to(other):
        return False
    first, second = ({*map(ir.last_name, ir.walk(ir.children(call.node)[1:]))} for call in (one, other))
    is_mirrored = one.text != other.text and re.sub("[-+ ]", "", one.text) == re.sub("[-+ ]", "", other.text)
    is_recomputed = one.text == other.text and one.scope != other.scope  # as in the backward half of a gradient
    return is_mirrored or is_recomputed or are_parameters(*first ^ second)


def are_parameters(*names: str) -> bool:
    return any(not _PARAMETERS.isdisjoint(words(name)) for name in names)


def _is_recorded(mention: Site) -> bool:
    """A replay from such a record needs the uses that follow to get this very key."""
    is_entry = mention.parent is not None and isinstance(mention.parent.node, ir.Dict) and is_key_name(mention.label)
    return is_entry or (mention.call is not None and ir.last_name(mention.call.node) == "append")


def must_stay_fixed(key: Site) -> bool:
    """A stored key may stand for a fixed projection, or for one order from which training and test data are cut."""
    if (call := key.call) and ir.last_name(call.node) == "permutation" and call.parent:
        if isinstance(call.parent.node, ir.Subscript) and call.parent.node.value is call.node:
            return True
    statement, made = key.statement, [key]
    if isinstance(statement.node, ir.Assign) and isinstance(target := statement.node.targets[0], ir.Name):
        made += statement.mentions(target.name)
    around = (each.node for site in made for each in site.below(site.statement))
    return any(getattr(n, "operator", "") == "@" or ir.last_name(n) in ("dot", "matmul", "einsum") for n in around)
