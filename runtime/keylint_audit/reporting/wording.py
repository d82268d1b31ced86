"""Causes and host draws in words."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from keylint.findings import Finding, Related, Severity
from keylint.report.text import counted
from keylint_audit.record.draws import Origin, Step
from keylint_audit.record.stacks import Frame, Stack, calls, users_first
from keylint_audit.reporting.causes import Cause, fork, is_certain, kind_of, place_of
from keylint_audit.reporting.places import Files
from keylint_rules import RULES

REPEAT, HOST = "KEY601", "KEY202"
MAX_CALLS = 5
"""The calls that are shown on the way to each draw, and the further draws that are shown for one cause."""
MAX_STEPS = 7
"""The steps that are shown of the way to a draw."""

Note = tuple[Frame, str]
_NAMES = {rule.code: rule.name for rule in RULES}
_BLAME = " <- to blame"
_MAX_CODE = 48
_MEANT = "if the sharing is meant, pass `jax.random.clone(key)`"


def repeat_finding(cause: Cause, files: Files) -> Finding:
    repeat, place = cause.shown, place_of(cause.shown)
    earlier, later = repeat.earlier, repeat.later
    match kind_of(repeat):
        case "two draws":
            message = f"{_drawer(later)} draws from a key that {_drawer(earlier)} also draws from"
            label, advice = "the same key again", "split the key, and give each draw a subkey of its own"
            if not repeat.shares_bits:
                message += ", though not the same bits"
        case "devices":
            message = f"{_drawer(later)} draws from the same key on several devices"
            label, advice = "the same numbers on each device", "fold `jax.lax.axis_index` into the key"
        case "lanes":
            message = f"{_drawer(later)} draws from one key for all lanes of `vmap`"
            label, advice = "the same numbers in each lane", "split the key, and map over the subkeys"
        case "again":
            message = f"{_drawer(later)} draws from the same key again"
            label = "the same numbers again"
            advice = f"give each {'lane, ' if later.mapped else ''}step and call a new key, by `split` or `fold_in`"
    key = " ".join(map(str, repeat.key))
    message += f" ({counted(cause.times, 'repeat')}, {'of' if cause.times == 1 else 'such as'} key [{key}])"
    severity: Severity = "error" if is_certain(repeat) else "warning"
    found = finding(REPEAT, severity, message, f"{advice}; {_MEANT}", label, place, _notes(cause), files)
    lineage = [way_to(way, origin, files) for way, origin in zip(repeat.ways, (earlier, later), strict=True)]
    if not any(step.is_to_blame for step in repeat.ways[1]):  # One key went to both draws.
        again = replace(lineage[1][-1], message=lineage[1][-1].message + _BLAME)
        lineage = [(*way[:-1], again) if way == lineage[1] else way for way in lineage]
    return with_lineage(found, lineage)


def with_lineage(found: Finding, ways: Sequence[tuple[Related, ...]]) -> Finding:
    """A seed that is to blame is a site too, since the `full` format shows no lineage just for its first step."""
    seed = ways[1][0]
    is_shown = (seed.filename, seed.location.row) == (found.filename, found.location.row)
    sites = (
        [replace(seed, message="makes the same key again")] if seed.message.endswith(_BLAME) and not is_shown else []
    )
    return replace(found, lineage=tuple(ways), related=(*found.related, *sites))


def way_to(way: Sequence[Step], draw: Origin, files: Files) -> tuple[Related, ...]:
    """Each step on the user's innermost line. One that has no place of its own stands at the next."""
    steps = [_step(draw.stack, draw.sampler.name, "", files)]
    if len(way) > MAX_STEPS:
        cut = Step((), f"... {len(way) - MAX_STEPS + 1:,} more steps")
        way = [*way[: MAX_STEPS // 2], cut, *way[-(MAX_STEPS // 2) :]]
    for step in reversed(way):
        if step.stack:
            index = f"[{step.index}]" if step.function == "split" else ""
            steps.append(_step(step.stack, step.function, index, files, _BLAME if step.is_to_blame else ""))
        else:
            steps.append(replace(steps[-1], message=step.function))
    return tuple(reversed(steps))


def _step(stack: Stack, function: str, index: str, files: Files, blame: str = "") -> Related:
    frames = calls(stack)[::-1]
    line = users_first(frames)
    call = files.call(line)
    text = ast.unparse(call) if call else ""
    if call and frames[0] is line and ast.unparse(call.func).rpartition(".")[2] == function:
        text = function + text.removeprefix(ast.unparse(call.func))
        text = (text if len(text) <= _MAX_CODE else f"{function}(...)") + index
    else:
        text = function + index + (f", within {ast.unparse(call.func)[-_MAX_CODE:]}" if call else "")
    return Related(**vars(files.place(line)), message=text + blame)


def host_finding(stack: Stack, files: Files) -> Finding:
    stack = calls(stack)
    place = users_first(stack[::-1])
    call = files.call(stack[-1])
    subject = f"`{ast.unparse(call.func)}`" if call else "a draw on the host"
    message = f"{subject} runs once, while JAX traces this code, and its result is frozen"
    advice = "pass in a key and draw with `jax.random`, or call it outside and pass in the result"
    notes = [(stack[-1], "drawn here"), *((frame, "called from here") for frame in _users(stack))]
    # A library may draw for ends of its own, such as a name.
    severity: Severity = "error" if stack[-1].owner == "user" else "warning"
    return finding(HOST, severity, message, advice, "the same value every time", place, notes, files)


def _drawer(origin: Origin) -> str:
    return f"`{origin.sampler.name}`" + ("" if origin.subkey is None else ", through a split of its own,")


def _notes(cause: Cause) -> list[Note]:
    first, second = calls(cause.shown.earlier.stack), calls(cause.shown.later.stack)
    index = fork(first, second)
    notes: list[Note] = []
    if index is not None and first and second:
        both = [frame for frame in _users(first[index:]) if frame in second[index:]]
        if first[-1] is second[-1]:
            notes.append((first[-1], "both draw here"))
        notes += [(first[-1], "the first draw"), (second[-1], "the second draw")]
        notes += [(frame, "leads to both draws") for frame in both]
        notes += [(frame, "leads to the first draw") for frame in (first[index], *_users(first[index:]))]
        notes += [(frame, "leads to the second draw") for frame in (second[index], *_users(second[index:]))]
    elif second:
        notes.append((second[-1], "drawn here"))
    notes += [(frame, "called from here") for frame in _users(second[:index])]
    others = (calls(repeat.later.stack) for repeat in cause.repeats)
    forks = (users_first((*other[at:], *other[::-1])) for other in others if (at := fork(second, other)) is not None)
    further = [frame for frame in dict.fromkeys(forks) if frame not in dict(notes)]
    return notes + [(frame, "also repeats") for frame in further[:MAX_CALLS]]


def _users(stack: Stack) -> list[Frame]:
    return [frame for frame in reversed(stack) if frame.owner == "user"][:MAX_CALLS]


def finding(
    code: str, severity: Severity, message: str, advice: str, label: str, place: Frame, notes: list[Note], files: Files
) -> Finding:
    return Finding(
        **vars(files.place(place)),
        code=code,
        name=_NAMES[code],
        severity=severity,
        message=message,
        help=advice,
        label=label,
        related=files.related(notes, but=place),
    )
