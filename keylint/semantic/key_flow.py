"""Where keys may enter and leave one piece of code, given the same for its callees.

Taint that spreads forwards over the code's sketch finds what may be a key, or a function that uses one. A backward
slice from the arguments that are used as keys or seeds then finds the parameters that they may come from.
"""

import builtins
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from keylint.knowledge import conventions
from keylint.knowledge.entry import Effect, Entry
from keylint.knowledge.lookup import CATCH_ALL, entries_through, library_entry
from keylint.knowledge.python import CONSTRUCTORS
from keylint.semantic.call_graph import CALLED_UNNAMED
from keylint.semantic.effects import KEYS, row_effects
from keylint.semantic.sketch import CLOSURE, RESULT, Call, Sketch, Source, variable

KEY = 1
"""A key, a stream, or a plain container of them."""
HOLDER = 16
"""An object that holds one."""
USER = 2
"""A function that may use any argument as a key, or a library's object whose methods may."""
CALLABLE = 4
"""An instance that does so when it is called, or applied as a model."""
OPTIONAL_USER = 8
"""One that takes its key after its other arguments, and mostly goes without, as a dropout layer does."""
SHARED = 32
"""It is the same key in every call, as it comes from a constant seed or lies in a global variable."""
CLASS = 64
"""A class whose constructor may use an argument as a key."""
BOUND = 128
"""A function that uses a key of its own."""
_ANY = KEY | BOUND | CLASS | SHARED | HOLDER | USER | CALLABLE | OPTIONAL_USER

GLOBAL = "__global__"
"""Stands among the parameters for a key that is SHARED."""
INSTANCE = "__instance__"
"""Stands for a function that makes a value of the type that it is given."""
UNPACKED, RECEIVER = -1, -2

_DRAWS = (Effect.DRAW, Effect.STREAM_DRAW, Effect.SEEDED_DRAW, Effect.RESEED)
_GIVE_FUNCTIONS = (Effect.HAIKU_TRANSFORM, Effect.SEED_HANDLER)
_CALLING = {Effect[name] for name in "TREE_MAP SCAN FORI_LOOP WHILE_LOOP LAX_MAP COND SWITCH".split()}
_APPLYING = frozenset({"apply", *conventions.INITIALISING_METHODS})
_COPYING = frozenset({"reshape", "squeeze", "astype", "copy", "get", "pop", *conventions.REPLACERS})
_PACKING = frozenset({*_COPYING, *dir(builtins)}) - {"len", "print", "isinstance", "range"}
_UNNAMED = CALLED_UNNAMED - {"__init__"}
_KEY_KEYWORDS = frozenset({conventions.SEED_KEYWORD, conventions.STREAMS_KEYWORD})


@dataclass(slots=True, eq=False)
class Interface:
    name: str
    """It is "" for code that is no function."""
    has_keys: bool = False
    parameters: dict[str, int] = field(default_factory=dict)
    """Each one's position among the arguments of a call, or UNPACKED or RECEIVER."""
    takes: frozenset[str] = frozenset()
    """The parameters that may be used as keys or seeds, or hold them."""
    gives: dict[str, int] = field(default_factory=dict)
    """What its result may be, and each global or attribute of `self` that it sets."""


@lru_cache(maxsize=8192)
def _library_value(name: str) -> int:
    """What a name of a library is, as a value. Calling a class or a factory gives the same again."""
    rows = [entry for entry in entries_through(name) if row_effects(entry) & KEYS]
    if any(row.effect is Effect.STREAM and row is library_entry(name) for row in rows):
        return KEY  # as an annotation
    return sum({OPTIONAL_USER if row.effect in _DRAWS and row.at("key")[0] != 0 else USER for row in rows})


