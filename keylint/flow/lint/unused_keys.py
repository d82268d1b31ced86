"""Find subkeys and key parameters that a function never reads."""

from collections.abc import Iterator

from keylint.facts import Fact, Span, UnusedKey
from keylint.knowledge.conventions import is_key_name
from keylint.knowledge.entry import Effect
from keylint.semantic.annotations import says_key
from keylint.semantic.names import Names, random_effect
from keylint.syntax import ir
from keylint.syntax.module import Module


def find_unused_keys(module: Module, function: ir.Function, names: Names, *, uses_keys: bool) -> Iterator[Fact]:
    """Only in a module that `uses_keys` does a parameter's name say that it is one."""
    nodes = list(ir.walk(function.body))
    written = {leaf for n in nodes if isinstance(n, ir.Assign) for target in n.targets for leaf in ir.targets(target)}
    read = {node.name for node in nodes if isinstance(node, ir.Name) and node not in written}
    if "locals" in read:
        return
    is_stub = all(isinstance(node, ir.Constant | ir.Simple) for node in function.body)
    for parameter in () if is_stub else function.parameters:
        annotated = parameter.annotation and says_key(parameter.annotation)
        named = uses_keys and parameter.annotation is None and is_key_name(parameter.name)
        if (annotated or named) and parameter.name not in read and not parameter.name.startswith(("_", "unused")):
            yield UnusedKey(span=Span(module, parameter.start, parameter.end), parameter=True)
    for node in ir.walk(function.body, into_functions=False):
        if (
            isinstance(node, ir.Assign)
            and node.value
            and random_effect(module, node.value, names) in (Effect.SPLIT, Effect.FOLD)
        ):
            for leaf in (leaf for target in node.targets for leaf in ir.targets(target) if isinstance(leaf, ir.Name)):
                if leaf.name not in read and leaf.name.strip("_") and "unused" not in leaf.name:
                    yield UnusedKey(span=Span(module, leaf.start, leaf.end), parameter=False)
