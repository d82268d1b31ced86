"""What each value in a piece of code may be: a key, or a function that uses one. Taint spreads over the sketch."""

import builtins
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from keylint.knowledge import conventions
from keylint.knowledge.entry import Effect, Entry
from keylint.knowledge.lookup import CATCH_ALL, entries_through, library_entry
from keylint.knowledge.python import CONSTRUCTORS
from keylint.semantic.effects import KEYS, row_effects
from keylint.semantic.sketch import INSTANCE, RESULT, Call, Sketch, Source, variable

KEY = 1
"""A key, a stream, or a plain container of them."""
HOLDER = 2
"""An object that holds one."""
USER = 4
"""A function that may use any argument as a key, or a library's object whose methods may."""
OPTIONAL_USER = 8
"""One that takes its key after its other arguments, and mostly goes without, as a dropout layer does."""
CALLABLE = 16
"""An instance that may use an argument as a key when it is called, or applied as a model."""
CLASS = 32
"""A class whose constructor may."""
BOUND = 64
"""A function that uses a key of its own."""

_COPYING = frozenset({"reshape", "squeeze", "astype", "copy", "get", "pop", *conventions.REPLACERS})
"""These methods give their receiver again, or a part of it."""
_PACKING = _COPYING | {*dir(builtins)} - {"len", "print", "isinstance", "range"}
_DRAWS = (Effect.DRAW, Effect.STREAM_DRAW, Effect.SEEDED_DRAW, Effect.RESEED)
_SEEDS = (Effect.SEED, Effect.LEGACY_SEED)
_WRAPS = (Effect.HAIKU_TRANSFORM, Effect.SEED_HANDLER)
_CALLS = (Effect.TREE_MAP, Effect.SCAN, Effect.FORI_LOOP, Effect.WHILE_LOOP, Effect.LAX_MAP, Effect.COND, Effect.SWITCH)


@dataclass(slots=True, eq=False)
class Interface:
    """What a caller needs to know of a function, or a reader of any other statement, whose name is ""."""

    name: str
    has_keys: bool = False
    parameters: Mapping[str, int] = field(default_factory=dict)
    """As in its sketch."""
    takes: frozenset[str] = frozenset()
    """The parameters that may be used as keys or seeds, or hold them."""
    gives: dict[str, int] = field(default_factory=dict)
    """What its result may be, and each global or attribute of `self` that it sets."""


def is_keyed(row: Entry | None) -> bool:
    return row is not None and bool(row_effects(row) & KEYS)


def is_named_as_key(source: Source) -> bool:
    return isinstance(source, str) and conventions.is_key_name(source.rpartition(".")[2])


