"""`astype`, which makes whole numbers of fractions."""

from keylint.flow.domain.run import Run
from keylint.flow.domain.stack import Arguments
from keylint.flow.domain.values import Value, text_of
from keylint.flow.libraries import arrays
from keylint.flow.python import operators
from keylint.knowledge.jax import FRACTIONS


def astype(run: Run, array: Value, name: str, arguments: Arguments) -> Value | None:
    arrays.to_host_method(run, array, name, arguments)
    dtype = arguments.get(0, "dtype")
    if dtype is None or (array.parent or array).type.library not in FRACTIONS:
        return None
    is_integer = (text_of(dtype) or dtype.type.library.rpartition(".")[2]).removeprefix("u").startswith("int")
    return operators.compute(run, "int", [array], run.top.node) if is_integer else None
