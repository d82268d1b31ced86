"""Having every Python process under a command watched, and reading what they saw. Nothing here imports jax.

Each process finds `startup/sitecustomize.py` by its environment, and leaves its record in a folder as it ends.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from keylint_audit.record.stacks import calls, users_first

if TYPE_CHECKING:
    from keylint_audit.record.process import Process

VARIABLE = "KEYLINT_AUDIT"
_STARTUP = str(Path(__file__).with_name("startup"))


class Draw(NamedTuple):
    """The innermost line of the user's that led to it."""

    path: str
    row: int
    sampler: str
    shape: str


@dataclass(frozen=True)
class Tally:
    """`digest` sums over the words of every key, so neither the order of the draws nor the cap on memory matters."""

    count: int = 0
    digest: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.count + other.count, (self.digest + other.digest) % 2**64)


@dataclass(frozen=True)
class Seen:
    draws: dict[Draw, Tally]
    unwatched: list[str]


class Watch:
    """One may serve several runs in turn. Each Python's JAX is then tried only once."""

    def __init__(self, max_draws: int | None = None) -> None:
        # Not a `TemporaryDirectory`, which the exit handlers of the program and of its forks would remove.
        self.folder = Path(tempfile.mkdtemp(prefix="keylint-audit-"))
        self.settings = settings_for(str(self.folder), max_draws)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def environment(self, base: Mapping[str, str]) -> dict[str, str]:
        return {**base, **additions(base, self.settings)}

    def collect(self) -> tuple[list["Process"], list[str]]:
        """The processes that ended since the last call, and where draws were not watched."""
        unwatched = set()
        processes: list[Process] = []
        for path in sorted(self.folder.glob("*.unwatched")):
            unwatched.add(path.read_text(encoding="utf-8"))
            path.unlink(missing_ok=True)
        for path in sorted(self.folder.glob("*.keys")):
            from keylint_audit.record.process import load, within

            processes = within([*processes, *load(path)])
            path.unlink()
        return processes, sorted(filter(None, unwatched))

    def seen(self) -> Seen:
        """What `collect` gives, in a form in which two runs can be compared."""
        processes, unwatched = self.collect()
        draws: dict[Draw, Tally] = {}
        for origin, span in (each for process in processes for each in process.origins):
            line = users_first(calls(origin.stack)[::-1])
            for shape, tally in span.tallies.items():
                draw = Draw(line.path, line.row, origin.sampler.name, shape)
                draws[draw] = draws.get(draw, Tally()) + Tally(*tally)
        unwatched += (where for process in processes for where in process.facts.unwatched)
        return Seen(draws, sorted(set(unwatched)))


def settings_for(folder: str, max_draws: int | None = None) -> dict[str, str]:
    """With no folder a process is not watched, but can still import the audit."""
    packages = {name: str(import_module(name).__file__) for name in ("keylint", "keylint_audit")}
    return {"folder": folder, "max_draws": str(max_draws or 0), **packages}


def additions(environment: Mapping[str, str], settings: dict[str, str]) -> dict[str, str]:
    others = environment.get("PYTHONPATH", "")
    path = [_STARTUP, *(entry for entry in others.split(os.pathsep) if others and entry != _STARTUP)]
    return {"PYTHONPATH": os.pathsep.join(path), VARIABLE: json.dumps(settings)}
