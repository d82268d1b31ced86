"""Calls whose source cannot be seen and that no table names. A key handed to one is assumed to be used."""

from functools import lru_cache

from keylint import bounds
from keylint.flow.domain.fates import Sink
from keylint.flow.domain.run import Run
from keylint.flow.domain.stack import Arguments
from keylint.flow.domain.structure import contents, lineage, taint_of
from keylint.flow.domain.trail import Action, Use
from keylint.flow.domain.values import (
    Choice,
    Constant,
    Member,
    Record,
    Symbol,
    TupleClass,
    Type,
    Value,
    field_name,
    literal_of,
)
from keylint.flow.libraries import linen
from keylint.flow.libraries.uses import attach, prove_keys, use
from keylint.flow.python import following, inference, objects
from keylint.knowledge import conventions


def call(run: Run, callee: Value, arguments: Arguments) -> Value:
    library = callee.type.library
    receiver = callee.parent if field_name(callee) else None
    name = name_of(callee)
    is_method = receiver is not None or ("." in library and not library.endswith("()"))
    result = _result(run, callee, name, arguments)
    if name in conventions.INITIALISING_METHODS and run.trail.draw_bits and _starts_with_key(run, arguments):
        result.taint = run.without_draws(result)  # the other arguments are examples, which give only shapes
    elif receiver is None or name not in conventions.ARRAY_METHODS:
        run.observe(callee, *arguments.values(), sink=Sink.SHOWN if conventions.is_assertion(name) else Sink.HANDED)
    if receiver is not None:
        receiver.rule_out_key()
        run.apply_premises(result, name + "()")
    if _only_inspects(name) or (library.endswith("()") and name in conventions.DETERMINISTIC_LAYERS):
        return result
    uses = [] if _is_idle(run, name, receiver, arguments) else _use_arguments(run, name, is_method, arguments)
    if uses:
        run.hindsight.callees.append(callee)
    attach(run, result, uses)
    objects.forget_cells(run, receiver or callee, *arguments.values())
    if _is_class(callee, name) or (name == "create" and is_method):
        return construct(run, callee, result, arguments, uses)
    if receiver is not None:
        if not uses:
            objects.forget_keys(run, receiver)
        resume(run, callee, arguments)
        if name == "apply" and arguments.positional:
            run.trail.fates.applied.append(arguments.positional[0].value)
        if name in ("apply", "init"):
            linen.run_module(run, receiver, arguments, uses)
    return result


def _starts_with_key(run: Run, arguments: Arguments) -> bool:
    first = arguments.get(0, conventions.STREAMS_KEYWORD)
    return first is not None and run.holds_key(first)


def name_of(callee: Value) -> str:
    """What its library, its class or its definition calls it. What a variable calls it says nothing."""
    if library := callee.type.library:
        return library.rpartition(".")[2].removesuffix("()")
    is_defined = isinstance(callee.source, str) if isinstance(callee, Symbol) else not isinstance(callee, Constant)
    return field_name(callee) or (callee.name if is_defined and callee.parent is None else "")


def _is_class(callee: Value, name: str) -> bool:
    """An instance goes by its class's name too, but calling it constructs nothing."""
    return conventions.is_class_name(name) and not callee.type.library.endswith("()")


def _result(run: Run, callee: Value, name: str, arguments: Arguments) -> Symbol:
    """What can be told of the result from the callee's name alone."""
    library, values = callee.type.library, arguments.values()
    taint = run.varying | taint_of(callee, *values)
    result = Symbol(taint)
    library = "jax.stages.Compiled" if name == "compile" else library
    made = library + "()" if 0 < len(library) < bounds.LIBRARY_NAME.limit else ""
    result.type = Type(made, evaluating=linen.in_evaluation_mode(arguments))
    if (temperature := arguments.get(None, conventions.TEMPERATURE_KEYWORD)) and literal_of(temperature) == 0:
        result.put(run.terms.constant(conventions.TEMPERATURE_KEYWORD), temperature)  # for its `sample` to find
    return result


