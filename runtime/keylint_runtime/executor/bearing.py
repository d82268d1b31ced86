"""Whether the arms of a conditional can change which keys reach the sites."""

import ast
from collections.abc import Sequence

from keylint_runtime.executor.bindings import rebound_names
from keylint_runtime.executor.imports import look_up
from keylint_runtime.executor.objects import Function
from keylint_runtime.executor.run import Located, Run
from keylint_runtime.executor.scopes import Scope
from keylint_runtime.executor.targets import contents
from keylint_runtime.executor.values import StandIn, first_element

_KEY_MAKERS = ("key", "PRNGKey", "split", "fold_in")


def bears_on_keys(run: Run, scope: Scope, arms: Sequence[Located]) -> bool:
    if any(run.named_rows(scope.file, arm) for arm in arms):
        return True
    return any(_bears(run, scope, node) for arm in arms for node in ast.walk(arm))


def _bears(run: Run, scope: Scope, node: ast.AST) -> bool:
    match node:
        case ast.Continue() | ast.Return():
            return True
        case ast.Attribute(attr=name, ctx=context):
            return name in _KEY_MAKERS or isinstance(context, ast.Store)
        case ast.Name(name, context):
            value = look_up(run, name, scope)
            if isinstance(value, Function):
                return bool(rebound_names(value.node))
            if isinstance(value, StandIn) and value.library:
                return value.name.startswith("jax.random.")
            # A flag or a counter may decide something else.
            is_state = isinstance(context, ast.Store) and isinstance(value, int | None)
            return is_state or any(run.is_key(first_element(part)) for part in contents(run, value))
    return False
