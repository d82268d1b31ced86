"""Look names up and bind them. A module's globals are worked out one at a time, when they are first read."""

import re

from keylint.flow import builtins, definitions, statements
from keylint.flow.relevance import mentions_keys
from keylint.flow.state import Frame, Run
from keylint.flow.values import Choice, Constant, External, Imported, Record, Symbol, Value
from keylint.knowledge.lookup import CATCH_ALL, canonical, library_entry
from keylint.syntax import ir
from keylint.syntax.module import Module
from keylint.syntax.project import Target

MAX_PLAIN_GLOBAL = 150


def lookup(run: Run, name: str) -> Value:
    frame: Frame | None = run.frame
    if run.frame.outer_names and run.frame.outer_names.get(name) == "global":
        frame = None
    while frame is not None:
        if name in frame.variables:
            return frame.variables[name]
        frame = frame.parent
    return global_value(run, run.frame.module, name)


def owner(run: Run, name: str) -> Frame:
    """The frame that a write of `name` goes to."""
    frame = run.frame
    if frame.outer_names.get(name) == "global":
        return run.module_frame(frame.module)
    if name in frame.outer_names:
        while frame.parent is not None:
            frame = frame.parent
            if name in frame.variables:
                break
    return frame


def external(run: Run, name: str) -> Value:
    key = ("external", name)
    value = run.terms.get(key)
    if value is None:
        value = run.terms[key] = External()
        value.library, value.identity = canonical(name), run.identity(*key)
    return value


def imported(run: Run, module: Module, dotted: str) -> Value:
    """What an import gives: a table's word if there is one, else the project's own source, else an unseen name."""
    entry = library_entry(dotted)
    if entry is None or entry.effect in CATCH_ALL:
        if target := run.project.resolve(module, dotted):
            return _target(run, target, dotted)
    return external(run, dotted)


def module_member(run: Run, owner: Imported, name: str) -> Value:
    dotted = f"{owner.library}.{name}"
    entry = library_entry(dotted)
    if entry is None or entry.effect in CATCH_ALL:
        if target := run.project.member(owner.module, name):
            return _target(run, target, dotted)
    return external(run, dotted)


def _target(run: Run, target: Target, dotted: str) -> Value:
    module, name = target
    if name:
        return global_value(run, module, name)
    value = Imported(module)
    value.library, value.identity = dotted, run.identity("module", module)
    return value


def global_value(run: Run, module: Module, name: str) -> Value:
    frame = run.module_frame(module)
    if name not in frame.variables:
        unknown = frame.variables[name] = Symbol(name=name)  # what a definition in terms of itself sees
        frame.variables[name] = definitions.unparsed(frame, module, name) or _define(run, module, unknown)
    return frame.variables[name]


def _define(run: Run, module: Module, unknown: Symbol) -> Value:
    name = unknown.name
    units = module.binders.get(name, ())
    if len(units) == 1 and units[0].kind == "other" and _is_plain_data(module, units[0]):
        return unknown
    nodes = module.bindings(name)
    if not nodes:
        return _starred(run, module, name) or (external(run, f"builtins.{name}") if name in builtins.NAMES else unknown)
    declared = [node for node in nodes if isinstance(node, (ir.Alias, ir.Function, ir.Class))]
    # Of two imports the first is the usual one, and the second its fallback.
    node = (declared[0] if isinstance(declared[-1], ir.Alias) else declared[-1]) if declared else nodes[-1]
    frame = run.module_frame(module)
    if isinstance(node, ir.Alias):
        return imported(run, module, node.target)
    if isinstance(node, ir.Function | ir.Class):
        with run.aside(frame):
            return definitions.define(run, node)
    if not isinstance(node, ir.Assign):
        return unknown
    with run.aside(Frame(module, parent=frame)):
        statements.execute(run, node)
        value = run.frame.variables.get(name, unknown)
    rebound = len(nodes) > 1 or ("global " in module.masked and re.search(rf"global .*\b{name}\b", module.masked))
    if rebound or isinstance(value, Choice) or (isinstance(value, Constant) and value.number is None):
        # Flags are there to be changed, so the code under each setting is live.
        unknown.inherit(value, value.rank)
        unknown.library, unknown.cls = value.library, value.cls
        run.destinations.adopt(unknown, name)
        return unknown
    if isinstance(value, Record):
        value.shared, value.exact = True, value.exact and value.kind != "list"
    return value


def _is_plain_data(module: Module, unit: ir.Unit) -> bool:
    """Whether the statement is a long table, which is not worth parsing."""
    code = module.code(unit)
    return (
        len(code) > MAX_PLAIN_GLOBAL and not mentions_keys(code) and not re.search(r"import|def |lambda|jit|map", code)
    )


def _starred(run: Run, module: Module, name: str) -> Value | None:
    for star in module.bindings("*"):
        assert isinstance(star, ir.Alias)
        dotted = star.target[:-1] + name
        entry = library_entry(dotted)
        if (entry and dotted.startswith("jax.") and entry.effect not in CATCH_ALL) or run.project.resolve(
            module, dotted
        ):
            return imported(run, module, dotted)
    return None
