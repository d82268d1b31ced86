"""What a key is worked out from, and so what must change for it to change."""

from collections.abc import Iterator

from keylint import bounds
from keylint.flow.domain.structure import lineage
from keylint.flow.domain.trail import Action, Use
from keylint.flow.domain.values import (
    Choice,
    Computed,
    Fold,
    Member,
    Parameter,
    Seed,
    Split,
    Value,
    View,
    field_name,
)


def ingredients(value: Value) -> list[Value]:
    """The values that a key or number comes from, and that are neither constants nor worked out in sight."""
    found: dict[Value, None] = {}
    seen, pending = set[Value](), [value]
    while pending:
        if (part := pending.pop()) not in seen and not (part.fixed and not isinstance(part, Member)):
            seen.add(part)
            parts = _parts(part) if len(seen) <= bounds.LINEAGE.limit + bounds.SEED_PARTS.limit else []
            pending += parts
            if not parts:
                found[part] = None
    return list(found)


def _parts(value: Value) -> list[Value]:
    match value:
        case Seed():
            return [value.seed]
        case Fold():
            return [value.parent, value.data]
        case Split():
            return [value.parent]
        case View():
            return [value.parent, value.offset]
        case Member(parent=Split() | View()):
            return [value.parent, value.step]
        case Computed():
            return list(value.operands)
        case Choice():
            return [option for _, option in value.options]
    return []


def origin(key: Value) -> Value:
    """The key from which this one comes by splits and folds alone."""
    return next((each for each in lineage(key) if isinstance(each, Seed) or not _parts(each)), key)


def fields_of_receiver(value: Value) -> list[str]:
    """["config", "seed"] for `self.config.seed`. Empty for a value that is no field of a method's object."""
    *members, holder = lineage(value)
    names = [name for member in reversed(members) if (name := field_name(member))]
    return names if isinstance(holder, Parameter) and holder.is_receiver and len(names) == len(members) else []


def draws(uses: list[Use]) -> Iterator[Use]:
    """The uses that are known to make numbers."""
    return (use for use in uses if use.action in (Action.DRAW, Action.CONVENTION) and use.key.is_key)
