"""What Python gives without a key: its own random numbers, the time, and the index of the process."""

from keylint.flow.domain.program import LibraryCall
from keylint.flow.domain.run import Run
from keylint.flow.domain.terms import PROCESS_BIT
from keylint.flow.domain.trail import Action, HostDrew, HostSeeded
from keylint.flow.domain.values import HostKind, HostValue, KeyData, Type, Value, is_none
from keylint.flow.libraries import arrays
from keylint.flow.libraries.uses import use


def _result(run: Run, call: LibraryCall, kind: HostKind) -> HostValue:
    result = HostValue(run.varying, kind, run.top)
    result.type = Type(call.name + "()")
    return result


def _has_fixed_seed(call: LibraryCall) -> bool:
    given = call.arguments.get(0, "seed", "x")
    is_entropy = isinstance(given, HostValue) and given.kind in ("random", "clock")
    return given is not None and not is_none(given) and not is_entropy


def random(run: Run, call: LibraryCall) -> Value:
    if run.varying:
        run.note(HostDrew(run.now(), call.name))
    result, count = _result(run, call, "random"), call.arguments.get(0)
    result.wide = call.function.endswith("bits") and count is not None and (count.number or 0) > 32
    return result


def generator(run: Run, call: LibraryCall) -> Value:
    arrays.send_to_host(run, call.name, call.arguments.values())
    run.trail.host_seeds += call.arguments.values()
    result = _result(run, call, "generator")
    for given in call.arguments.values()[:1]:
        # The generator's numbers follow from the key, as those of a draw do.
        for each in use(run, given.key, Action.CONVENTION, call.function) if isinstance(given, KeyData) else ():
            each.takes_seed = True
    if run.varying and _has_fixed_seed(call):
        result.type = Type("numpy.ndarray")  # it builds a fixed table, traced or not
    return result


def seed(run: Run, call: LibraryCall) -> Value:
    arrays.send_to_host(run, call.name, call.arguments.values())
    run.trail.host_seeds += call.arguments.values()
    if run.varying and _has_fixed_seed(call):
        run.note(HostSeeded(run.now()))
    return _result(run, call, "generator")


def clock(run: Run, call: LibraryCall) -> Value:
    result = _result(run, call, "clock")
    result.wide = call.entry.wide
    return result


def process_index(run: Run, call: LibraryCall) -> Value:
    result = _result(run, call, "process")
    result.identity, result.taint = run.terms.identity("process"), PROCESS_BIT
    return result
