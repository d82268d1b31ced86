"""Signs that a key is shared on purpose. They are too weak to excuse a finding, and enough to withhold its cure."""

import re
from itertools import combinations

from keylint.facts import Repeat
from keylint.knowledge.conventions import DRAWING_METHODS, is_class_name, is_key_name, words
from keylint.rewrite.cures.variables import last_binding, same_value
from keylint.rewrite.sites import Site, of_kind
from keylint.semantic.index import index_of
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


def may_be_replayed(key: Site) -> bool:
    """Whether the key goes out so that its draw can be made again, as nothing in the file is seen to go on with it."""
    for each in key.mentions(key.text):
        match each.parent and each.parent.node, each.statement.node:
            case ir.Dict() | ir.Assign(targets=[ir.Attribute()]), _ if not (each.is_target or each.nearest_call):
                if not re.search(rf"split\([^()]*[.'\"]{re.escape(each.label)}\b", key.module.text):
                    return True
            case ir.Display(items=items) as result, ir.Return(value=value) if value is result and each.scope:
                found = [*index_of(key.module).occurrences(of_kind(each.scope.node, ir.Function).name)]
                calls = (key.of(site.call) for site in found if site.call and site.role == "call")
                # A function that is handed on is the body of a loop, and returns its carry.
                is_body = any(site.role == "read" for site in found)
                if not is_body and not any(_goes_on(call, items.index(each.node)) for call in calls):
                    return True
    return False


def is_handed_back(earlier: Site, later: Site) -> bool:
    """Whether the later use takes its key out of the earlier one's result, and not as a successor."""
    return last_binding(later, later.text) == earlier.statement and not _succeeds(later.text, earlier.statement)


def _goes_on(call: Site, position: int) -> bool:
    match call.statement.node:
        case ir.Assign(targets=[ir.Display(items=items)]):
            return any(_succeeds(call.of(target).text, call) for target in items[position : position + 1])
    return False


def _succeeds(result: str, given: Site) -> bool:
    """Whether a result takes the place of something that the code was given, or is named as the next one."""
    reads = (each for each in given.mentions(result) if given.holds(each) and not each.is_target)
    return any(reads) or not {"new", "next"}.isdisjoint(words(result))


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
