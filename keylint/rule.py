"""What a rule is: a function from the facts about a file to reports. A fact with a `code` goes to that rule alone."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from keylint.facts import Fact, Facts, Need, Span
from keylint.findings import Severity
from keylint.rewrite.proposal import Proposal

Note = tuple[Span, str]
# The runtime spells out the same kinds, since flake8 loads this module and must not load the runtime.
ClaimKind = Literal[
    "two uses",
    "repeated use",
    "stale carry",
    "shared use",
    "equal derivations",
    "used key escapes",
    "same key in each call",
    "captured key",
    "frozen host value",
    "constant key",
    "frozen state",
    "colliding seeds",
    "value out of range",
    "key differs by process",
    "stream restarts",
    "key equal on all processes",
    "seed has no effect",
    "key arithmetic",
    "key words",
    "key array",
    "generator lost",
    "typed key as data",
    "batched generator",
]


@dataclass(frozen=True)
class Report:
    """A fact in words. `severity` overrides the rule's own."""

    fact: Fact
    message: str
    help: str
    label: str = ""
    related: Sequence[Note] = ()
    severity: Severity | None = None
    fix: Proposal | None = None


@dataclass(frozen=True)
class Rule:
    code: str
    name: str
    severity: Severity
    summary: str
    check: Callable[[Facts], Iterable[Report]] = lambda facts: ()
    on_by_default: bool = True
    quiet_in_tests: bool = False
    """Test functions do this on purpose, so it is reported there only with `include-tests`."""
    about_the_file: bool = False
    """It says that code went unchecked, so only `ignore` or a comment for the whole file silences it."""
    needs_a_run: bool = False
    """Only the audit reports it, so the linter cannot tell whether a comment that silences it is needed."""
    shares_import_edits: bool = False
    """Its fixes edit imports together, so none of them may lose its turn to another rule's fix."""
    has_cures: bool = False
    """The first cure for a fact that a second check bears out becomes the report's fix, and its words the help."""
    needs: Need = Need.FAULTS
    claim: ClaimKind | None = None
    """What `--confirm` is asked to show. A finding of a rule that claims nothing gets no verdict."""
    folded_as: str = ""
    """Its findings come in hundreds, so the `full` format counts them last, as a file's uses of this."""


Judged = tuple[Rule, Report]
