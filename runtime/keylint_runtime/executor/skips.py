"""The ways in which code that replaces a key may be passed over: an empty loop, and an exception that is caught."""

import ast
from collections.abc import Sequence

from keylint_runtime.executor.bearing import bears_on_keys
from keylint_runtime.executor.choices import NEAR
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import Scope
from keylint_runtime.executor.values import Test, digest


def supposes_empty(run: Run, loop: ast.For | ast.AsyncFor | ast.While, token: int, scope: Scope) -> bool:
    """Whether this path gives a loop of unknown length no pass. That is tried for one that lies between two sites."""
    rows = [site.row for site in run.claim.sites if site.path == scope.file.path]
    is_between = bool(rows) and min(rows) < loop.lineno < max(rows) and not run.named_rows(scope.file, loop)
    if run.aside or not (is_between and run.reached and bears_on_keys(run, scope, loop.body)):
        return False
    if run.choices.holds(Test(digest("passes", token)), True, NEAR):
        return False
    run.assume(f"the loop on {scope.file.line(loop.lineno)} has no pass", between=True)
    return True


def note_survivable(
    run: Run, statement: ast.stmt, handlers: Sequence[ast.ExceptHandler], scope: Scope, earlier_calls: int
) -> None:
    """After a block whose exceptions the program survives. An unseen callee in it may have raised."""
    moments, rows = run.unseen_moments[earlier_calls:], run.named_rows(scope.file, statement)
    if run.aside or not moments or len(rows) == len({(site.path, site.row) for site in run.claim.sites}):
        return
    skips_a_key = any(event.kind in ("split", "fold", "seed") for event in run.events[moments[0] :])
    stores = [inner for handler in handlers for inner in ast.walk(handler) if isinstance(inner, ast.Assign)]
    if skips_a_key or bears_on_keys(run, scope, stores):
        where = scope.file.line(statement.lineno)
        run.gaps.append(f"code that was not run may raise in the block on {where}, which changes the keys")
