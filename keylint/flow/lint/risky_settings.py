"""Find the places that choose a weak generator, or the legacy mode of threefry."""

from collections.abc import Iterator

from keylint.facts import Fact, RiskySetting, Span
from keylint.knowledge.jax import GENERATOR_OPTION, PARTITIONABLE_OPTION
from keylint.semantic.configuration import settings_in
from keylint.semantic.index import index_of
from keylint.semantic.names import local_imports, random_effect
from keylint.syntax.module import Module

_WEAK = "unsafe_rbg"


def find_risky_settings(module: Module) -> Iterator[Fact]:
    for option, value, node, *_ in settings_in(module):
        if option == GENERATOR_OPTION and value == _WEAK:
            yield RiskySetting(span=Span(module, node.start, node.end), setting="unsafe_rbg")
        elif option == PARTITIONABLE_OPTION and value is False:
            yield RiskySetting(span=Span(module, node.start, node.end), setting="not partitionable")
    for each in index_of(module).occurrences(_WEAK):
        if each.role == "string" and each.call and random_effect(module, each.call, local_imports(module, each.unit)):
            yield RiskySetting(span=Span(module, each.call.start, each.call.end), setting="unsafe_rbg")
