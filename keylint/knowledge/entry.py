"""The vocabulary of the library tables.

A table maps dotted names to entries. In a name, `*` stands for one part, `**` for any text, `{a,b}` for either, and
`()` for the result of a call: "equinox.nn.Dropout()" is what calling a dropout layer does. The first match wins.
"""

from dataclasses import dataclass
from enum import IntEnum, auto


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
    LEAVES = auto()
    UNFLATTEN = auto()
    CALL = auto()
    """Calls its first argument with the others."""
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
    STREAM = auto()
    """Makes an object that hands out keys and advances itself."""
    NEXT_KEY = auto()
    """Takes a key from state that only the library's own transforms thread."""
    RESEED = auto()
    LAYER = auto()
    """Builds a layer from `rngs`. For one with dropout, the row's `position` and `keywords` name its rate."""
    SEQUENTIAL = auto()
    SPLIT_STATE = auto()
    MERGE_STATE = auto()
    UPDATE_STATE = auto()
    STATE_AXES = auto()
    VIEW = auto()
    """Gives the module in another mode, with the same state."""


@dataclass(frozen=True)
class Entry:
    effect: Effect
    position: int | None = 0
    """Where a drawing function takes its key. None: by keyword only."""
    keywords: tuple[str, ...] = ("key",)
    dropout: bool = False
    initialises: bool = False
    splits_inside: bool = False
    takes_seed: bool = False
    """An integer will do in the key's place."""
    keeps_order: bool = False
    """Shuffles or picks rows, so that sharing its key between arrays keeps them aligned."""
    threads_state: bool = False
    starts_stream: bool = False
    """In a `with` statement, the library's next keys come from this one."""
    yields_to_source: bool = False
    """The row is only an outline, so inside the library itself its source is followed."""
    wide: bool = False
    """Returns an integer of more than 32 bits."""
    option: str = ""
    default: object = True
    """What a `CONFIGURED` row sets its option to when it is given no argument."""


Table = dict[str, Entry]
