"""Whether a key can be read at an earlier statement, and whether it can be replaced there."""

import re

from keylint.rewrite.cures.sites import Site, bound_by, is_lambda, is_path, names_in, require
from keylint.syntax import ir


def bindings(site: Site, name: str) -> list[Site]:
    """The statements of the site's scope that bind the name."""
    scope = site.scope.node if site.scope else None
    if isinstance(scope, ir.Function):
        return [site.of(node) for bound, node in ir.bindings(scope.body) if bound == name]
    return [site.of(node) for node in site.module.bindings(name) if not isinstance(node, ir.Alias)]


def parameter(site: Site, name: str) -> ir.Parameter | None:
    """The parameter that the name means here, which may be one of an enclosing function."""
    for each in site.outwards():
        if each != site and name in bound_by(each.node):
            parameters = each.node.parameters if isinstance(each.node, ir.Function) else []
            return next((parameter for parameter in parameters if parameter.name == name), None)
    return None


def last_binding(site: Site, name: str) -> Site | None:
    """The statement that gave the name its value here, if that is the same one on every path."""
    found = bindings(site, name)
    last = max(
        (each for each in found if each.node.start < site.node.start and not each.holds(site)), key=_start, default=None
    )
    if last is None or not last.dominates(site) or any(loop in found for loop in site.loops if not loop.holds(last)):
        return None
    repeated = [loop for loop in site.loops if not loop.holds(last)]
    return None if any(loop.holds(each) for loop in repeated for each in found) else last


def _start(site: Site) -> int:
    return site.node.start


def is_cell(scope: Site | None) -> bool:
    """Whether it is a cell of a marimo notebook, whose variables belong to the whole file."""
    decorators = scope.node.decorators if scope and isinstance(scope.node, ir.Function) else []
    return any(ir.last_name(each) == "cell" for each in decorators)


def require_same_value(key: Site, statement: Site) -> None:
    """Just above the statement, the expression can be evaluated, and gives what it gives where it stands."""
    require(is_path(key.node))
    beside = key.beside(statement)
    require(beside and beside.node.start >= statement.node.start)
    assert beside is not None
    between = key.below(beside)
    # A function that is not an argument may be called at any later time.
    is_deferred = any(
        isinstance(each.node, ir.Function) and not (is_lambda(each.node) and each.call) for each in between
    )
    end = statement.extent.stop if is_deferred else key.node.start
    for name in names_in(key.node):
        require(not any(name in bound_by(each.node) for each in between))
        require(not re.search(rf"\b{name}\s*:=", key.module.masked[statement.node.start : end]))
        found = bindings(statement, name)
        for each in found:
            is_own = each.holds(key) and not isinstance(each.node, ir.Loop) and not is_deferred
            require(is_own or not statement.node.start <= each.node.start < end)
            require(not any(loop.holds(each) and beside.holds(loop) for loop in key.loops))
        is_defined = not found or parameter(statement, name) or any(_defines(each, statement) for each in found)
        require(is_defined or (beside == statement and key.is_always_run_by(statement)))
    if not isinstance(key.node, ir.Name):
        # What is looked up may be missing on other paths, and whatever is handed the object may change it.
        earlier = key.module.masked[statement.node.start : beside.node.start].replace(key.text, "")
        require(not re.search(rf"(?<![\w.]){names_in(key.node)[0]}\b(?!\.\w+\b(?!\())", earlier))
        require(not _is_written(key, statement.node.start, end))
        require(_is_read_by(key, statement))


def _defines(binding: Site, statement: Site) -> bool:
    return binding.dominates(statement) or (isinstance(binding.node, ir.Loop) and binding in statement.loops)


def _is_written(key: Site, start: int, end: int) -> bool:
    return any(is_target(key.of(ir.Node(at, at + len(key.text)))) for at in key.mentions(key.text, start, end))


def _is_read_by(key: Site, statement: Site) -> bool:
    """Whether the statement reads the same path whenever it runs, or in the body of a loop that it runs."""
    for at in statement.mentions(key.text, statement.node.start, statement.node.end):
        between = key.of(ir.Node(at, at + len(key.text))).below(statement)
        tests = (ir.If, ir.Try, ir.Conditional)
        if not any(isinstance(e.node, tests) or getattr(e.node, "operator", "") in ("and", "or") for e in between):
            return True
    return False


def is_target(site: Site) -> bool:
    """Whether it is assigned to."""
    holder = next((e.node for e in site.outwards() if isinstance(e.node, ir.Assign | ir.Loop | ir.Clause)), None)
    if isinstance(holder, ir.Assign):
        return any(site.node in ir.targets(target) for target in holder.targets)
    return (
        isinstance(holder, ir.Loop | ir.Clause) and holder.target is not None and site.node in ir.targets(holder.target)
    )


def is_local(key: Site, statement: Site) -> bool:
    """Whether assigning to the key's name at the statement replaces the variable, and makes no new one."""
    if not isinstance(key.node, ir.Name):
        return False
    name, scope, extent = key.node.name, statement.scope, statement.extent
    if scope is None:
        return bool(bindings(statement, name))
    if re.search(rf"\b(?:global|nonlocal)\b[^\n;]*\b{name}\b", key.module.masked[extent.start : extent.stop]):
        return False
    return bool(bindings(statement, name)) if is_cell(scope) else name in bound_by(scope.node)


def is_read_again(key: Site, statement: Site, replaced: list[Site]) -> bool:
    """Whether code that may run after the statement still reads the key, once the `replaced` mentions are gone."""
    loops = statement.loops
    fresh = [each for each in bindings(statement, key.text) if _defines(each, statement)]
    repeats = [loop for loop in loops if not any(loop.holds(each) for each in fresh)]
    if repeats or key.module.source.hides(key.text):
        return True
    end = len(key.module.text) if is_cell(statement.scope) else None
    later = set(statement.mentions(key.text, statement.node.start, end)) - {each.node.start for each in replaced}
    return bool(later)


def is_unread(target: Site) -> bool:
    """Whether the value that a statement assigns to this name is never looked at."""
    statement, name = target.statement, target.text
    if target.module.source.hides(name) or (is_cell(statement.scope) and not name.startswith("_")):
        return False
    sites = [target.of(ir.Node(at, at + len(name))) for at in target.mentions(name)]
    reads = [each for each in sites if not is_target(each) and not isinstance(each.node, ir.Parameter)]
    for read in reads:
        own = read.scope == statement.scope and not any(is_lambda(each.node) for each in read.outwards())
        if not own:
            if not any(
                name in bound_by(e.node) for e in read.outwards() if e != statement.scope and not e.holds(statement)
            ):
                return False
            continue
        others = [each for each in bindings(statement, name) if each != statement and each.dominates(read)]
        if read.node.start > statement.node.end:
            if not any(each.node.start > statement.node.start for each in others):
                return False
        elif any(loop.holds(read) and not any(map(loop.holds, others)) for loop in statement.loops):
            return False
    return True
