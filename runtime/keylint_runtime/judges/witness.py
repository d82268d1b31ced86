"""Wording what happened, and writing it down as JAX code."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from keylint_runtime import prng
from keylint_runtime.claims import Outcome, Site, as_comment
from keylint_runtime.executor.events import Event, Path, Step
from keylint_runtime.executor.project import File
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.values import KeyValue, plain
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
    file = run.project.files[site.path]
    assert file
    return line(run, file, site.row)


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


def first_value(run: Run, event: Event, key: prng.Key) -> Draw | None:
    """None unless the value is certainly JAX's."""
    if event.kind != "draw" or event.name not in _SAMPLERS or run.settings.x64:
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

    def add(self, statement: str, comment: str = "") -> None:
        self.lines.append(f"{statement}  # {as_comment(comment)}" if comment else statement)

    def where(self, path: Path) -> str:
        step = next((step for step in reversed(path) if step.kind == "site"), None)
        return f"{step.file.name}, {step.file.line(step.first)}" if step else ""

    def primary(self) -> str:
        file = self.run.project.files[self.run.claim.primary.path]
        assert file
        return f"{file.name}, {file.line(self.run.claim.primary.row)}"

    def key(self, value: KeyValue) -> str:
        """The variable that holds a key, after the statements that derive it."""
        chain: list[KeyValue] = [value]
        while parent := chain[-1].parent:
            chain.append(parent)
        name = ""
        for link in reversed(chain):
            expression = link.recipe.format(name)
            origin = f"stands in for `{link.root.name}`" if link.root and not link.parent else self.where(link.path)
            if (expression, origin) not in self.names:
                self.names[expression, origin] = f"key{len(self.names)}"
                self.add(f"{self.names[expression, origin]} = {expression}", origin)
            name = self.names[expression, origin]
        return name

    def check_words(self, expression: str, key: prng.Key, comment: str = "") -> None:
        self.add(f"assert jax.random.key_data({expression}).tolist() == {list(key.words)}", comment)

    def check_draw(self, variable: str, draw: Draw, comment: str) -> None:
        drawn = f"jax.random.{draw.sampler}({variable}{draw.arguments}).ravel()[0].item()"
        close = f"abs({drawn} - {draw.value!r}) < 5e-5" if draw.sampler == "normal" else f"{drawn} == {draw.value!r}"
        self.add(f"assert {close}", comment)

    def check_raises(self, expression: str) -> None:
        self.add("try:")
        self.add(f"    {expression}", self.primary())
        self.add("except (TypeError, ValueError, OverflowError, AttributeError, NotImplementedError) as error:")
        self.add('    print("JAX raises:", error)')
        self.add("else:")
        self.add('    raise AssertionError("JAX accepted it")')

    def confirmed(self, detail: str, last: Event | None = None) -> Evidence:
        settings = self.run.settings
        options = [f'jax.config.update("jax_threefry_partitionable", {settings.partitionable})']
        if settings.x64:
            options.append('jax.config.update("jax_enable_x64", True)')
        if settings.impl != prng.keys.DEFAULT_IMPL:
            options.append(f'jax.config.update("jax_default_prng_impl", "{settings.impl}")')
        return Evidence(Outcome("confirmed", _assuming(self.run, detail, last), (*options, "", *self.lines)))


def conditional(run: Run, detail: str, last: Event | None = None) -> Evidence:
    return Evidence(Outcome("conditional", _assuming(run, detail, last)))


def assuming_callee(run: Run, what: str, callee: str, needs: str) -> Evidence:
    """A conditional verdict that rests on what one unseen callee does."""
    return conditional(run, f"{what}; assuming that `{callee}`, which was not run, {needs}")


def _assuming(run: Run, detail: str, last: Event | None) -> str:
    """The detail with what was assumed before the witness's last event."""
    moment = run.events.index(last) if last else 0
    assumptions = list(dict.fromkeys(text for since, text in run.assumptions if since <= moment))[:2]
    return f"{detail} (with {' and '.join(assumptions)})" if assumptions else detail
