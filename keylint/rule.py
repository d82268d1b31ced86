"""What a rule is: a function from the facts about a file to reports."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from keylint.findings import Severity
from keylint.flow.facts import Fact, Facts, Spot
from keylint.rewrite.proposal import Proposal

Note = tuple[Spot, str]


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
    rivalry: int | None = None
    """Among the rules that have one, the lowest wins where several fit one fault."""

    @property
    def on_by_default(self) -> bool:
        return not self.code.startswith("KEY9")
