"""The standard library, NumPy and SciPy."""

import operator
from collections.abc import Callable
from typing import Any

from keylint.knowledge.entry import Effect, Entry, Table

ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "//": operator.floordiv,
    "%": operator.mod, "**": operator.pow, "<<": operator.lshift, ">>": operator.rshift, "&": operator.and_,
    "|": operator.or_, "^": operator.xor, "neg": operator.neg, "pos": operator.pos,
}  # fmt: skip
CONSTRUCTORS = ("__init__", "__post_init__", "setup")
CALLED_REPEATEDLY = frozenset({"__iter__", "__next__", "__getitem__"})
"""Python calls these for each epoch, batch or item."""
DESCRIPTORS = frozenset(
    {"property", "cached_property", "staticmethod", "classmethod", "abstractmethod", "overload", "setter", "override"}
)
"""Decorators that say how a method is looked up, and leave its body as it is."""

_GENERATOR = "{numpy.random.default_rng,numpy.random.RandomState,numpy.random.Generator,random.Random}"

TABLE: Table = {
    _GENERATOR: Entry(Effect.HOST_GENERATOR),
    "random.SystemRandom": Entry(Effect.HOST_GENERATOR),
    "{random,numpy.random}.seed": Entry(Effect.HOST_SEEDING),
    "{random,numpy.random}.{getstate,setstate,get_state,set_state,get_bit_generator,set_bit_generator}": Entry(
        Effect.NUMERIC
    ),
    _GENERATOR + "().{seed,getstate,setstate,get_state,set_state,spawn}": Entry(Effect.NUMERIC),
    "numpy.random.{BitGenerator,SeedSequence,PCG64,PCG64DXSM,MT19937,Philox,SFC64}": Entry(Effect.NUMERIC),
    _GENERATOR + "().*": Entry(Effect.HOST_RANDOM),
    "{random,numpy.random,random.SystemRandom()}.*": Entry(Effect.HOST_RANDOM),
    "secrets.{choice,randbelow,randbits,token_bytes,token_hex,token_urlsafe}": Entry(Effect.HOST_RANDOM),
    "{os.urandom,scipy.stats.*.rvs,scipy.stats.*().rvs}": Entry(Effect.HOST_RANDOM),
    "time.{time_ns,perf_counter_ns,monotonic_ns}": Entry(Effect.CLOCK, wide=True),
    "time.{time,perf_counter,monotonic,process_time}": Entry(Effect.CLOCK),
    "datetime.datetime.{now,utcnow,today}": Entry(Effect.CLOCK),
    "{sys.exit,os._exit,builtins.exit,builtins.quit,pytest.skip,pytest.fail}": Entry(Effect.EXIT),
    "argparse.ArgumentParser().{exit,error}": Entry(Effect.EXIT),
    "marimo.App().cell": Entry(Effect.CELL),
    "numpy.logical_{not,and,or}": Entry(Effect.LOGICAL),
    "collections.namedtuple": Entry(Effect.TUPLE_CLASS),
    "{types.SimpleNamespace,collections.namedtuple()}": Entry(Effect.NAMESPACE),
    "functools.partial": Entry(Effect.PARTIAL),
    "functools.{wraps(),cache,lru_cache(),cached_property}": Entry(Effect.SAME),
    "{dataclasses,copy}.replace": Entry(Effect.REPLACE),
    "dataclasses.field": Entry(Effect.FIELD),
    "copy.{copy,deepcopy}": Entry(Effect.COPY),
    "typing.cast": Entry(Effect.SAME, "_, val: value"),
    "itertools.starmap": Entry(Effect.STARMAP),
    "{zlib.{crc32,adler32},binascii.crc32}": Entry(Effect.DIGEST),
    "itertools.repeat": Entry(Effect.REPEAT),
    "tqdm.{,auto.,autonotebook.,notebook.}tqdm": Entry(Effect.SAME),
    "rich.progress.track": Entry(Effect.SAME),
    "tqdm.{,auto.,autonotebook.,notebook.}trange": Entry(Effect.INDICES),
    "numpy.arange": Entry(Effect.INDICES),
    "{logging,absl.logging,warnings,pprint}.**": Entry(Effect.LOG),
    "{pickle,functools,itertools,collections,typing}.*": Entry(Effect.IGNORE),
    "numpy.{array,asarray,asanyarray,ascontiguousarray,save,savez,savez_compressed,savetxt}": Entry(Effect.HOST_ARRAY),
    "numpy.{uint32,uint64,int64}": Entry(Effect.HOST_ARRAY),
    "numpy.{zeros_like,ones_like,empty_like,shape,ndim,size}": Entry(Effect.SHAPE_OF),
    "{numpy,scipy,math,operator,json,struct,hashlib,base64,torch,tensorflow,einops}.**": Entry(Effect.NUMERIC),
}
