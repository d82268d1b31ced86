"""Wording what happened, and writing it down as JAX code."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from keylint_runtime import prng
from keylint_runtime.claims import Outcome, Site, as_comment
from keylint_runtime.executor.events import TRACED, Event, Path, Settings, Step, repeats, touches
from keylint_runtime.executor.project import File
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.selections import OPTIONS
from keylint_runtime.executor.values import KeyValue, ancestry, plain
from keylint_runtime.judges.evidence import Evidence

# For each sampler with reference values: its parameters after the key, and those that decide the values.
_SAMPLERS: dict[str, tuple[Callable[..., Any], tuple[str, ...]]] = {
    "bits": (prng.bits, ("shape", "dtype")),
    "normal": (prng.normal, ("shape", "dtype")),
    "uniform": (prng.uniform, ("shape", "dtype", "minval", "maxval")),
    "bernoulli": (prng.bernoulli, ("p", "shape", "mode")),
    "randint": (prng.randint, ("shape", "minval", "maxval", "dtype")),
}
_LARGEST_DRAW = 2**16


def line(run: Run, file: File, row: int) -> str:
    return file.line(row) if file.path == run.claim.primary.path else f"{file.name} {file.line(row)}"


def site_line(run: Run, site: Site) -> str:
    return line(run, run.project.file(site.path), site.row)


def step_line(run: Run, step: Step) -> str:
    """The row of a step, preferring one that the claim names."""
    return line(run, step.file, next((site.row for site in run.claim.sites if step.touches(site)), step.first))


def path_line(run: Run, path: Path) -> str:
    """The outermost named row on a path, or else its last."""
    steps = [step for step in path if step.kind == "site"] or path
    return step_line(run, next((s for s in steps if any(s.touches(site) for site in run.claim.sites)), steps[-1]))


@dataclass(frozen=True)
class Draw:
    """The first value of a draw, and the arguments after the key with which JAX draws it."""

    sampler: str
    arguments: str
    value: float | int | bool

    def __str__(self) -> str:
        return f"{self.value:.3f}" if isinstance(self.value, float) else str(self.value)


def first_value(event: Event, key: prng.Key) -> Draw | None:
    """None unless the value is certainly JAX's."""
    if event.kind != "draw" or event.name not in _SAMPLERS or event.settings.x64:
        return None
    if "rbg" in key.impl and any(step.kind == "lane" for step in event.path):
        return None
    sampler, names = _SAMPLERS[event.name]
    args, kwargs = event.details
    given = {name: plain(value) for name, value in (*zip(names, args, strict=False), *kwargs.items())}
    shape = _shape(given.pop("shape", ()), key)
    if shape is None or len(args) > len(names) or not set(given) <= {"p", "minval", "maxval"}:
        return None
    if not all(isinstance(value, int if event.name == "randint" else int | float) for value in given.values()):
        return None
    try:
        with np.errstate(all="raise"):
            value = sampler(key, shape=shape, **given).flat[0].item()
    except (ArithmeticError, TypeError):
        return None
    arguments = "".join(f", {name}={argument!r}" for name, argument in {"shape": shape, **given}.items())
    return Draw(event.name, arguments, value) if np.isfinite([value, *map(float, given.values())]).all() else None


def _shape(shape: Any, key: prng.Key) -> tuple[int, ...] | None:
    if key.partitionable:
        # The first value is then the same for every shape.
        return ()
    sizes = tuple(plain(size) for size in shape) if isinstance(shape, tuple | list) else None
    is_known = sizes is not None and all(isinstance(size, int) and size > 0 for size in sizes)
    return sizes if is_known and np.prod(sizes or 1, dtype=float) <= _LARGEST_DRAW else None


