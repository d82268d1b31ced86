"""Which way an unknown condition goes first: towards the sites of the claim."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from keylint_runtime.executor.choices import BLAMED, FAR, NEAR
from keylint_runtime.executor.run import Located, Run
from keylint_runtime.executor.scopes import Scope

_EXITS = (ast.Return, ast.Break, ast.Continue)


@dataclass(frozen=True)
class Preference:
    """`outcome` is None where nothing speaks for either. `cost` says how late the other one is tried."""

    outcome: bool | None = None
    cost: int = FAR

    def inverted(self) -> "Preference":
        return self if self.outcome is None else Preference(not self.outcome, self.cost)


def sites_in(run: Run, scope: Scope, block: Sequence[Located]) -> int:
    """How much a block is worth entering: most if it holds a site that has not run."""
    rows = run.named_rows(scope.file, block[0], block[-1]) if block and not run.aside else []
    primary = run.claim.primary
    unreached = sum((scope.file.path, row) not in run.reached for row in rows)
    return bool(rows) + 2 * bool(unreached) + (primary.row in rows and primary.path == scope.file.path)


def prefer(run: Run, scope: Scope, body: Sequence[Located], orelse: Sequence[Located]) -> Preference:
    worth, other_worth = sites_in(run, scope, body), sites_in(run, scope, orelse)
    is_check = not worth and bool(body) and isinstance(body[-1], ast.Raise)
    if worth != other_worth and not is_check:
        return Preference(worth > other_worth, BLAMED)
    node = next(s.node for s in _outwards(scope) if s.node)
    near = isinstance(node, ast.Module) or bool(run.named_rows(scope.file, node))
    for block, outcome in ((body, False), (orelse, True)):
        if block and isinstance(block[-1], ast.Raise):
            return Preference(outcome, FAR)
    # A loop that has had its passes is left, and a function that ends by raising is left before its end.
    ends_by_raising = isinstance(node, ast.FunctionDef) and isinstance(node.body[-1], ast.Raise)
    leaving = scope.overdue or (ends_by_raising and not near)
    for block, outcome in ((body, leaving), (orelse, not leaving)):
        if block and isinstance(block[-1], _EXITS):
            return Preference(outcome, NEAR if near else FAR)
    return Preference(None, NEAR if near else FAR)


def _outwards(scope: Scope) -> list[Scope]:
    return [scope, *(_outwards(scope.parent) if scope.parent else [])]
