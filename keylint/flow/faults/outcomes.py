"""What becomes of the results of two uses, read off the places that their bits reach."""

from collections.abc import Iterator
from enum import Flag, auto
from functools import reduce
from operator import or_

from keylint.flow.domain.fates import OVERWRITE, Arrival, Sink
from keylint.flow.domain.stack import Call, Region
from keylint.flow.domain.structure import taint_of
from keylint.flow.domain.terms import GRADIENT_BIT
from keylint.flow.domain.trail import Action, Trail, Use
from keylint.flow.domain.values import Method
from keylint.flow.faults.meetings import Calls
from keylint.knowledge.conventions import is_class_name, is_display, is_initialiser
from keylint.knowledge.python import CONSTRUCTORS
from keylint.knowledge.results import COMPARISONS
from keylint.syntax import ir


class Outcome(Flag):
    OVERWRITTEN = auto()
    """One takes the other's place in a model."""
    TIMED = auto()
    UNUSED = auto()
    DROPPED = auto()
    """Nothing comes of one of them."""
    PREVIEWED = auto()
    """Each is only shown, along with a state that the loop trains."""
    SHOWN = auto()
    COMPARED = auto()
    """They are only tested for being close, or their difference is shown."""
    HELD = auto()
    """One only lies in a variable."""
    APART = auto()
    """Each goes to other code, or is trained, by itself."""
    CONTRASTED = auto()
    """The program goes on with their difference or ratio."""
    MULTIPLIED = auto()
    UNDONE = auto()
    """The second is subtracted from what the first went into, or divides it."""
    TOGETHER = auto()
    """They go out of sight together, or are only set side by side."""
    COMBINED = auto()
    """One goes into the other's call, one value is made of both, or one model is trained on both."""


def is_trained_apart(trail: Trail, first: Use, second: Use) -> bool:
    """Whether each gives the parameters of a gradient of its own."""
    both = first.bit | second.bit
    return {first.bit, second.bit} <= {each.taint & both for each in trail.fates.arrivals if each.sink is Sink.TRAINED}


def _is_fed(first: Use, call: Call) -> bool:
    """Whether the call is given something that comes of the first use, other than a key."""
    given = (
        (*call.arguments.values(), call.callee.receiver) if isinstance(call.callee, Method) else call.arguments.values()
    )
    return bool(taint_of(*(value for value in given if not value.is_key)) & first.bit)


def outcome(trail: Trail, uses: tuple[Use, Use], calls: Calls, loop: Region | None, builds: bool) -> Outcome:
    """`builds` says that both uses make a model's first weights."""
    (first, second), fates = uses, trail.fates
    both = first.bit | second.bit
    if not (first.bit and second.bit):
        return Outcome.TOGETHER  # a stream has no bit, as its draws are out of sight
    joins = [each for each in fates.joins if {each.left & both, each.right & both} == {first.bit, second.bit}]
    arrivals = list(_arrivals(trail, first, second, calls, builds))
    sinks = [{each.sink for each in arrivals if each.taint & use.bit} - {Sink.SELECTS} for use in uses]
    met, is_fed = sinks[0] | sinks[1], _is_fed(first, calls[1])
    is_handed = any(each.sink in (Sink.HANDED, Sink.ESCAPED) and each.taint & both == both for each in arrivals)
    is_together = is_handed or Sink.ESCAPED in sinks[0] & sinks[1]
    if joins and joins[0].operator == OVERWRITE:
        return Outcome.OVERWRITTEN
    if Sink.TIMED in sinks[0] & sinks[1] and met.isdisjoint((Sink.SHOWN, Sink.ESCAPED)) and not is_handed:
        return Outcome.TIMED
    mix = next((each for each in joins if each.operator not in COMPARISONS), None)
    if mix and mix.bit and is_fed:
        return Outcome.UNDONE if mix.operator in "-/" else Outcome.COMBINED
    if mix and mix.bit:
        is_used = any(each.taint & mix.bit and each.sink not in (Sink.SHOWN, Sink.HELD) for each in arrivals)
        if mix.operator in "-/":
            return Outcome.CONTRASTED if is_used else Outcome.COMPARED
        return Outcome.MULTIPLIED if is_used else Outcome.COMBINED
    if mix or is_fed or (both & fates.differentiated == both and not builds):
        return Outcome.COMBINED
    # An experiment uses its model up, and what is gathered afterwards are only its scores.
    is_used_up = (
        builds
        and loop is not None
        and all(_is_used_alone(arrivals, bit, both, calls) for bit in (first.bit, second.bit))
    )
    if is_used_up or (is_trained_apart(trail, first, second) and not is_handed):
        return Outcome.APART
    if not all(each - {Sink.TIMED} for each in sinks):
        return Outcome.UNUSED if not met else Outcome.HELD if loop else Outcome.DROPPED
    equalities = {each.operator for each in joins} - {"<", "<=", ">", ">=", "max", "min"}
    if is_together or equalities:
        return Outcome.COMPARED if not is_together and equalities <= {"allclose", "isclose"} else Outcome.TOGETHER
    if {Sink.HELD} in sinks:
        return Outcome.HELD
    if met - {Sink.SHOWN, Sink.HELD, Sink.TIMED}:
        return Outcome.APART
    shown = reduce(
        or_, (each.taint for each in arrivals if each.sink is Sink.SHOWN and each.taint & both == second.bit), 0
    )
    return Outcome.PREVIEWED if loop and shown & _trained_state(trail, first, loop) else Outcome.SHOWN


def _is_used_alone(arrivals: list[Arrival], bit: int, both: int, calls: Calls) -> bool:
    """Whether a model is trained, shown or run without the other. To wrap it or to set up its optimiser is no use."""
    for sink, taint, call in arrivals:
        name = ir.last_name(call.node) if call else ""
        if taint & both == bit and call and not (is_class_name(name) or is_initialiser(name) or name == "create"):
            is_run = sink is Sink.SHOWN or (sink is Sink.HANDED and set(calls).isdisjoint(call.chain()))
            if sink is Sink.TRAINED or (is_run and not any(map(_is_in_constructor, call.chain()))):
                return True
    return False


def _is_in_constructor(call: Call) -> bool:
    return call.frame.function is not None and call.frame.function.name in CONSTRUCTORS


def _arrivals(trail: Trail, first: Use, second: Use, calls: Calls, builds: bool) -> Iterator[Arrival]:
    """What a callee does with its own draws is not what becomes of its result, unless it is a whole experiment."""
    around = first.call.chain()[: calls[0].depth - 1]
    for arrival in (each for each in trail.fates.arrivals if each.taint & (first.bit | second.bit)):
        chain = [call for call in arrival.call.chain() if call not in around] if arrival.call else []
        is_inside = any(call in calls for call in chain)
        if arrival.sink is Sink.HANDED and any(
            is_display(ir.last_name(call.node)) for call in chain if call not in calls
        ):
            yield arrival._replace(sink=Sink.SHOWN)
        elif not is_inside or builds or arrival.sink in (Sink.ESCAPED, Sink.SHOWN, Sink.TIMED):
            yield arrival


def _trained_state(trail: Trail, first: Use, loop: Region) -> int:
    """The bits that show a value of a later iteration to rest on training: a gradient, or an earlier draw."""
    iteration = next(each for each in first.iterations if each.region is loop)
    earlier = (use for use in trail.uses if iteration in use.iterations and use.action is not Action.SPLIT)
    return GRADIENT_BIT | sum({use.bit for use in earlier if not use.key.taint & first.bit} - {first.bit})
