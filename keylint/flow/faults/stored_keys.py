"""Find methods that use a stored key which nothing but the constructor ever writes."""

from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

from keylint.facts import KeyUse, Span, StuckKey
from keylint.flow.domain.guards import ALWAYS
from keylint.flow.domain.stack import Frame
from keylint.flow.domain.structure import lineage, within
from keylint.flow.domain.trail import Action, Trail, Use
from keylint.flow.domain.values import field_name
from keylint.flow.faults.blame import calls_within, locate, seen_from, tokens
from keylint.flow.survey.index import Index, Occurrence, index_of
from keylint.knowledge.conventions import CACHING_DECORATORS, REPLACERS
from keylint.knowledge.python import CONSTRUCTORS
from keylint.syntax import ir
from keylint.syntax.module import Module


class StoredKeyUse(NamedTuple):
    """A method uses up a key of its object. Whether that is a fault depends on the rest of the module."""

    use: KeyUse
    needs: frozenset[object]
    method: str
    attribute: str
    classes: tuple[tuple[Module, ir.Class], ...]


def uses_of_stored_keys(trail: Trail, uses: list[Use]) -> Iterator[StoredKeyUse]:
    judged = set()
    for use in uses:
        frame, key, name = use.scenario.frame, use.key, field_name(use.key)
        if frame is None or frame.function is None or frame.owner is None or name is None or key in judged:
            continue
        on_self = key.parent is next(iter(frame.parameters.values())) if frame.parameters else False
        if not (on_self and key.parent and key.parent.type.cls and use.is_known and key.is_key) or use.initialises:
            continue
        judged.add(key)
        if (
            (call := locate(trail, use, 0))
            and trail.can_happen(use.guard)
            and not (_hands_on(use, frame) or _is_cached(use, frame))
        ):
            classes = tuple((cls.frame.module, cls.node) for cls in frame.owner.lineage)
            yield StoredKeyUse(
                seen_from(use, call), tokens(calls_within(use, frame)), frame.function.name, name, classes
            )


def _hands_on(use: Use, frame: Frame) -> bool:
    """Whether the method returns the advanced key, in a new object or beside a result, for its caller to keep."""
    results = within(*(value for _, value, _ in frame.returns if not value.is_key))
    return use.action is Action.SPLIT and any(inner.is_key and use.key in lineage(inner) for inner in results)


def _is_cached(use: Use, frame: Frame) -> bool:
    """Whether the method draws once and keeps the result: by a decorator, or under a test of what it has kept."""
    assert frame.function is not None
    if any(ir.last_name(decorator) in CACHING_DECORATORS for decorator in frame.function.decorators):
        return True
    kept = (holder.fields[step][1] for holder, step in frame.stores if holder is use.key.parent and holder.fields)
    return use.guard != ALWAYS and any(value.taint & use.bit for value in kept)


class StoredKeys:
    """`key_writes` holds the targets in the checked module that were seen to be assigned a key."""

    def __init__(self, home: Module, key_writes: Collection[ir.Node]) -> None:
        self._home, self._key_writes = home, key_writes
        self._replacements = cache(self._find_replacements)
        self._foreign_writes = cache(self._find_foreign_writes)
        self._only_constructors_call = cache(self._find_only_constructors_call)

    def fault(self, stored: StoredKeyUse) -> StuckKey | None:
        written = self._written_once(stored)
        if written is None or not self._is_called_again(stored.classes[0][1].name, stored.method):
            return None
        return StuckKey(span=stored.use.span, needs=stored.needs, use=stored.use, written=written, method=stored.method)

    def _written_once(self, stored: StoredKeyUse) -> Span | None:
        """Where the attribute gets its value, if that is only in a constructor or a field's declaration."""
        name, written = stored.attribute, []
        for module in dict.fromkeys(module for module, _ in stored.classes):
            index = index_of(module)
            family = _family(index, [cls for _, cls in stored.classes], [c for m, c in stored.classes if m is module])
            fields = [
                each
                for cls in family
                for unit in cls.members
                if unit.kind == "other" and name in index.mentions(unit).paths
                for each in index.occurrences_in(unit).get(name, ())
                if each.role == "write"
            ]
            writes = [each for cls in family for each in index.attribute(name).get(cls, ()) if each.role == "write"]
            # Anyone can copy a dataclass with another key.
            if any(fields or cls in family for cls in self._replacements(module, name)):
                return None
            if any(each.unit.name not in CONSTRUCTORS for each in writes):
                return None
            if any(self._may_be_family(module, each, family) for each in self._foreign_writes(module, name)):
                return None
            nodes = sorted((each.node for each in (*fields, *writes)), key=lambda node: node.start)
            written += [Span(module, node.start, node.end) for node in nodes]
        return next(iter(written), None)

    @staticmethod
    def _find_replacements(module: Module, name: str) -> set[ir.Unit | None]:
        """The classes in which `replace` or its like is given the attribute. None is outside any class."""
        index = index_of(module)
        named = (each for each in index.occurrences(name) if each.call and ir.last_name(each.call) in REPLACERS)
        return {index.class_at(each.unit.start) for each in named}

    @staticmethod
    def _find_foreign_writes(module: Module, name: str) -> list[Occurrence]:
        return [each for each in index_of(module).attribute(name).get(None, ()) if each.role == "write"]

    def _may_be_family(self, module: Module, write: Occurrence, family: list[ir.Unit]) -> bool:
        """Whether `x.name = ...` may advance the key: it stores a key, or its code has to do with the class."""
        index = index_of(module)
        if module is not self._home or write.node in self._key_writes or index.class_at(write.unit.start) in family:
            return True
        return any(cls.name in index.mentions(write.unit).words for cls in family)

    def _find_only_constructors_call(self, method: str) -> bool:
        callers = [each.unit.name for uses in index_of(self._home).attribute(method).values() for each in uses]
        return bool(callers) and all(caller in CONSTRUCTORS for caller in callers)

    def _is_called_again(self, cls: str, method: str) -> bool:
        """False for a constructor, for what only constructors call, and for an object that is built for one call."""
        if method in CONSTRUCTORS or self._only_constructors_call(method):
            return False
        built = [each for each in index_of(self._home).occurrences(cls) if each.role == "call"]
        return not built or not all(each.is_chained for each in built)


def _family(index: Index, ancestors: list[ir.Class], own: list[ir.Class]) -> list[ir.Unit]:
    """The module's classes that are the ancestors, or are derived from one of them."""
    family = {unit: None for cls in own if (unit := index.class_at(cls.end - 1))}
    names = [cls.name for cls in ancestors]
    for name in names:
        for heir in index.heirs.get(name, ()):
            if heir not in family:
                family[heir] = None
                names.append(heir.name)
    return list(family)
