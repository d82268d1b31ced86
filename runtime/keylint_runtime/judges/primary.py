"""What happened at the primary site, for the rules that need no second one."""

from keylint_runtime.executor.events import Event, EventKind, touches
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.values import KeyValue, Value
from keylint_runtime.judges.evidence import Evidence
from keylint_runtime.judges.witness import site_line


def primary_events(run: Run, *kinds: EventKind) -> list[Event]:
    return [event for event in run.events if event.kind in kinds and touches(event.path, run.claim.primary)]


def primary_line(run: Run) -> str:
    return site_line(run, run.claim.primary)


def clean(run: Run, what: str) -> Evidence:
    return Evidence(clean=f"{primary_line(run)} {what}", compared=True)


def is_typed(value: Value) -> bool:
    """Whether a value is certainly a typed key. One that stands in for an argument may be raw."""
    return isinstance(value, KeyValue) and value.key.typed and value.root is None


def ran_together(run: Run) -> bool:
    """Whether the run came by all the related sites that still hold code."""
    active = (site for site in run.claim.related if site.row in run.project.file(site.path).active_rows)
    return all((site.path, site.row) in run.reached for site in active)