class Taint:
    """`libraries` has the library's name for each path, and `callees` is keyed as the call graph's edges are."""

    def __init__(
        self,
        sketch: Sketch,
        libraries: Mapping[str, str],
        callees: Mapping[str, Sequence[Interface]],
        custom: Mapping[str, Entry],
    ) -> None:
        self.sketch, self.libraries, self._callees, self._custom = sketch, libraries, callees, custom
        # A parameter hides a global of its name, unless that is its default.
        self._hidden = {name for name in sketch.parameters if name not in sketch.inputs.get(name, ())}
        self.values: dict[Source, int] = {}
        self.variables: dict[str, int] = {}
        self.paths = [source for source in sketch.outputs if isinstance(source, str)]
        self.readers: dict[str, list[Source]] = {name: [] for name in sketch.parameters}
        sources: list[Source] = [*self.paths, *sketch.calls]
        for source in sources:
            self.readers.setdefault(variable(source if isinstance(source, str) else source.callee), []).append(source)
        made = {call: self._made_by(call) for call in sketch.calls}
        for source in sources:
            if value := self.meaning(source) if isinstance(source, str) else made[source]:
                self.spread(source, value)
        calls = (call for call in made if call.name != INSTANCE)
        self.makes_key = any(made[call] & HOLDER or self.values.get(call, 0) & KEY for call in calls)

    def spread(self, start: Source, value: int) -> None:
        pending = [(start, value)]
        while pending:
            source, value = pending.pop()
            if not (value := value & ~self.values.get(source, 0)):
                continue
            self.values[source] = self.values.get(source, 0) | value
            for output in self.sketch.outputs.get(source, ()):
                if isinstance(output, str):
                    self.variables[output] = held = self.variables.get(output, 0) | value
                    pending += ((each, _read_from(output, each, held)) for each in self.readers.get(output, ()))
                elif not output.callee and source in output.receiver:
                    pending.append((output, _read_from("", output, value)))
                else:
                    pending.append((output, self.passed_through(output, value)))

    def _named(self, path: str) -> Sequence[Interface]:
        return () if path in self._hidden or path.startswith(".") else self._callees.get(path, ())

    def members(self, path: str) -> Sequence[Interface]:
        return self._callees.get(path[path.rfind(".") :], ()) if "." in path else ()

    def called(self, call: Call) -> list[Interface]:
        """The functions of the project that it may call. For a class, they are those that Python calls unnamed."""
        members = (each for each in self.members(call.callee) if each.name == call.name)
        return [*(each for each in self._named(call.callee) if each.name), *members]

    def row(self, call: Call) -> Entry | None:
        name = self.libraries.get(call.callee, "")
        custom = self._custom and (self._custom.get(call.name) or self._custom.get(name.rpartition(".")[2]))
        return custom or (library_entry(name) if name else None)

    def is_variable(self, call: Call) -> bool:
        """Whether the callee may be held in a variable, as a transform with its options often is."""
        return "." not in call.callee and call.callee not in self.libraries

    def meaning(self, path: str) -> int:
        """What a path may be, apart from what the code itself assigns."""
        last = path.rpartition(".")[2]
        if path in self.libraries:
            return _library_value(self.libraries[path])
        found = 0
        for callee in self._named(path):
            found |= _as_value(callee) if callee.name else callee.gives.get(last, 0)
        for callee in self.members(path):
            stored = callee.gives.get(f"self.{last}" if callee.name else last, 0)
            found |= stored | (_as_value(callee) if callee.name == last else 0)
        return found

    def _made_by(self, call: Call) -> int:
        """What the result may be, apart from what goes into the call."""
        row, library = self.row(call), self.libraries.get(call.callee)
        if call.name == INSTANCE:
            return KEY if any(map(self.is_key_type, call.inputs)) else 0
        if row and is_keyed(row):
            made = 0 if row.effect in _DRAWS else USER if row.effect in _WRAPS else KEY
            return made | _library_value(f"{library}()")
        if library or call.name == conventions.STREAM_METHOD:
            return _library_value(library) if library else KEY
        found = 0
        for callee in self.called(call):
            if callee.name in CONSTRUCTORS:
                found |= HOLDER if any(value & (KEY | HOLDER) for value in callee.gives.values()) else 0
            elif callee.name.startswith("__") and callee.name != call.name:
                found |= _as_value(callee) | callee.gives.get(RESULT, 0) & KEY
            else:
                found |= callee.gives.get(RESULT, 0)
        stored = self.meaning(call.callee) | (self.meaning(call.holder) if call.holder else 0)
        return found | _read_from(call.callee, call, stored)

    def is_key_type(self, source: Source) -> bool:
        """Many projects have a `Key` of their own, for the keys of a mapping."""
        name = source.rpartition(".")[2] if isinstance(source, str) else ""
        return conventions.is_key_type(name) or (
            name == "Key" and self.libraries.get(str(source), "").startswith("jax")
        )

    def has_fixed_key(self) -> bool:
        """Whether it may have the same key in every call: one from a seed, or one that lies in a global variable."""
        if any(row and row.effect in _SEEDS for row in map(self.row, self.sketch.calls)):
            return True
        statements = ((path, each) for path in self.paths for each in self._named(path) if not each.name)
        return any(each.gives.get(path.rpartition(".")[2], 0) & (KEY | HOLDER) for path, each in statements)

    def passed_through(self, call: Call, value: int) -> int:
        """What the result may be if an argument has this value. Code that has to do with keys says what it gives."""
        row = self.row(call)
        if row and row.effect not in CATCH_ALL:
            if is_keyed(row) or row.effect is Effect.DRY_RUN:
                return 0
            return value & (KEY | HOLDER) if row.effect in _CALLS else value
        if call.name == "create" or conventions.is_class_name(call.name):
            return HOLDER if value & (KEY | HOLDER) else 0
        if call.name == INSTANCE:
            return value & ~CLASS
        if call.name in _PACKING:
            return value | (KEY if value & HOLDER and call.name == "next" else 0)
        if called := self.called(call):
            return 0 if any(each.has_keys for each in called) else value
        return value & (USER | BOUND) if self.is_variable(call) else 0


@lru_cache(maxsize=8192)
def _library_value(name: str) -> int:
    """What a name of a library is, as a value. Calling a class or a factory gives the same again."""
    rows = list(filter(is_keyed, entries_through(name)))
    if any(row.effect is Effect.STREAM and row is library_entry(name) for row in rows):
        return KEY  # as an annotation
    return sum({OPTIONAL_USER if row.effect in _DRAWS and row.at("key")[0] != 0 else USER for row in rows})


def _as_value(function: Interface) -> int:
    """What a function is while it is not called. It may be a property. A special method stands for its class."""
    if not (function.name in CONSTRUCTORS or function.name.endswith("__")):
        return function.gives.get(RESULT, 0) | (USER if function.takes else 0)
    if function.name == "__call__" and function.takes:
        is_positional = any(function.parameters.get(name, -1) >= 0 for name in function.takes)
        return OPTIONAL_USER | (CALLABLE if is_positional else 0)
    return CLASS if function.name == "__init__" and function.takes else 0


def _read_from(name: str, reader: Source, value: int) -> int:
    """What is got from a variable with this value. Its attributes are keys only if they are named so."""
    if isinstance(reader, str):
        return value if reader == name else KEY if value & (KEY | HOLDER) and is_named_as_key(reader) else 0
    if reader.name in _COPYING or conventions.is_class_name(reader.name):
        return value & ~CLASS
    if value & (USER | BOUND):
        return value & (KEY | HOLDER)
    return 0 if reader.inputs else value & KEY  # as a stream gives one
