"""Settle what an abstract method or a callable field does with a key, by trying the project's own implementations.

Finding them means searching the project, so that is done after a run, and only for a key whose use could be a fault.
Which implementation a call gets stays unknown: the use becomes a known one, and never a certain one.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from keylint import bounds
from keylint.flow.domain.guards import TooComplexError
from keylint.flow.domain.hindsight import EARLY_STOPS, Dispatch, Premises
from keylint.flow.domain.program import Program
from keylint.flow.domain.run import Run
from keylint.flow.domain.stack import Argument, Arguments
from keylint.flow.domain.structure import lineage, within
from keylint.flow.domain.trail import Action, Exit
from keylint.flow.domain.values import Class, Parameter, Split, Type, Value
from keylint.flow.python import calls, expressions, objects, scopes
from keylint.semantic.configuration import Configuration
from keylint.semantic.effects import KEYS
from keylint.semantic.index import index_of
from keylint.syntax import ir
from keylint.syntax.module import Module

Slot = int | str
"""An argument's position or keyword."""
Implementation = tuple[Module, Callable[[Run], Value | None]]


def settle_dispatches(run: Run) -> set[Hashable]:
    """Make known the uses that implementations bear out. Gives the parameters that they show to be keys."""
    if not run.hindsight.dispatches:
        return set()
    trail, suspects = run.trail, set[Hashable]()
    handed = Counter(value for each in run.hindsight.dispatches for value in each.arguments.values())
    used = Counter(use.key.identity for use in trail.uses)
    leaving = within(*(departure.value for departure in trail.of(Exit)))
    for dispatch in run.hindsight.dispatches:
        arguments = dispatch.arguments
        slots: list[tuple[Slot, Argument]] = [*enumerate(arguments.positional), *arguments.keywords.items()]
        own = [use for use in trail.uses if use.call is dispatch.call and use.action is Action.ASSUMED]
        for slot, (value, _) in slots:
            options = within(value, depth=1) if not value.fields else [value]
            for use in (use for use in own if use.key is value or (use.key in options and value.is_key)):
                is_unvarying = any(each.region.bit & ~use.key.taint for each in use.iterations)
                if used[use.key.identity] > 1 or is_unvarying or use.key in leaving:
                    if _draws(run.program, dispatch, slot, is_key=use.key.is_key):
                        use.action = Action.CONVENTION
                        use.key.prove_key()
            if isinstance(value, Parameter) and not (value.may_be_key or value.not_key or value.is_receiver):
                if (handed[value] > 1 or dispatch.call.iterations) and _draws(
                    run.program, dispatch, slot, is_key=False
                ):
                    suspects.add(value.source)
    return suspects


def _draws(program: Program, dispatch: Dispatch, slot: Slot, *, is_key: bool) -> bool:
    """Whether some implementation draws from that argument. If it may be no key, only one file is searched."""
    question = dispatch.cls.node, dispatch.name, slot, is_key
    if question not in program.dispatched:
        find = _overrides if dispatch.given is None else _field_values
        found = islice(find(program, dispatch, is_key), bounds.IMPLEMENTATIONS.limit)
        program.dispatched[question] = any(_tried(program, each, dispatch.arguments, slot, is_key) for each in found)
    return program.dispatched[question]


def _modules(program: Program, home: Module, name: str, everywhere: bool) -> list[Module]:
    return [home, *(program.project.importers(home, [name]) if everywhere else ())]


def _overrides(program: Program, dispatch: Dispatch, everywhere: bool) -> Iterator[Implementation]:
    family = [(dispatch.cls.frame.module, dispatch.cls.name)]
    for home, base in islice(family, bounds.BASES.limit):
        for module in _modules(program, home, base, everywhere):
            for heir in index_of(module).heirs.get(base, ()):
                methods = [unit for unit in heir.members if unit.name == dispatch.name]
                if methods and program.summaries.may(module, methods[-1], KEYS):
                    yield module, partial(_method, heir.name, dispatch)
                elif not methods and (module, heir.name) not in family:
                    family.append((module, heir.name))


def _method(name: str, dispatch: Dispatch, run: Run) -> Value | None:
    cls, instance = scopes.lookup(run, name), run.fresh()
    if not isinstance(cls, Class) or dispatch.cls.node not in (ancestor.node for ancestor in cls.lineage):
        return None
    instance.type = Type(cls=cls)
    return objects.from_class(run, instance, cls.lineage, dispatch.name, cls.node)


def _field_values(program: Program, dispatch: Dispatch, everywhere: bool) -> Iterator[Implementation]:
    """What the calls of the class give for the field."""
    assert dispatch.given is not None
    position, keyword = dispatch.given
    for module in _modules(program, dispatch.cls.frame.module, dispatch.cls.name, everywhere):
        for site in index_of(module).occurrences(dispatch.cls.name):
            given = site.call.arguments if site.role == "call" and site.call else []
            plain = [each for each in given if each.keyword is None]
            named = [each for each in given if each.keyword == keyword]
            for argument in named or (plain[position : position + 1] if position is not None else []):
                if program.summaries.may(module, argument.value, KEYS):
                    yield module, partial(_evaluated, argument.value)


def _evaluated(node: ir.Node, run: Run) -> Value:
    return expressions.evaluate(run, node)


def _tried(program: Program, implementation: Implementation, like: Arguments, slot: Slot, is_key: bool) -> bool:
    module, find = implementation
    run = Run(program, module, Premises(reruns=EARLY_STOPS, keys_only=True), Configuration(), 0)
    key = run.fresh()
    key.prove_key()
    arguments = Arguments(
        [Argument(key if position == slot else run.fresh()) for position in range(len(like.positional))],
        {name: Argument(key if name == slot else run.fresh()) for name in like.keywords},
        open=like.open,
    )
    with suppress(TooComplexError):
        if callee := find(run):
            calls.call_at(run, ir.Node(0, 0), callee, arguments, insist=True)
    # A convention is about what is done to a key, and is no evidence that a value is one.
    actions = (Action.DRAW, Action.CONVENTION) if is_key else (Action.DRAW,)
    drawn = [lineage(use.key) for use in run.trail.uses if use.action in actions]
    run.release()
    return any(keys[-1] is key and (len(keys) == 1 or isinstance(keys[-2], Split)) for keys in drawn)
