"""Take a module through the checks that follow no value."""

from collections.abc import Iterator

from keylint.facts import Fact
from keylint.flow.lint.pinned_draws import find_pinned_draws
from keylint.flow.lint.risky_settings import find_risky_settings
from keylint.flow.lint.unused_keys import find_unused_keys
from keylint.knowledge.conventions import is_test_name
from keylint.semantic.effects import KEYS
from keylint.semantic.names import local_names
from keylint.semantic.summaries import Summaries
from keylint.syntax import ir
from keylint.syntax.module import Module


def scan(module: Module, summaries: Summaries) -> Iterator[Fact]:
    yield from find_risky_settings(module)
    units = [unit for unit in module.leaves() if summaries.is_worth_running(module, unit, by_name=True)]
    uses_keys = any(summaries.may(module, unit, KEYS) for unit in units)
    for function in ir.walk([node for unit in units for node in unit.statements]):
        if isinstance(function, ir.Function) and function.name != "<lambda>":
            names = local_names(function)
            yield from find_unused_keys(module, function, names, uses_keys=uses_keys)
            if is_test_name(function.name):
                yield from find_pinned_draws(module, function, names)
