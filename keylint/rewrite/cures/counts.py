"""What a loop counts, and how a count is handed to `fold_in`."""

from keylint.rewrite.cures.draft import Draft
from keylint.rewrite.cures.sites import Site, argument, bound_by
from keylint.rewrite.cures.variables import bindings
from keylint.syntax import ir


def is_call_of(draft: Draft, site: Site, builtin: str) -> bool:
    is_named = isinstance(site.node, ir.Call) and site.of(site.node.callee).text == builtin
    return is_named and bool(draft.builtin(builtin, site))


def index_of(draft: Draft, target: Site, iterable: Site) -> Site | None:
    """The part of a loop's target that `range` or `enumerate` gives a number."""
    if is_call_of(draft, iterable, "enumerate") and isinstance(target.node, ir.Display):
        return target.of(target.node.items[0])
    return target if is_call_of(draft, iterable, "range") else None


def is_never_negative(draft: Draft, iterable: Site) -> bool:
    """Whether this call of `range` or `enumerate` spells out that it counts up from 0 or more."""
    assert isinstance(iterable.node, ir.Call)
    if any(each.keyword in ("*", "**") for each in iterable.node.arguments):
        return False
    given = [each.value for each in iterable.node.arguments]
    if is_call_of(draft, iterable, "range"):
        start_and_step = given[::2] if len(given) > 1 else []
    else:
        start_and_step = list(filter(None, [argument(iterable.node, 1, "start")]))
    return all(isinstance(node, ir.Constant) for node in start_and_step)  # a minus sign is an operator


def signed(draft: Draft, count: str, at: Site) -> str:
    """`fold_in` raises on a negative Python number, but takes any `int32`. Other numbers keep their keys."""
    return f"{draft.spell('jax.numpy.int32', at)}({count})"


def as_data(draft: Draft, count: Site) -> str:
    """The count as `fold_in` takes it, whatever its sign."""
    is_plain = isinstance(count.node, ir.Constant) or _counts_up(draft, count)
    return count.text if is_plain else signed(draft, count.text, count)


def _counts_up(draft: Draft, count: Site) -> bool:
    for each in count.outwards():
        for loop in reversed(each.node.clauses) if isinstance(each.node, ir.Comprehension) else [each.node]:
            if isinstance(loop, ir.Loop | ir.Clause) and loop.target:
                iterable = each.of(loop.head if isinstance(loop, ir.Loop) else loop.iterable)
                index = index_of(draft, each.of(loop.target), iterable)
                if index and index.text == count.text:
                    return is_own_counter(index, each, count) and is_never_negative(draft, iterable)
    return False


def is_own_counter(index: Site, body: Site, at: Site) -> bool:
    """Whether the name that the loop binds still holds that value at a site in its body."""
    is_shadowed = any(index.text in bound_by(each.node) for each in at.below(body) if each != body)
    return not is_shadowed and not any(body.holds(each) and each != body for each in bindings(body, index.text))
