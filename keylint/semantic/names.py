"""What a dotted name means by a file's imports alone."""

from keylint.knowledge.entry import Effect
from keylint.knowledge.lookup import canonical, library_entry
from keylint.syntax import ir
from keylint.syntax.module import Module

Names = dict[str, str | None]
"""The names that enclosing functions bind, each with its import's target if it is one."""


def resolve(module: Module, dotted: str, names: Names) -> str:
    """The name in full; "" if it does not start with an imported name."""
    head, dot, rest = dotted.partition(".")
    if head in names:
        target = names[head]
    elif nodes := module.bindings(head):
        aliases = [node for node in nodes if isinstance(node, ir.Alias)]
        target = aliases[0].target if len(aliases) == len(nodes) else None
    else:
        stars = (star.target for star in module.bindings("*") if isinstance(star, ir.Alias))
        target = f"jax.random.{head}" if "jax.random.*" in stars else None
    return canonical(target + dot + rest) if target else ""


def random_effect(module: Module, node: ir.Node, names: Names) -> Effect | None:
    """What the node does, if it calls a function of `jax.random`."""
    name = resolve(module, dotted_name(node.callee), names) if isinstance(node, ir.Call) else ""
    entry = library_entry(name) if name.startswith("jax.random.") else None
    return entry.effect if entry else None


def dotted_name(node: ir.Node) -> str:
    if isinstance(node, ir.Attribute):
        base = dotted_name(node.value)
        return base and f"{base}.{node.name}"
    return node.name if isinstance(node, ir.Name) else ""


def local_names(function: ir.Function) -> Names:
    names: Names = {parameter.name: None for parameter in function.parameters}
    names |= {name: node.target if isinstance(node, ir.Alias) else None for name, node in ir.bindings(function.body)}
    return names


def imports_within(statements: list[ir.Node]) -> Names:
    """What the statements import, at any depth."""
    return {node.name: node.target for node in ir.walk(statements) if isinstance(node, ir.Alias)}