def resume(run: Run, method: Value, arguments: Arguments) -> None:
    """A method that is handed a key from its own object's state, as a sampler that resumes is, moves that state on."""
    receiver = method.parent if field_name(method) else None
    for key in arguments.values() if receiver else ():
        if receiver and key.parent is not receiver and receiver in lineage(key) and run.may_be_key(key):
            objects.forget_keys(run, receiver)


def _is_idle(run: Run, name: str, receiver: Value | None, arguments: Arguments) -> bool:
    """Whether the dropout or the noise that such a call would want a key for is off. An initialiser still draws."""
    if conventions.is_initialiser(name):
        return False
    if name in conventions.SAMPLING_METHODS and receiver:
        _, own = (receiver.fields or {}).get(run.terms.constant(conventions.TEMPERATURE_KEYWORD).identity, (None, None))
        if literal_of(arguments.get(None, conventions.TEMPERATURE_KEYWORD) or own) == 0:
            return True
    applies = name == "apply" and conventions.STREAMS_KEYWORD in arguments.keywords
    return linen.in_evaluation_mode(arguments) or bool(
        applies and receiver and linen.only_evaluates(run, receiver, arguments)
    )


@lru_cache(maxsize=4096)
def _only_inspects(name: str) -> bool:
    return name in conventions.INSPECTING_METHODS or conventions.is_predicate(name) or conventions.only_records(name)


def _use_arguments(run: Run, name: str, is_method: bool, arguments: Arguments) -> list[Use]:
    uses: list[Use] = []
    used: set[Value] = set()
    initialises, dropout = conventions.is_initialiser(name), conventions.is_dropout(name)
    conventional = dropout or (is_method and name in conventions.DRAWING_METHODS)
    keywords = {id(argument): keyword for keyword, argument in arguments.keywords.items()}
    for argument in arguments.all():
        value, keyword = argument.value, keywords.get(id(argument), "")
        is_streams, is_seed = linen.is_streams(name, argument, arguments), keyword == conventions.SEED_KEYWORD
        if is_streams and isinstance(value, Record) and value.kind == "dict":
            if keyword or linen.names_streams(run, value, arguments):
                uses += linen.use_streams(run, value, name, arguments)
            continue
        if is_seed and conventions.is_class_name(name):
            continue  # a record of what the results were made from
        known = conventional or is_seed or is_streams
        if known and field_name(value) and not (value.is_key or value.not_key):
            inference.refine(run, value, run.top.node)  # its class's constructor may show it to be a key
        if known and _is_labelled_as_key(value, keyword, takes_no_generator=initialises or is_seed or dropout):
            prove_keys(run, value)
        for key in _keys_in(value):
            if key not in used:
                used.add(key)
                direct = known and key is value
                for each in use(run, key, Action.CONVENTION if direct else Action.ASSUMED, name):
                    each.initialises, each.dropout = initialises, dropout and direct
                    uses.append(each)
    return uses


def _is_labelled_as_key(value: Value, keyword: str, *, takes_no_generator: bool) -> bool:
    """With a convention for the callee, a field or keyword for keys is evidence, unless it may be NumPy's `rng`."""
    labels = [label for label in (field_name(value) or "", keyword) if conventions.is_key_name(label)]
    return any(takes_no_generator or not conventions.is_generator_name(label) for label in labels)


def _keys_in(value: Value, depth: int = 2) -> list[Value]:
    """What may be a key in an argument. One inside an object is only carried along."""
    if isinstance(value, Record):
        if not depth or not value.exact or value.kind == "object":
            return []
        return [key for inner in contents(value) for key in _keys_in(inner, depth - 1)]
    return [value] if value.is_key or (isinstance(value, (Symbol, Member, Choice)) and not value.not_key) else []


def construct(run: Run, cls: Value, result: Symbol, arguments: Arguments, uses: list[Use]) -> Value:
    """An unseen class may use a key or just hold it, so the use stands until the code reads the key back."""
    if not run.holds_key(*arguments.values()) and not following.is_wanted(run):
        return following.pass_over(run, None, arguments, result)
    record = run.record("object", exact=not arguments.keywords and not arguments.open)
    record.type, record.held, record.taint = result.type, uses, result.taint
    objects.put_fields(run, record, cls.field_names if isinstance(cls, TupleClass) else [], arguments)
    return record
