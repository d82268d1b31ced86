"""Find runs that go on from a restored step, while their keys start again as in the first run."""

from collections.abc import Iterator

from keylint.facts import Span
from keylint.facts.seeds import Restart
from keylint.flow.domain.stack import Region, RegionKind
from keylint.flow.domain.streams import HandedKey, KeyHanded, LeftOut
from keylint.flow.domain.structure import lineage
from keylint.flow.domain.trail import Trail, Use
from keylint.flow.domain.values import (
    Choice,
    Computed,
    Counter,
    HostValue,
    Member,
    Parameter,
    Range,
    Seed,
    Split,
    Symbol,
    Value,
    Zipped,
    field_name,
    text_of,
)
from keylint.flow.faults.blame import locate, own_call, repeater, seen_from, stalled
from keylint.flow.faults.derivations import draws, fields_of_receiver, ingredients, origin
from keylint.knowledge.conventions import (
    EVALUATION_FLAGS,
    REPLACERS,
    is_about_training,
    is_first_step,
    is_progress,
    is_restorer,
    is_resumed_step,
)
from keylint.knowledge.python import CONSTRUCTORS
from keylint.semantic.index import Occurrence, index_of
from keylint.syntax import ir


def find_resumes(trail: Trail, uses: list[Use]) -> Iterator[Restart]:
    steps: dict[Region, Value | None] = {}
    reported: set[object] = set()
    for use in (use for use in draws(uses) if not use.initialises):
        for loop in (each.region for each in use.iterations if each.number and each.region not in reported):
            if loop.kind is RegionKind.PYTHON_LOOP and loop.frame.module is trail.module:
                steps[loop] = steps[loop] if loop in steps else _restored_step(loop)
                if (step := steps[loop]) and (fact := _in_loop(trail, use, loop, step)):
                    reported.add(loop)
                    yield fact
        if use.scenario not in reported and (fact := _in_object(trail, use)):
            reported.add(use.scenario)
            yield fact


# A loop that goes on from a restored step


def _restored_step(loop: Region) -> Value | None:
    """What the loop's step is worked out from, if that was restored: it starts there, ends sooner, or counts on."""
    bounds: list[Value] = []
    for each in loop.iterable.parts if isinstance(loop.iterable, Zipped) else [loop.iterable]:
        if isinstance(each, Range):
            left = each.stop.operands[1:] if isinstance(each.stop, Computed) and each.stop.operator == "-" else []
            bounds += [each.first, *filter(_is_loaded, left)]
    counts = (_before_counting(value, loop) for value in loop.frame.variables.values())
    for step in (*bounds, *(count for count in counts if count and _is_loaded(count))):
        parts = ingredients(step)
        if _is_loaded(step) or any(isinstance(part, Member) and is_progress(field_name(part) or "") for part in parts):
            is_setting = all(is_first_step(field_name(part) or _parameter_name(part)) for part in parts)
            return None if is_setting and not _is_training(loop) else step
    return None


def _parameter_name(value: Value) -> str:
    return value.source.name if isinstance(value, Parameter) else ""


def _is_training(loop: Region) -> bool:
    """Whether the code speaks of training or checkpoints. A sampler or a solver has a `start_step` too."""
    index = index_of(loop.frame.module)
    units = index.units_at(loop.node.start)
    names = {each.name for each in units} | (index.mentions(units[-1]).words - EVALUATION_FLAGS.keys())
    return any(map(is_about_training, names))


def _before_counting(value: Value, loop: Region) -> Value | None:
    """What a variable to which each iteration adds one held before the loop."""
    first, body = None, loop.body or loop.node
    while isinstance(value, Computed) and value.operator == "+" and body.start <= value.node.start < body.end:
        if value.module is not loop.frame.module or not (value.operands[1].fixed and value.operands[1].number == 1):
            break
        first = value = value.operands[0]
    return first


