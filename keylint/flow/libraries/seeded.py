"""Libraries that take a seed where JAX takes a key: NumPyro's handler, Keras, and TensorFlow Probability."""

from dataclasses import replace

from keylint.flow.domain.choices import spread
from keylint.flow.domain.program import LibraryCall
from keylint.flow.domain.run import Run
from keylint.flow.domain.stack import Arguments
from keylint.flow.domain.values import Computed, Constant, Partial, Value, is_none
from keylint.flow.libraries import jax_random, streams
from keylint.flow.python import calls
from keylint.knowledge.entry import Effect, Entry
from keylint.semantic.index import index_of


def draw(run: Run, call: LibraryCall) -> Value | None:
    """It draws from a key, from a stream, or from the key that it makes of an integer."""
    given = call.get("key")
    # Keras has other back ends, on which none of this is about JAX.
    is_on_jax = not call.name.startswith("keras.") or run.varying or index_of(run.frame.module).units_with("jax")
    if given is None or not is_on_jax:
        return None

    def from_option(option: Value) -> Value:
        stream = streams.stream_of(run, option)
        option = streams.take(run, stream) if stream else _key_of(run, call, option)
        if isinstance(option, Constant) or (call.name.startswith("keras.") and not run.may_be_key(option)):
            return run.fresh(*call.arguments.values())
        drawing = replace(call.entry, effect=Effect.DRAW, spelled="_: key", takes_seed=True)
        return jax_random.draw(run, call._replace(entry=drawing, arguments=Arguments.of(option).then(call.arguments)))

    return spread(run, given, from_option)


def seed_handler(run: Run, call: LibraryCall) -> Value | None:
    """A seeded model draws each time that it is run. With no model, the handler seeds the block that it opens."""
    model, given = call.get("function"), call.get("key")
    if given is None or call.arguments.get(2, "hide_types") is not None:
        return None
    if model is None or is_none(model):
        return draw(run, call)
    key = spread(run, given, lambda option: _key_of(run, call, option))
    return Partial(run.terms.external(call.name + "()"), Arguments.of(key), run.top)


def run_traced(run: Run, handler: Value, name: str, arguments: Arguments) -> Value | None:
    """`get_trace`, which runs the model."""
    return calls.call(run, handler, arguments) if isinstance(handler, Partial) else None


def _key_of(run: Run, call: LibraryCall, given: Value) -> Value:
    if given.number is None and not (isinstance(given, Computed) and not given.is_key):
        return given
    return jax_random.seed(run, LibraryCall(call.callee, Entry(Effect.SEED), Arguments.of(given), call.node))


def split(run: Run, call: LibraryCall) -> Value:
    """`split_seed`, which folds its salt in first."""
    key, size, salt = call.need("key"), call.get("num") or run.terms.constant(2), call.get("salt")
    if salt is not None and not is_none(salt):
        key = jax_random.fold_in(run, call._replace(entry=Entry(Effect.FOLD), arguments=Arguments.of(key, salt)))
    return jax_random.split(run, call._replace(arguments=Arguments.of(key, size)))
