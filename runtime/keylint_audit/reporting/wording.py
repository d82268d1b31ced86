"""Causes and host draws in words."""

import ast

from keylint.findings import Finding, Severity
from keylint.report.text import counted
from keylint_audit.record.draws import Origin
from keylint_audit.record.stacks import Frame, Stack, calls
from keylint_audit.reporting.causes import Cause, fork, is_certain, kind_of, place_of, users_first
from keylint_audit.reporting.places import Files
from keylint_rules import RULES

REPEAT, HOST = "KEY601", "KEY202"
MAX_CALLS = 5
"""The calls that are shown on the way to each draw, and the further draws that are shown for one cause."""

Note = tuple[Frame, str]
_NAMES = {rule.code: rule.name for rule in RULES}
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
    return _finding(REPEAT, severity, message, f"{advice}; {_MEANT}", label, place, _notes(cause), files)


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
    return _finding(HOST, severity, message, advice, "the same value every time", place, notes, files)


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


def _finding(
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