def _is_loaded(step: Value) -> bool:
    """Where a run was stopped is known only to code out of sight, so here its names are the interface."""
    options = [option for _, option in step.options] if isinstance(step, Choice) else []
    if any(option.number == 0 for option in options):
        # It is 0, or else it comes out of something else, which has no name for it or calls it a step.
        if any(isinstance(each, Member) and is_progress(field_name(each) or "step") for each in options):
            return True
    for part in ingredients(step):
        if isinstance(part, Parameter) and is_resumed_step(part.source.name):
            return True
        if isinstance(call := getattr(lineage(part)[-1], "source", None), ir.Call):
            fields = (node.name for node in ir.walk([call]) if isinstance(node, ir.Attribute))
            if is_restorer(ir.last_name(call)) or any(map(is_progress, fields)):
                return True
    return False


def _in_loop(trail: Trail, use: Use, loop: Region, step: Value) -> Restart | None:
    """A draw of the second iteration, if the loop skips the steps that were done and its keys do not."""
    splits = [each.use for each in lineage(use.key) if isinstance(each, Split)]
    chain = [split for split in splits if any(each.region is loop and not each.number for each in split.iterations)]
    depth = next(position for position, each in enumerate(use.iterations) if each.region is loop)
    skips = (split for split in splits if len(split.iterations) > depth and split.iterations[depth].region is not loop)
    resumed = (path for path, option in trail.paths.options(step, use.guard) if not option.fixed)
    if any(skips) or not any(map(trail.can_happen, resumed)):
        return None
    root, parts, steps = origin(use.key), ingredients(use.key), ingredients(step)
    if is_stream := isinstance(root, HandedKey):
        if (seed := _unrestored_stream(trail, root, loop)) is None:
            return None
        root, parts = origin(seed), [*(part for part in parts if part is not root), *ingredients(seed)]
    elif not chain and not any(isinstance(part, Counter) and part.loop is loop for part in parts):
        return None
    # A key that was passed in may have been restored by the caller, unless the checkpoint is only read here.
    is_given = isinstance(root, Parameter) and not any(isinstance(lineage(each)[-1], Parameter) for each in steps)
    if not (is_given or isinstance(root, Seed)) or not set(parts).isdisjoint(steps):
        return None
    if not all(_is_as_before(part, is_seed=part in ingredients(root)) for part in parts):
        return None
    call = use.call.chain()[loop.depth] if is_stream else locate(trail, use, loop.depth)
    start = locate(trail, chain[-1], loop.depth) if chain else call
    if start is None or call is None or (chain and _may_be_replaced(chain[-1])):
        return None
    made = root.call if isinstance(root, Seed) else splits[-1].call if splits else None
    left_out = (event.at.frame.span(event.at.node) for event in trail.of(LeftOut) if is_stream)
    return Restart(
        span=start.span,
        fault=stalled(use.call.chain()),
        cause="resume",
        stream="streams" if is_stream else "splits" if chain else "count",
        use=seen_from(use, call),
        source=own.span if (own := own_call(trail, made)) and own is not start else None,
        repeater=repeater(loop),
        checkpoints=tuple(dict.fromkeys(span for span in left_out if span.module is trail.module)),
    )


def _unrestored_stream(trail: Trail, key: Value, loop: Region) -> Value | None:
    """The key from which a stream was started before the loop, if only code in sight had it until then."""
    handed = list(trail.of(KeyHanded))
    family = next((each.stream.family for each in handed if each.key is key), None)
    inside = (each for each in handed if any(iteration.region is loop for iteration in each.at.iterations))
    first = next((each for each in inside if each.stream.family == family), None)
    if first is None or first.position.epoch or any(each.region is loop for each in first.start.at.iterations):
        return None
    start = first.start
    while start.source:
        start = start.source
    return start.root


def _is_as_before(part: Value, *, is_seed: bool) -> bool:
    """Whether an ingredient of the key is the same in the resumed run's first iteration as in the first run's."""
    if isinstance(part, Counter):
        return isinstance(part.loop, Region)
    if isinstance(part, HostValue):
        return part.kind == "process"
    holder = lineage(part)[-1]
    is_setting = not isinstance(holder, Symbol) or not isinstance(holder.source, ir.Call) or holder is not part
    return is_seed and is_setting and not isinstance(holder, HostValue)


