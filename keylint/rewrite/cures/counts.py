"""What a Python loop counts, and how that count is handed to `fold_in`."""

from keylint.rewrite.cures.draft import Draft
from keylint.rewrite.sites import Site, UnsureError, argument, require
from keylint.syntax import ir


def is_call_of(draft: Draft, site: Site, builtin: str) -> bool:
    is_named = isinstance(site.node, ir.Call) and site.of(site.node.callee).text == builtin
    return is_named and bool(draft.builtin(builtin, site))


def _counting(draft: Draft, iterable: Site) -> Site:
    """The iterable without a progress bar around it."""
    inner = argument(iterable.node, 0) if _is_from_tqdm(draft, iterable, "tqdm") else None
    return iterable.of(inner) if inner else iterable


def _is_from_tqdm(draft: Draft, site: Site, function: str) -> bool:
    name = draft.meaning(site.of(site.node.callee)) if isinstance(site.node, ir.Call) else ""
    return name.startswith("tqdm.") and name.endswith(f".{function}")


def index_of(draft: Draft, target: Site, iterable: Site) -> Site | None:
    """The part of a loop's target that `range` or `enumerate` counts up by one, as the second check can follow."""
    call = _counting(draft, iterable)
    if is_call_of(draft, call, "enumerate") and isinstance(target.node, ir.Display):
        return target.of(target.node.items[0])
    return target if _is_range(draft, call) and argument(call.node, 2) is None else None


def may_start_anywhere(draft: Draft, iterable: Site) -> bool:
    """Whether it is a range whose start may tell one run or shard from another, as a count from 0 would not."""
    call = _counting(draft, iterable)
    return _is_range(draft, call) and not _starts_at_constant(draft, call)


def _is_range(draft: Draft, call: Site) -> bool:
    return is_call_of(draft, call, "range") or _is_from_tqdm(draft, call, "trange")


def _starts_at_constant(draft: Draft, call: Site) -> bool:
    if is_call_of(draft, call, "enumerate"):
        start = argument(call.node, 1, "start")
    else:
        start = argument(call.node, 1) and argument(call.node, 0)
    return start is None or isinstance(start, ir.Constant)  # "-" is an operator


def is_own_counter(index: Site, body: Site, at: Site) -> bool:
    """Whether the name that the loop binds still holds that value at a site in its body."""
    variable = index.variable(index.text)
    others = (body.of(write) for write in variable.writes if write is not index.node)
    return at.variable(index.text) is variable and not any(map(body.holds, others))


def as_data(draft: Draft, index: str, iterable: Site) -> str:
    """`fold_in` raises on a negative Python integer. The remainder changes none that it takes."""
    return index if _starts_at_constant(draft, _counting(draft, iterable)) else f"{index} % 2**32"


def counter_as_data(draft: Draft, name: str, at: Site) -> str:
    """The same for a name at this site. Raises UnsureError unless a loop around it counts with that name."""
    for each in at.outwards():
        for loop in reversed(each.node.clauses) if isinstance(each.node, ir.Comprehension) else [each.node]:
            if isinstance(loop, ir.Loop | ir.Clause) and loop.target:
                iterable = each.of(loop.head if isinstance(loop, ir.Loop) else loop.iterable)
                index = index_of(draft, each.of(loop.target), iterable)
                if index and index.text == name:
                    require(is_own_counter(index, each, at))
                    return as_data(draft, name, iterable)
    raise UnsureError
