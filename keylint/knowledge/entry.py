"""The vocabulary of the library tables.

A table maps dotted names to entries. In a name, `*` stands for one part, `**` for any text, `{a,b}` for either, and
`()` for the result of a call: "equinox.nn.Dropout()" is what calling a dropout layer does. The first match wins.
"""

from dataclasses import dataclass
from enum import IntEnum, auto

from keylint.knowledge.signatures import Parameter, Role, Signature, parse


class Effect(IntEnum):
    # Keys
    SEED = auto()
    LEGACY_SEED = auto()
    SPLIT = auto()
    FOLD = auto()
    CLONE = auto()
    UNWRAP = auto()
    WRAP = auto()
    GENERATOR_OF = auto()
    """Names the generator of a key, or of a generator's name."""
    DRAW = auto()
    SEEDED_DRAW = auto()
    """Draws from a key, or from the one that it makes of an integer."""
    SEED_HANDLER = auto()
    STREAM_DRAW = auto()
    """Draws from the key that it is given, or else from its module's stream."""
    SALTED_SPLIT = auto()
    MAKE = auto()
    """Returns a fresh key."""
    IGNORE = auto()
    """Uses no key up, and takes typed keys."""
    NUMERIC = auto()
    """Uses no key up, and may depend on a raw key's shape or type."""
    HOST_ARRAY = auto()
    """Raises on a typed key."""
    LOG = auto()
    # Arrays and containers
    SAME = auto()
    CONSTRAIN = auto()
    """Gives its first argument back, with the sharding or dtype that any other argument names."""
    AWAIT = auto()
    LOGICAL = auto()
    DIGEST = auto()
    """Works a number out of its arguments alone, so that equal ones give equal results."""
    TUPLE_CLASS = auto()
    NAMESPACE = auto()
    """Makes an object that only holds its arguments."""
    MOVE = auto()
    """Rearranges its first argument."""
    REPEAT = auto()
    STACK = auto()
    SELECT = auto()
    SHAPE_OF = auto()
    INDICES = auto()
    REPLACE = auto()
    COPY = auto()
    FIELD = auto()
    PARTIAL = auto()
    SPEC = auto()
    LOCAL_DEVICES = auto()
    SHARDING = auto()
    # Transforms
    JIT = auto()
    VMAP = auto()
    SHARD_MAP = auto()
    TRACE = auto()
    """Wraps a function that runs traced, with arguments of the transform's making."""
    TRANSPARENT = auto()
    CHECKPOINT = auto()
    """Leaves its function as it is, but keeps its trace for later calls."""
    JIT_PARTIAL = auto()
    GRAD = auto()
    JVP = auto()
    FORWARD_AND_BACKWARD = auto()
    SOLVE = auto()
    """Traces its first argument, and runs it any number of times."""
    AXES_SCAN = auto()
    """Wraps the body of a loop, whose `in_axes` and `out_axes` say what is carried."""
    LIFT = auto()
    """Maps or scans a linen module, whose streams it splits as `split_rngs` says."""
    SCAN = auto()
    FORI_LOOP = auto()
    WHILE_LOOP = auto()
    LAX_MAP = auto()
    COND = auto()
    SWITCH = auto()
    TREE_MAP = auto()
    TREE_OF = auto()
    """Makes a tree whose every leaf is its first argument."""
    STARMAP = auto()
    LEAVES = auto()
    UNFLATTEN = auto()
    CALL = auto()
    """Calls its first argument with the others."""
    WITH_STATE = auto()
    """Wraps a class, or a module that was split, so that a call gives a state beside its result."""
    DRY_RUN = auto()
    HAIKU_TRANSFORM = auto()
    # The host
    CONFIGURE = auto()
    """Sets the JAX option that its first argument names."""
    CONFIGURED = auto()
    """Makes a context manager that sets the row's `option`."""
    CELL = auto()
    """Makes its function a cell of a notebook, whose parameters are the variables of other cells."""
    EXIT = auto()
    HOST_RANDOM = auto()
    HOST_GENERATOR = auto()
    HOST_SEEDING = auto()
    CLOCK = auto()
    PROCESS_INDEX = auto()
    ASSEMBLE = auto()
    """Makes a global array of the part that each process gives."""
    AGREE = auto()
    """Gives every process the same value."""
    # Streams, and the modules that hold them
    REFERENCE = auto()
    """Makes a box whose content can be replaced in place, also under a trace."""
    DEREFERENCE = auto()
    STREAM = auto()
    """Makes an object that hands out keys and advances itself."""
    NEXT_KEY = auto()
    """Takes a key from state that only the library's own transforms thread."""
    RESEED = auto()
    LAYER = auto()
    """Builds a layer from `rngs`. One with dropout has a `rate` in its signature."""
    SEQUENTIAL = auto()
    SPLIT_STATE = auto()
    MERGE_STATE = auto()
    UPDATE_STATE = auto()
    STATE_AXES = auto()
    VIEW = auto()
    """Gives the module in another mode, with the same state."""


