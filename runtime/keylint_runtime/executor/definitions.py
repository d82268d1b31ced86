"""Executing `def` and `class`."""

import ast
import re
from dataclasses import replace

from keylint_runtime.executor.bindings import Definition
from keylint_runtime.executor.calls import call
from keylint_runtime.executor.expressions import evaluate, make_function
from keylint_runtime.executor.objects import OWN_CALLABLES, Class, Descriptor, Instance, holds_site, name_of
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import LazyScope, Scope
from keylint_runtime.executor.values import Value

# Decorators that are not run, and are known not to trace or repeat the function.
_INERT = ("abc.", "typing.", "typing_extensions.", "contextlib.", "marimo.", "jaxtyping.", "beartype.", "pytest.mark.")
# Class decorators that only make a record or a pytree of their class.
_RECORD_MAKERS = re.compile(r"dataclass|register_\w+|\battrs?\.|\b(define|frozen|final|total_ordering)\b")
_SPECIAL_METHODS = re.compile(
    r"init|post_init|call|bool|len|iter|next|enter|exit|[gs]etitem|[gs]etattr|repr|str|hash|eq|neg|pos|invert"
    r"|[ir]?(add|sub|mul|matmul|truediv|floordiv|mod|pow|[lr]shift|and|or|xor)"
)
_FREEZING = re.compile(r"frozen=True|struct\.dataclass")


def define_function(run: Run, node: Definition, scope: Scope) -> Value:
    value: Value = make_function(run, node, scope)
    for expression in reversed(node.decorator_list):
        if isinstance(expression, ast.Attribute) and expression.attr in ("setter", "deleter"):
            getter = evaluate(run, expression.value, scope)
            is_setter = isinstance(getter, Descriptor) and expression.attr == "setter"
            return replace(getter, setter=value) if is_setter else getter
        decorator = evaluate(run, expression, scope)
        if name_of(decorator).startswith(_INERT) and not run.interpreter.is_modelled(name_of(decorator)):
            continue
        with run.inside(run.step(scope.file, expression)):
            gaps = len(run.gaps)
            decorated = call(run, decorator, [value])
            del run.gaps[gaps:]
        if isinstance(decorated, (*OWN_CALLABLES, Descriptor)) or (
            isinstance(decorated, Instance) and decorated.cls.scope
        ):
            value = decorated
        else:
            # The run goes on with the function as it is.
            is_decisive = run.named_rows(scope.file, expression) or (holds_site(run, value) and run.scenario.twice)
            (run.gaps if is_decisive else run.unmodelled).append(f"the decorator `{name_of(decorator)}` was not run")
    return value


def define_class(run: Run, node: ast.ClassDef, scope: Scope) -> Class:
    """Class decorators are not run: any class without `__init__` takes its annotated fields as a dataclass does."""
    if node.keywords or not all(_RECORD_MAKERS.search(ast.unparse(decorator)) for decorator in node.decorator_list):
        run.unmodelled.append(f"the decorators or the metaclass of `{node.name}` were not run")
    if odd := next(filter(_is_odd, node.body), None):
        run.unmodelled.append(f"keylint cannot run {scope.file.name} {scope.file.line(odd.lineno)} of `{node.name}`")
    fields: dict[str, ast.expr | None] = {
        statement.target.id: statement.annotation
        for statement in node.body
        if isinstance(statement, ast.AnnAssign)
        and isinstance(statement.target, ast.Name)
        and not _is_class_variable(statement.annotation)
    }
    cls = Class(
        node.name,
        tuple(evaluate(run, base, scope) for base in node.bases),
        fields=fields,
        decorated=bool(node.decorator_list),
        frozen=any(_FREEZING.search(ast.unparse(decorator)) for decorator in node.decorator_list),
    )
    cls.scope = LazyScope(scope.file, node, scope.for_closures, owner=cls)
    return cls


def _is_odd(member: ast.stmt) -> bool:
    """Whether it does more than bind a name, or is a special method that the executor would fail to call."""
    match member:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
            return name.startswith("__") and name.endswith("__") and not _SPECIAL_METHODS.fullmatch(name[2:-2])
        case ast.Assign(targets):
            return not all(isinstance(target, ast.Name) for target in targets)
    return not isinstance(member, ast.AnnAssign | ast.ClassDef | ast.Pass) and not (
        isinstance(member, ast.Expr) and isinstance(member.value, ast.Constant)
    )


def _is_class_variable(annotation: ast.expr) -> bool:
    outer = annotation.value if isinstance(annotation, ast.Subscript) else annotation
    return getattr(outer, "id", getattr(outer, "attr", "")) in ("ClassVar", "KW_ONLY")
