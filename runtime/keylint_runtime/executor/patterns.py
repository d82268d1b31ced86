"""Matching the patterns of a `match` statement."""

import ast

from keylint_runtime.executor.attributes import attribute
from keylint_runtime.executor.calls import call
from keylint_runtime.executor.elements import item, length
from keylint_runtime.executor.expressions import evaluate
from keylint_runtime.executor.objects import Instance
from keylint_runtime.executor.operators import compare, truth
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.scopes import Scope
from keylint_runtime.executor.steering import Preference
from keylint_runtime.executor.tape import pure
from keylint_runtime.executor.values import Dynamic, Value


def matches(run: Run, pattern: ast.pattern, value: Value, scope: Scope, preference: Preference) -> bool:
    def decided(condition: Value) -> bool:
        return truth(run, condition, preference.outcome is not False, preference.cost)

    def all_match(patterns: list[ast.pattern], values: list[Value]) -> bool:
        return all(matches(run, p, v, scope, preference) for p, v in zip(patterns, values, strict=True))

    match pattern:
        case ast.MatchValue(constant):
            return decided(compare(run, ast.Eq(), value, evaluate(run, constant, scope)))
        case ast.MatchSingleton(singleton):
            return decided(compare(run, ast.Is(), value, singleton))
        case ast.MatchOr(options):
            return any(matches(run, option, value, scope, preference) for option in options)
        case ast.MatchAs(inner, name):
            matched = inner is None or matches(run, inner, value, scope, preference)
            if matched and name:
                scope.set(name, value)
            return matched
        case ast.MatchStar(name):
            if name:
                scope.set(name, value)
            return True
        case ast.MatchSequence(parts):
            selectors = _selectors(parts)
            starred, size = any(isinstance(s, slice) for s in selectors), length(value)
            if size is None or isinstance(value, str | dict):
                fits = isinstance(value, Dynamic) and decided(pure(run, "a pattern", value, len(parts), starred))
            else:
                fits = size >= len(parts) - 1 if starred else size == len(parts)
            return fits and all_match(parts, [item(run, value, selector) for selector in selectors])
        case ast.MatchMapping(keys, parts, rest):
            names = [evaluate(run, key, scope) for key in keys]
            if not isinstance(value, dict | Dynamic) or not all(
                decided(compare(run, ast.In(), n, value)) for n in names
            ):
                return False
            if rest:
                scope.set(rest, run.fresh(rest))
            return all_match(parts, [item(run, value, name) for name in names])
        case ast.MatchClass(cls, parts, keywords, keyword_parts):
            if not decided(call(run, isinstance, [value, evaluate(run, cls, scope)])):
                return False
            fields = value.cls.all_fields[: len(parts)] if isinstance(value, Instance) else []
            by_position = [attribute(run, value, field) for field in fields]
            by_position += [value if len(parts) == 1 else item(run, value, i) for i in range(len(fields), len(parts))]
            return all_match([*parts, *keyword_parts], [*by_position, *(attribute(run, value, k) for k in keywords)])
    return decided(run.no_case(f"a `{type(pattern).__name__}` pattern"))


def _selectors(parts: list[ast.pattern]) -> list[int | slice]:
    star = next((index for index, part in enumerate(parts) if isinstance(part, ast.MatchStar)), len(parts))
    after = range(star + 1 - len(parts), 0)
    return [*range(star), *([slice(star, -len(after) or None)] if star < len(parts) else []), *after]