FUNCTION = "fun|f|fn|func|target: function"
_USUAL_SIGNATURES = {
    **dict.fromkeys((Effect.SEED, Effect.LEGACY_SEED), "seed, *, impl, dtype"),
    Effect.SPLIT: "key, num",
    Effect.FOLD: "key, data",
    **dict.fromkeys((Effect.CLONE, Effect.DRAW, Effect.STREAM_DRAW), "key"),
    Effect.UNWRAP: "keys: key",
    Effect.WRAP: "key_bits_array: key, *, impl, dtype",
    Effect.GENERATOR_OF: "keys|impl_spec: key",
    Effect.SEEDED_DRAW: "*, seed: key",
    Effect.SALTED_SPLIT: "seed: key, n: num, salt",
    Effect.STREAM: "key, *, tag",
    **dict.fromkeys((Effect.SAME, Effect.CONSTRAIN, Effect.AWAIT, Effect.COPY, Effect.REPLACE), "_: value"),
    **dict.fromkeys((Effect.REPEAT, Effect.TREE_OF, Effect.REFERENCE, Effect.STATE_AXES), "_: value"),
    **dict.fromkeys((Effect.MOVE, Effect.STACK, Effect.SHAPE_OF), "_: value"),
    **dict.fromkeys((Effect.PARTIAL, Effect.WITH_STATE), "_: function"),
    Effect.STARMAP: "_: function, _: xs",
    **dict.fromkeys((Effect.TRACE, Effect.TRANSPARENT, Effect.CHECKPOINT, Effect.SOLVE, Effect.DRY_RUN), FUNCTION),
    **dict.fromkeys((Effect.JIT_PARTIAL, Effect.LIFT, Effect.HAIKU_TRANSFORM, Effect.FORWARD_AND_BACKWARD), FUNCTION),
    Effect.GRAD: f"{FUNCTION}, _, has_aux",
    Effect.CALL: f"{FUNCTION}, *, has_aux",
    Effect.JIT: f"{FUNCTION}, *, static_argnums, static_argnames",
    Effect.VMAP: f"{FUNCTION}, *, in_axes, out_axes, axis_name, axis_size",
    Effect.SHARD_MAP: f"{FUNCTION}, *, in_specs|in_axes: in_axes, out_specs|out_axes: out_axes",
    Effect.AXES_SCAN: f"{FUNCTION}, *, in_axes, out_axes, length",
    Effect.JVP: f"{FUNCTION}, primals",
    Effect.SCAN: "f: function, init: carry, xs, length",
    Effect.FORI_LOOP: "lower, upper, body_fun: function, init_val: carry",
    Effect.WHILE_LOOP: "cond_fun: condition, body_fun: function, init_val: carry",
    Effect.LAX_MAP: "f: function, xs",
    Effect.COND: "pred: selector, true_fun, false_fun",
    Effect.SWITCH: "index: selector, branches",
    Effect.TREE_MAP: "f: function",
}
"""The signature of a row that gives none."""


@dataclass(frozen=True)
class Entry:
    """A row: what a function does, where it takes its arguments (see `signatures`), and its traits."""

    effect: Effect
    spelled: str | None = None
    """Its signature, if that is not the usual one for its effect."""
    dropout: bool = False
    initialises: bool = False
    splits_inside: bool = False
    takes_seed: bool = False
    """An integer will do in the key's place."""
    keeps_order: bool = False
    """Shuffles or picks rows, so that sharing its key between arrays keeps them aligned."""
    threads_state: bool = False
    on_devices: bool = False
    """Its lanes are devices."""
    axes_by_name: bool = False
    """A dict for `in_axes` goes by the names of the function's parameters."""
    with_path: bool = False
    """Its function gets each leaf's path before the leaf."""
    with_state: bool = False
    """The `apply` that it makes takes a state before its key."""
    starts_stream: bool = False
    """In a `with` statement, the library's next keys come from this one."""
    yields_to_source: bool = False
    """The row is only an outline, so inside the library itself its source is followed."""
    wide: bool = False
    """Returns an integer of more than 32 bits."""
    option: str = ""
    default: object = True
    """What a `CONFIGURED` row sets its option to when it is given no argument."""

    @property
    def signature(self) -> Signature:
        return parse(_USUAL_SIGNATURES.get(self.effect, "") if self.spelled is None else self.spelled)

    def has(self, role: Role) -> bool:
        return role in self.signature.parameters

    def at(self, role: Role) -> Parameter:
        """Where the function takes this argument. If it takes none, no argument of a call is there."""
        return self.signature.parameters.get(role, (None,))


Table = dict[str, Entry]
