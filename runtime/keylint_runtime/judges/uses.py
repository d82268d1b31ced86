"""The uses of keys in a run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from keylint_runtime.executor.events import Event
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.values import Batch, KeyValue, StandIn, Value
from keylint_runtime.models.keys import key_of


@dataclass(frozen=True, eq=False)
class Use:
    event: Event
    key: KeyValue

    @property
    def weakness(self) -> int:
        """How little this use shows. A draw shows most, and a callee that is not run least."""
        return {"draw": 0, "split": 1, "handoff": 10}.get(self.event.kind, 2)


def keys_in(run: Run, value: Value) -> Iterator[KeyValue]:
    """The keys in a value, with real bits for a stand-in that is one."""
    if isinstance(value, KeyValue):
        yield value
    elif isinstance(value, Batch):
        for element in value.items:
            yield from keys_in(run, element)
    elif isinstance(value, StandIn) and run.is_key(value):
        yield key_of(run, value)


def uses(run: Run, wanted: Callable[[Event], bool]) -> list[Use]:
    events = [event for event in run.events if wanted(event)]
    return [Use(e, key) for e in events for key in dict.fromkeys(k for value in e.values for k in keys_in(run, value))]
