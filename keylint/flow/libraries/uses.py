"""Record that a key is used up, and tie a result to the uses that it comes from."""

from keylint.flow.domain.fates import Sink
from keylint.flow.domain.run import Run
from keylint.flow.domain.structure import lineage
from keylint.flow.domain.trail import Action, OneKeyTaken, Use
from keylint.flow.domain.values import Computed, Constant, Record, Split, StreamKey, Value, View
from keylint.knowledge.entry import Entry


def use(run: Run, key: Value, action: Action, callee: str, entry: Entry | None = None) -> list[Use]:
    """A use of each key that `key` can be. A table's entry shows a value to be a key; nothing else does."""
    uses = []
    for guard, option in run.paths.options(key, run.guard):
        if isinstance(option, Constant | Record) or not (entry or run.may_be_key(option)):
            continue
        uses.append(recorded := Use(option, action, run.top, run.iterations, guard, run.scenario, callee, entry))
        if entry:
            run.prove_key(option)
            recorded.dropout = entry.dropout or (isinstance(option, StreamKey) and option.masks_dropout)
            recorded.initialises = entry.initialises or _builds_model(option)
            recorded.takes_seed = entry.takes_seed
    if run.ambient.recording:
        run.trail.uses += uses
    return uses


def _builds_model(key: Value) -> bool:
    return any(isinstance(ancestor, StreamKey) and ancestor.initialises for ancestor in lineage(key))


def prove_keys(run: Run, key: Value) -> None:
    for _, option in run.paths.options(key, run.guard):
        if not option.not_key and not isinstance(option, Record):
            run.prove_key(option)


def attach(run: Run, result: Value, uses: list[Use]) -> None:
    if uses and run.ambient.recording:
        trail, bit = run.trail, run.terms.new_bit()
        trail.draws[bit], trail.draw_bits, result.taint = uses, trail.draw_bits | bit, result.taint | bit
        for recorded in uses:
            recorded.result, recorded.bit = result, bit
        if not uses[0].entry and run.top.node in trail.discarded:
            run.reach(Sink.ACTED_ON, result)


def take_one(run: Run, key: Value) -> None:
    """The call on top of the stack takes exactly one key. That is news only if the value was not made as one."""
    for _, option in run.paths.options(key, run.guard):
        if isinstance(option, Split | View | Computed):
            run.note(OneKeyTaken(run.now(), option))