@dataclass
class Script:
    """Statements that replay key operations on JAX, each with the line that it stands for."""

    run: Run
    lines: list[str] = field(default_factory=list)
    names: dict[object, str] = field(default_factory=dict)
    # The options that the lines so far have set.
    settings: Settings | None = None

    def add(self, statement: str, comment: str = "") -> None:
        if self.settings is None:
            self.configure(self.run.events[-1].settings if self.run.events else self.run.settings)
        self.lines.append(f"{statement}  # {as_comment(comment)}" if comment else statement)

    def configure(self, settings: Settings) -> None:
        # The default of the threefry mode differs between releases of JAX, so it is always set.
        before = self.settings or Settings(partitionable=not settings.partitionable)
        for name, option in OPTIONS.items():
            if getattr(settings, option) != getattr(before, option):
                self.lines.append(f"jax.config.update({name!r}, {getattr(settings, option)!r})")
        self.settings = settings

    def where(self, path: Path) -> str:
        step = next((step for step in reversed(path) if step.kind == "site"), None)
        return f"{step.file.name}, {step.file.line(step.first)}" if step else ""

    def primary(self) -> str:
        file = self.run.project.file(self.run.claim.primary.path)
        return f"{file.name}, {file.line(self.run.claim.primary.row)}"

    def key(self, value: KeyValue) -> str:
        """The variable that holds a key, after the statements that derive it."""
        name = ""
        for link in reversed(ancestry(value)):
            expression = link.recipe.format(name)
            origin = f"stands in for `{link.root.name}`" if link.root and not link.parent else self.where(link.path)
            if link.parent and not name:
                # The keys before this one are too many to read.
                expression = f"jax.numpy.array({list(link.key.words)}, 'uint32')"
                if link.key.typed:
                    expression = f"jax.random.wrap_key_data({expression}, impl={link.key.impl!r})"
            if (identity := (expression, origin, link.path)) not in self.names:
                self.names[identity] = f"key{len(self.names)}"
                self.configure(link.settings)
                self.add(f"{self.names[identity]} = {expression}", origin)
            name = self.names[identity]
        return name

    def check_words(self, expression: str, key: prng.Key, comment: str = "") -> None:
        statement = f"assert jax.random.key_data({expression}).tolist() == {list(key.words)}"
        if not any(line.startswith(statement) for line in self.lines):
            self.add(statement, comment)

    def check_draw(self, variable: str, draw: Draw, event: Event) -> None:
        self.configure(event.settings)
        name = f"value{sum(line.startswith('value') for line in self.lines)}"
        self.add(f"{name} = jax.random.{draw.sampler}({variable}{draw.arguments}).ravel()[0].item()")
        self.add(f"print({f'{self.where(event.path)}: {draw.sampler}'!a}, {name})")
        self.add(
            f"assert abs({name} - {draw.value!r}) < 5e-5"
            if draw.sampler == "normal"
            else f"assert {name} == {draw.value!r}"
        )

    def check_same_draws(self, keys: list[str], labels: list[str]) -> None:
        """Draw and print the bits of two keys, from which every sampler makes its numbers."""
        for name, key, label in zip(("first", "second"), keys, labels, strict=True):
            self.add(f"{name} = jax.random.bits({key}, (3,), 'uint32').tolist()")
            self.add(f"print({label!a}, {name})")
        self.add("assert first == second")

    def check_raises(self, expression: str) -> None:
        self.add("try:")
        self.add(f"    {expression}", self.primary())
        self.add("except (TypeError, ValueError, OverflowError, AttributeError, NotImplementedError) as error:")
        self.add('    print("JAX raises:", error)')
        self.add("else:")
        self.add('    raise AssertionError("JAX accepted it")')

    def confirmed(self, detail: str, *events: Event) -> Evidence:
        """`events` are the two that make the fault, if it has such. An assumption on the way makes it conditional."""
        last = max(events, key=self.run.events.index, default=None)
        if assumption := _first_assumption(self.run, events):
            return conditional(self.run, f"{detail}; assuming that {assumption}", last)
        step = repeats(events[0].path, events[-1].path) if events else None
        outcome = Outcome("confirmed", _with_caveats(self.run, detail, last), tuple(self.lines))
        return Evidence(outcome, repeated=self.run.repeated.get(step.serial) if step else None)


def _first_assumption(run: Run, events: tuple[Event, ...]) -> str:
    """The first thing that was taken for granted, and on which the fault may rest."""
    events = events or tuple(event for event in run.events if touches(event.path, run.claim.primary))[:1]
    moments = [run.events.index(event) for event in events] or [len(run.events)]
    step = repeats(events[0].path, events[-1].path) if events else None
    # Between two replays of one trace, no Python runs.
    has_between = step is None or step.kind not in TRACED
    for each in run.assumptions:
        is_near = each.within is None or touches((each.within,), *run.claim.sites)
        if (
            is_near
            and each.moment <= max(moments)
            and (not each.between or (has_between and min(moments) < each.moment))
        ):
            return each.text
    return ""


def conditional(run: Run, detail: str, last: Event | None = None) -> Evidence:
    return Evidence(Outcome("conditional", _with_caveats(run, detail, last)))


def assuming_callee(run: Run, what: str, callee: str, needs: str) -> Evidence:
    """A conditional verdict that rests on what one unseen callee does."""
    return conditional(run, f"{what}; assuming that `{callee}`, which was not run, {needs}")


def _with_caveats(run: Run, detail: str, last: Event | None) -> str:
    """The detail with the values that were tried before the witness's last event."""
    moment = run.events.index(last) if last else 0
    caveats = list(dict.fromkeys(text for since, text in run.caveats if since <= moment))[:2]
    return f"{detail} (with {' and '.join(caveats)})" if caveats else detail