class KeyFlow:
    """`libraries` has the library's name for each path, and `callees` is keyed as in the call graph."""

    def __init__(
        self,
        sketch: Sketch,
        parameters: Mapping[str, int],
        libraries: Mapping[str, str],
        callees: Mapping[str, Sequence[Interface]],
        custom: Mapping[str, Entry],
    ) -> None:
        self._sketch, self._libraries, self._callees, self._custom = sketch, libraries, callees, custom
        self._hidden = {name for name in parameters if name not in sketch.inputs.get(name, ())}
        self._values: dict[Source, int] = {}
        self.variables: dict[str, int] = {}
        self._readers: dict[str, list[Source]] = {name: [] for name in parameters}
        paths = [source for source in sketch.outputs if isinstance(source, str)]
        for source in (*paths, *sketch.calls):
            self._readers.setdefault(variable(source if isinstance(source, str) else source.callee), []).append(source)
        for path in paths:
            self._spread(path, self._meaning(path))
        made = {call: self._made_by(call) for call in sketch.calls}
        for call, value in made.items():
            self._spread(call, value)
        used = self._used(paths)
        is_made = any(made[call] & HOLDER or self._values.get(call, 0) & KEY for call in made if call.name != INSTANCE)
        if CLOSURE in sketch.outputs and (used or is_made):
            takes_key = not self._slice(used).isdisjoint(sketch.inner_parameters)
            self._spread(CLOSURE, (USER if takes_key else BOUND) | self.variables.get(RESULT, 0) & KEY)
            used = self._used(paths) if takes_key else used
        self.takes = frozenset(self._slice(used) & {*parameters, GLOBAL})
        self.handles_keys = bool(used) or is_made or any(self._values.get(path, 0) & KEY for path in paths)

    def _named(self, path: str) -> Sequence[Interface]:
        return () if path in self._hidden else self._callees.get(path, ())

    def _members(self, path: str) -> Sequence[Interface]:
        return self._callees.get(path[path.rfind(".") :], ()) if "." in path else ()

    def _row(self, call: Call) -> Entry | None:
        name = self._libraries.get(call.callee)
        custom = self._custom and (self._custom.get(call.name) or self._custom.get((name or "").rpartition(".")[2]))
        return custom or (library_entry(name) if name else None)

    # Forwards

    def _spread(self, start: Source, value: int) -> None:
        pending = [(start, value)]
        while pending:
            source, value = pending.pop()
            if not (value := value & ~self._values.get(source, 0)):
                continue
            self._values[source] = self._values.get(source, 0) | value
            for output in self._sketch.outputs.get(source, ()):
                if isinstance(output, Call) and not output.callee and source in output.receiver:
                    pending.append((output, _read_from("", output, value)))
                elif isinstance(output, Call):
                    pending.append((output, self._passed_through(output, value)))
                else:
                    self.variables[output] = held = self.variables.get(output, 0) | value
                    pending += ((each, _read_from(output, each, held)) for each in self._readers.get(output, ()))

    def _meaning(self, path: str) -> int:
        """What a path may be, apart from what the code itself assigns."""
        last = path.rpartition(".")[2]
        if conventions.is_key_type(last) or last == "Key":
            return KEY | USER * (path in self._libraries and library_entry(self._libraries[path]) is not None)
        if path in self._libraries:
            return _library_value(self._libraries[path])
        found = 0
        for callee in (*self._named(path), *self._members(path)):
            if not callee.name or (callee.name != last and callee not in self._named(path)):
                found |= callee.gives.get(f"self.{last}" if callee.name else last, 0)
            elif callee.name == "__call__" and callee.takes:
                found |= (
                    CALLABLE if any(callee.parameters.get(name, -1) >= 0 for name in callee.takes) else OPTIONAL_USER
                )
            elif not callee.name.startswith("__"):
                found |= callee.gives.get(RESULT, 0) | (USER if callee.takes else 0)
        is_global = found & (KEY | HOLDER) and any(not each.name for each in self._named(path))
        is_class = any(each.name == "__init__" and each.takes for each in self._named(path))
        return found | SHARED * bool(is_global) | CLASS * is_class

    def _made_by(self, call: Call) -> int:
        """What the result may be, apart from what goes into the call."""
        row, library = self._row(call), self._libraries.get(call.callee)
        if row and row_effects(row) & KEYS:
            made = 0 if row.effect in _DRAWS else USER if row.effect in _GIVE_FUNCTIONS else KEY
            is_constant = all(isinstance(each, str) and not self._is_local(each) for each in call.inputs)
            is_shared = is_constant and row.effect in (Effect.SEED, Effect.LEGACY_SEED)
            return made | _library_value(f"{library}()") | SHARED * is_shared
        if library or call.name == conventions.STREAM_METHOD:
            return _library_value(library) if library else KEY
        found = 0
        for callee in self._called(call):
            if callee.name in CONSTRUCTORS:
                found |= HOLDER if any(value & (KEY | HOLDER) for value in callee.gives.values()) else 0
            found |= callee.gives.get(RESULT, 0) & (KEY if callee.name.startswith("__") else _ANY)
        stored = self._meaning(call.callee) | (self._meaning(call.holder) if call.holder else 0)
        is_instance = any(each.name == "__call__" != call.name for each in self._named(call.callee))
        return found | _read_from(call.callee, call, stored) | (stored & (CALLABLE | OPTIONAL_USER)) * is_instance

    def _is_local(self, path: str) -> bool:
        name = path.partition(".")[0]
        return name in self._hidden or name in self._sketch.inputs or name in self._sketch.inner_parameters

    def _called(self, call: Call) -> list[Interface]:
        members = (each for each in self._members(call.callee) if each.name == call.name)
        return [*(each for each in self._named(call.callee) if each.name), *members]

    def _passed_through(self, call: Call, value: int) -> int:
        """What the result may be if an argument has this value. Code that has to do with keys says what it gives."""
        row, called = self._row(call), self._called(call)
        if row and row.effect is Effect.DRY_RUN:
            return 0
        if row and row.effect in _CALLING:
            return value & (KEY | HOLDER | SHARED)
        if row and row.effect not in CATCH_ALL:
            return value if not row_effects(row) & KEYS else 0 if row.effect in _DRAWS else value & SHARED
        if call.name == "create" or conventions.is_class_name(call.name):
            return HOLDER if value & (KEY | HOLDER) else 0
        if call.name == INSTANCE:
            return value & ~CLASS
        if call.name == "next":
            return value | (KEY if value & HOLDER else 0)
        if call.name in _PACKING or (called and not any(each.has_keys for each in called)):
            return value
        return value & (USER | BOUND) if not called and self._is_variable(call) else 0

    def _is_variable(self, call: Call) -> bool:
        """Whether the callee is held in a variable, as a transform with its options may be."""
        return "." not in call.callee and call.callee not in self._libraries

    # Backwards

    def _used(self, paths: list[str]) -> list[Source]:
        used: list[Source] = [path for path in paths if "." in path and self._is_property_with_key(path)]
        for call in self._sketch.calls:
            if found := list(self._used_by(call)):
                used += found
                # A model is meant to start the same each time.
                if (
                    not (conventions.is_initialiser(call.name) or conventions.is_class_name(call.name))
                    and not self._values.get(call, 0) & SHARED
                ):
                    used += [GLOBAL] if any(self._values.get(each, 0) & SHARED for each in found) else []
        return used

    def _used_by(self, call: Call) -> Iterator[Source]:
        """What the call may use as a key or a seed."""
        row = self._row(call)
        if row and row_effects(row) & KEYS:
            roles = [row.at(role) for role in ("key", "seed", "data") if row.has(role)]
            yield from (each for role in roles for each in call.given(*role)) if roles else call.inputs
            return
        if call.name == INSTANCE or (row and row.effect in (*CATCH_ALL, Effect.DRY_RUN)):
            return
        called = self._called(call)
        for callee in called:
            if callee.name == call.name or callee.name not in _UNNAMED - {*CONSTRUCTORS}:
                yield from self._taken_by(callee, call)
        function = self._function(call, is_seen=bool(called))
        may_call = any(each.name not in _UNNAMED for each in called) if called else row or self._is_variable(call)
        for source in call.inputs if may_call else ():
            function |= self._values.get(source, 0) & (_ANY & ~KEY if row else USER)
        yield from [call.callee] if function & BOUND else ()
        if function & (USER | CALLABLE | CLASS):
            yield from (call.callee, *call.receiver, *call.inputs)
        elif function & OPTIONAL_USER or ((call.holder or not called) and _draws_by_convention(call)):
            for position, (keyword, sources) in enumerate(call.arguments):
                is_streams = keyword == conventions.STREAMS_KEYWORD or (
                    position == 0 and call.name in _APPLYING - {"apply"}
                )
                if (is_streams and call.arguments[1:]) or any(map(_is_labelled, [keyword or "", *sources])):
                    yield from sources

    def _function(self, call: Call, *, is_seen: bool) -> int:
        """What the callee may be as a value, or the object whose method it is."""
        if call.callee in self._libraries:
            return 0
        holder = self.variables.get(call.holder, 0) | (self._meaning(call.holder) if call.holder else 0)
        for source in call.receiver:
            holder |= self._values.get(source, 0)
        own = self.variables.get(call.callee, 0) | (self._meaning(call.callee) if call.callee and not is_seen else 0)
        for callee in self._members(call.callee) if call.inputs else ():
            own |= callee.gives.get(RESULT, 0) if list(callee.parameters.values()) == [RECEIVER] else 0  # a property
        own |= BOUND if own & KEY else 0
        return own | holder & (_ANY if call.name in _APPLYING or not call.callee else ~(CALLABLE | CLASS))

    def _taken_by(self, callee: Interface, call: Call) -> Iterator[Source]:
        for name in callee.takes:
            position = callee.parameters.get(name)
            if position is None:
                yield GLOBAL
            elif position == UNPACKED or callee.name in CONSTRUCTORS[1:]:
                yield from call.inputs
            elif position == RECEIVER:
                yield from () if callee.name in CONSTRUCTORS else (call.callee, *call.receiver)
            else:
                # The receiver is an argument too in `Base.method(self, key)`.
                shift = call.arguments[0] == (None, ["self"]) and RECEIVER in callee.parameters.values()
                yield from call.given(position, name) + (call.given(position + 1) if shift else [])
                yield from [name] if name in self._readers else ()  # it may be a fault not to pass it on

    def _is_property_with_key(self, path: str) -> bool:
        return any(each.takes and len(each.parameters) == 1 for each in self._members(path))

    def _slice(self, used: list[Source]) -> set[str]:
        """The variables that these values may come from."""
        seen, pending, found = set[Source](), list(used), set[str]()
        while pending:
            if (source := pending.pop()) in seen:
                continue
            seen.add(source)
            if isinstance(source, str):
                name = variable(source)
                found.add(name.partition(".")[0])
                pending += self._sketch.inputs.get(name, ())
            elif self._passed_through(source, KEY):
                pending += (*source.receiver, *source.inputs, *([source.holder] if source.name in _COPYING else []))
        return found


def _read_from(name: str, reader: Source, value: int) -> int:
    """What is got from a variable with this value. Its attributes are keys only if they are named so."""
    if isinstance(reader, str):
        return value if reader == name else KEY if value & (KEY | HOLDER) and _is_labelled(reader) else 0
    if reader.name in _COPYING:
        return value
    return value & (KEY | HOLDER) if value & (USER | BOUND) else 0 if reader.inputs else value & KEY


def _draws_by_convention(call: Call) -> bool:
    has_keyword = any(keyword in _KEY_KEYWORDS for keyword, _ in call.arguments)
    return has_keyword or call.name in conventions.DRAWING_METHODS or conventions.is_dropout(call.name)


def _is_labelled(source: Source) -> bool:
    return isinstance(source, str) and conventions.is_key_name(source.rpartition(".")[2])