def _may_be_replaced(split: Use) -> bool:
    """Whether the loop may also begin with another key, such as one from the checkpoint."""
    given = split.call.arguments.values()
    options = [option for value in given if isinstance(value, Choice) for _, option in value.options]
    return len({origin(option) for option in options}) > 1 or len({len(lineage(option)) for option in options}) > 1


# An object that restores its count of steps, and not what its keys come from


def _in_object(trail: Trail, use: Use) -> Restart | None:
    """A draw in a method that moves both the key and a count on, of which another method restores only the count."""
    receiver = lineage(origin(use.key))[-1]
    if not (isinstance(receiver, Parameter) and receiver.is_receiver and receiver.fields and use.scenario.frame):
        return None
    stored = ((text_of(step), old) for step, value in receiver.fields.values() for old in ingredients(value))
    moved = {name: old for name, old in stored if name and fields_of_receiver(old) == [name]}
    paths = [fields_of_receiver(part) for part in ingredients(use.key) if not isinstance(part, Counter)]
    sources = {path[0] for path in paths if path}
    if not all(paths) or sources.isdisjoint(moved) or (call := locate(trail, use, 0)) is None:
        return None
    index, method = index_of(trail.module), use.scenario.frame.function
    owner = index.class_at(method.start) if method else None
    for count in (name for name, old in moved.items() if name not in sources and trail.is_incremented(old)):
        occurrences = index.attribute(count).get(owner, [])
        restoring = next(filter(_restores, occurrences), None)
        if restoring and not any(_may_restore(trail, name, restoring) for name in sources):
            saved = (each.node for each in occurrences if each.role == "read" and _is_saved(each))
            splits = [each.use for each in lineage(use.key) if isinstance(each, Split)]
            start = (locate(trail, splits[-1], 0) if splits else None) or call
            return Restart(
                span=start.span,
                fault=stalled(use.call.chain()),
                cause="resume",
                stream="count" if start is call else "splits",
                use=seen_from(use, call),
                checkpoints=tuple(Span(trail.module, node.start, node.end) for node in (restoring.node, *saved)),
            )
    return None


def _restores(count: Occurrence) -> bool:
    """Whether the count is given a step out of another object, such as a checkpoint."""
    for node in ir.walk(count.unit.statements) if count.role == "write" else ():
        if isinstance(node, ir.Assign) and node.value and node.start <= count.node.start < node.value.start:
            texts = (each.value for each in ir.walk([node.value]) if isinstance(each, ir.Constant))
            fields = (each for each in ir.walk([node.value]) if isinstance(each, ir.Attribute))
            names = [*texts, *(each.name for each in fields if is_restorer(ir.last_name(each.value)))]
            return any(isinstance(name, str) and is_progress(name) for name in names)
    return False


def _may_restore(trail: Trail, name: str, restoring: Occurrence) -> bool:
    """Whether any code sets the attribute other than by moving it on, or once as the object is built."""
    index = index_of(trail.module)
    if not index.mentions(restoring.unit).words.isdisjoint({name, *REPLACERS, "__dict__", "super"}):
        return True
    owner = index.class_at(restoring.unit.start)
    clues = {restoring.unit.name, owner.name if owner else ""}
    found = [each for holder in index.attribute(name).values() for each in holder]
    found = [each for each in found if each.on_receiver or not clues.isdisjoint(index.mentions(each.unit).words)]
    writes, readers = [each for each in found if each.role == "write"], {e.unit for e in found if e.role != "write"}
    first = [each for each in writes if each.unit.name in CONSTRUCTORS]
    later = [each for each in writes if each not in first]
    return len(first) != 1 or not all(each.unit in readers or _is_counted(each) for each in later)


def _is_counted(write: Occurrence) -> bool:
    return any(isinstance(n, ir.AugmentedAssign) and n.target is write.node for n in ir.walk(write.unit.statements))


def _is_saved(read: Occurrence) -> bool:
    return any(isinstance(node, ir.Dict) and read.node in node.values for node in ir.walk(read.unit.statements))
