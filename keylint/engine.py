"""Check one source with the rules that it is handed."""

import gc
import re
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from keylint.facts import Facts, Span
from keylint.findings import Edit, Finding, Fix, Related
from keylint.knowledge.conventions import is_test_name
from keylint.knowledge.custom import CustomFunctions
from keylint.rule import Report, Rule
from keylint.source.file import Source
from keylint.syntax.project import Project
from keylint.syntax.stack import on_large_stack

_LIBRARY = re.compile(r"jax|flax|equinox|haiku|numpyro|optax|chex|distrax|rlax")
_TOPIC = re.compile(r"key|rng|random|seed|secrets|jit|map\b|scan|_loop|threefry")
_FROM_OR_IMPORT = re.compile(r"^\s*(?:from\s+([\w.]+)\s+import|import\s+([\w.]+))", re.MULTILINE)


@dataclass(frozen=True)
class Analysis:
    findings: list[Finding] = field(default_factory=list)
    in_tests: list[Finding] = field(default_factory=list)
    """Reuse inside test functions, which share keys on purpose."""


def concerns_keys(source: Source, project: Project) -> bool:
    """Whether the text can have to do with JAX keys, directly or through a module of its project."""
    text = source.text.lower()
    if _LIBRARY.search(text):
        return True
    if not _TOPIC.search(text):
        return False
    layout = project.layout
    return any(layout.start(source.path, match[1] or match[2]) for match in _FROM_OR_IMPORT.finditer(source.text))


def analyse(
    source: Source, project: Project, rules: Sequence[Rule], selected: Collection[str], custom: CustomFunctions
) -> Analysis:
    """Raises SourceError. Rules that are not `selected` still run, so that a fault does not change its code."""
    if (
        project.shortcuts
        and not concerns_keys(source, project)
        and not any(name.rpartition(".")[2] in source.text for name in custom.names)
    ):
        return Analysis()

    def work() -> Analysis:
        from keylint.flow.analysis import analyse_module

        module = project.module_of(source)
        extras = any(not rule.on_by_default and rule.code in selected for rule in rules)
        facts = analyse_module(project, module, custom, extras=extras)
        facts.selected = frozenset(selected)
        return _findings(facts, rules)

    # Nearly all that a check makes is live until it ends, so collecting before then is wasted.
    collecting = gc.isenabled()
    gc.disable()
    try:
        return on_large_stack(work)
    finally:
        if collecting:
            gc.enable()


def _findings(facts: Facts, rules: Sequence[Rule]) -> Analysis:
    analysis = Analysis()
    for rule, report in _one_per_fault(facts, rules):
        if rule.code in facts.selected:
            shared = rule.quiet_in_tests and (report.fact.in_test or _in_test(report.fact.span))
            (analysis.in_tests if shared else analysis.findings).append(_finding(rule, report))
    for findings in (analysis.findings, analysis.in_tests):
        findings.sort(key=lambda finding: (finding.cell or 0, finding.location, finding.code))
    return analysis


def _one_per_fault(facts: Facts, rules: Sequence[Rule]) -> Iterator[tuple[Rule, Report]]:
    claimed: set[Hashable] = set()
    for in_test in (False, True):
        part = Facts(
            facts.module, facts.project, [fact for fact in facts.found if fact.in_test == in_test], facts.selected
        )
        for rule in sorted(rules, key=lambda rule: rule.rivalry or 0) if part.found else ():
            if rule.rivalry is None and rule.code not in facts.selected:
                continue
            for report in rule.check(part):
                fact = report.fact
                place = (fact.span.start, fact.span.end, None if rule.rivalry else rule.code)
                if place not in claimed and claimed.isdisjoint(fact.needs):
                    claimed |= {place, *fact.claims}
                    yield rule, report


def _in_test(span: Span) -> bool:
    return any(unit.start <= span.start < unit.end and is_test_name(unit.name) for unit in span.module.leaves())


def _finding(rule: Rule, report: Report) -> Finding:
    span = report.fact.span
    source = span.module.source
    related = [
        Related(**vars(other.module.source.place(other.start, other.end)), message=message)
        for other, message in dict(reversed(report.related)).items()
        if other != span
    ]
    fix = None
    if report.fix:
        places = ((source.place(change.start, change.end), change.text) for change in report.fix.changes)
        edits = tuple(Edit(place.cell, place.location, place.end_location, text) for place, text in places)
        fix = Fix(report.fix.applicability, report.fix.message, edits)
    return Finding(
        **vars(source.place(span.start, span.end)),
        code=rule.code,
        name=rule.name,
        severity=report.severity or rule.severity,
        message=report.message,
        help=report.help,
        label=report.label,
        related=tuple(reversed(related)),
        fix=fix,
    )
