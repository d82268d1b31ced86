"""Who writes the attributes that keys are made from, by the module's index and by what its runs saw stored."""

from collections.abc import Iterator
from functools import cache

from keylint.facts import Span, StuckKey
from keylint.flow.domain.structure import lineage, within
from keylint.flow.domain.trail import Action, KeyStored, Trail, Use
from keylint.flow.domain.values import Class, Seed, Split, Value
from keylint.flow.faults.blame import seen_from
from keylint.flow.faults.derivations import fields_of_receiver, origin
from keylint.knowledge.conventions import REPLACERS
from keylint.knowledge.python import CONSTRUCTORS
from keylint.semantic.classes import derived_from
from keylint.semantic.index import Index, Occurrence, index_of
from keylint.syntax import ir
from keylint.syntax.module import Module

Lineage = tuple[tuple[Module, ir.Class], ...]
"""A class and its bases."""


class Attributes:
    def __init__(self, home: Module) -> None:
        self._home = home
        self._key_writes: set[ir.Node] = set()
        """The targets that were seen to be assigned a key."""
        self._for_itself: set[ir.Node] = set()
        """Those of them that only start the stream again, or advance it for the writing method's own use."""
        self._on_classes: dict[tuple[ir.Class, str], Span] = {}
        self._advanced: list[tuple[Lineage, str, StuckKey]] = []
        self._replacements = cache(self._find_replacements)

    def read(self, trail: Trail, uses: list[Use]) -> None:
        for event in trail.of(KeyStored):
            node, frame = event.at.node, event.at.frame
            self._key_writes.add(node)
            if not isinstance(node, ir.Attribute) or frame.module is not self._home or frame.function is None:
                continue
            if isinstance(event.holder, Class):
                if event.old not in lineage(event.new):
                    self._on_classes[event.holder.node, node.name] = frame.span(node)
            elif frame is event.at.scenario.frame and frame.owner and fields_of_receiver(event.old) == [node.name]:
                returned = within(*(value for _, value, _ in frame.returns))
                if isinstance(origin(event.new), Seed) or _serves_itself(event, uses, list(returned)):
                    self._for_itself.add(node)
                if isinstance(split := event.new.parent, Split) and split.parent is event.old:
                    shown = seen_from(split.use, split.use.call)
                    fact = StuckKey(span=shown.span, use=shown, written=shown.span, method=frame.function.name)
                    self._advanced.append((tuple((c.frame.module, c.node) for c in frame.owner.mro), node.name, fact))

    def keys_of_classes(self) -> Iterator[StuckKey]:
        """A key that is set on a class and advanced on its instances, each of which thus begins with it."""
        for classes, name, fact in self._advanced if self._on_classes else ():
            written = next((span for _, cls in classes if (span := self._on_classes.get((cls, name)))), None)
            if written and not any(each.unit.name in CONSTRUCTORS for _, each in self._writes(classes, name) or ()):
                yield StuckKey(span=fact.span, use=fact.use, written=written, method=fact.method, cause="class")

    def constant(self, classes: Lineage, path: list[str]) -> Span | None:
        """Where the attribute gets its value, if that is only in a constructor or a field's declaration."""
        writes = self._writes(classes, path[0])
        if not writes or not all(_is_initial(each) for _, each in writes):
            return None
        if any(each.role == "write" for name in path[1:] for each in _on_any_object(self._home, name)):
            return None
        module, first = writes[0]
        return Span(module, first.node.start, first.node.end)

    def changed_elsewhere(self, classes: Lineage, name: str, method: str) -> Span | None:
        """Where another method replaces the key, if none does so on behalf of this one."""
        later = [each for _, each in self._writes(classes, name) or () if not _is_initial(each)]
        if not later or not all(each.node in self._for_itself and each.unit.name != method for each in later):
            return None
        if any(each.on_receiver for each in _on_any_object(self._home, method)):
            return None  # the method that calls it may advance the key, and is judged itself
        return Span(self._home, later[0].node.start, later[0].node.end)

    def _writes(self, classes: Lineage, name: str) -> list[tuple[Module, Occurrence]] | None:
        """The writes in the class's family. None if there may be others."""
        found = []
        for module in dict.fromkeys(module for module, _ in classes):
            index = index_of(module)
            family = _family(index, [cls for _, cls in classes], [cls for m, cls in classes if m is module])
            fields = [
                each
                for cls in family
                for unit in cls.members
                if unit.kind == "other" and name in index.mentions(unit).paths
                for each in index.occurrences_in(unit).get(name, ())
                if each.role == "write"
            ]
            by_holder = index.attribute(name)
            writes = [each for cls in family for each in by_holder.get(cls, ()) if each.role == "write"]
            # Anyone can copy a dataclass with another key.
            if any(fields or cls in family for cls in self._replacements(module, name)):
                return None
            if any(e.role == "write" and self._may_be_family(module, e, family) for e in by_holder.get(None, ())):
                return None
            found += [(module, each) for each in sorted((*fields, *writes), key=lambda each: each.node.start)]
        return found

    @staticmethod
    def _find_replacements(module: Module, name: str) -> set[ir.Unit | None]:
        """The classes in which `replace` or its like is given the attribute. None is outside any class."""
        index = index_of(module)
        named = (each for each in index.occurrences(name) if each.call and ir.last_name(each.call) in REPLACERS)
        return {index.class_at(each.unit.start) for each in named}

    def _may_be_family(self, module: Module, write: Occurrence, family: list[ir.Unit]) -> bool:
        """Whether `x.name = ...` may write to one of the family: it stores a key, or its code has to do with them."""
        index = index_of(module)
        if module is not self._home or write.node in self._key_writes or index.class_at(write.unit.start) in family:
            return True
        return any(cls.name in index.mentions(write.unit).words for cls in family)


def _serves_itself(event: KeyStored, uses: list[Use], returned: list[Value]) -> bool:
    """Whether the method that advances the key also uses a subkey, or gives one out."""
    used = (use.key for use in uses if use.scenario is event.at.scenario and use.action is not Action.SPLIT)
    return event.old in lineage(event.new) and any(event.old in lineage(key) for key in (*used, *returned))


def _is_initial(write: Occurrence) -> bool:
    return write.unit.kind == "other" or write.unit.name in CONSTRUCTORS


def _on_any_object(module: Module, name: str) -> Iterator[Occurrence]:
    return (each for found in index_of(module).attribute(name).values() for each in found)


def _family(index: Index, ancestors: list[ir.Class], own: list[ir.Class]) -> list[ir.Unit]:
    """The module's classes that are the ancestors, or are derived from one of them."""
    units = (index.class_at(cls.end - 1) for cls in own)
    return list(dict.fromkeys([*filter(None, units), *derived_from(index, (cls.name for cls in ancestors))]))
