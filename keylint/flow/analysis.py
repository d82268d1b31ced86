"""Analyse one file: choose its units, run each, and hand the trails to those who read them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from keylint.facts import Escape, Fact, Facts, Gap, Need, Ran, Sharing
from keylint.flow.domain.hindsight import Premises
from keylint.flow.domain.program import Program
from keylint.flow.domain.structure import lineage
from keylint.flow.domain.trail import Trail
from keylint.flow.faults.ledger import Ledger
from keylint.flow.faults.lineage import Way, key_history
from keylint.flow.libraries.handlers import HANDLERS
from keylint.flow.lint.scan import scan
from keylint.flow.roots import Root, roots_of, run_root
from keylint.knowledge.custom import CustomFunctions
from keylint.semantic.configuration import Configurations
from keylint.semantic.effects import CONVERTS_KEY, KEYS
from keylint.semantic.summaries import summaries_of
from keylint.semantic.test_code import is_in_test, is_test, lies_among_tests
from keylint.syntax import ir
from keylint.syntax.module import Module
from keylint.syntax.project import Project


def analyse_module(project: Project, module: Module, custom: CustomFunctions, needs: Need, in_tests: Need) -> Facts:
    """`needs` is what the selected rules need of the program, and `in_tests` what they need of its test functions."""
    program, facts = _program(project, custom), Facts(module, project)
    followed = Need.FAULTS | Need.FORMS
    facts.found += _faults(program, facts, Premises(), followed & needs, followed & in_tests)
    if Need.GUESSES in needs:
        guesses = _faults(program, facts, Premises(by_name=True), Need.GUESSES, Need.GUESSES & in_tests)
        facts.found += (fact for fact in guesses if isinstance(fact, Sharing | Escape) and not fact.evident)
    if Need.LINT in needs:
        facts.found += scan(module, program.summaries)
    return facts


def analyse_units(
    project: Project, module: Module, custom: CustomFunctions, is_chosen: Callable[[ir.Unit | None], bool]
) -> Facts:
    """The faults that running only some units shows. None stands for the module's own statements."""
    facts, followed = Facts(module, project), Need.FAULTS | Need.FORMS
    facts.found += _faults(_program(project, custom), facts, Premises(), followed, followed, is_chosen)
    return facts


def history(project: Project, module: Module, custom: CustomFunctions, node: ir.Node) -> list[tuple[str, Way]]:
    """Where the key at this node comes from and what uses it, as a run of its own unit shows. Empty for no key."""
    program = replace(_program(project, custom), watched=node)
    root = _chosen_roots(module, lambda unit: unit is None or unit.start <= node.start < unit.end)[0]
    run = run_root(program, root, Premises(), Configurations(project, module).at_start_of(root.unit))
    return key_history(run.trail)


def _program(project: Project, custom: CustomFunctions) -> Program:
    return Program(project, summaries_of(project, custom), custom, HANDLERS)


def _faults(
    program: Program,
    facts: Facts,
    premises: Premises,
    wanted: Need,
    in_tests: Need,
    is_chosen: Callable[[ir.Unit | None], bool] | None = None,
) -> list[Fact]:
    module = facts.module
    supports_tests = lies_among_tests(program.project.layout, module)

    def is_wanted(unit: ir.Unit) -> bool:
        if not wanted:
            return False
        if not in_tests & ~Need.FORMS and (supports_tests or is_test(module, unit)):
            names_keys = program.summaries.may_itself(module, unit, KEYS | CONVERTS_KEY)
            facts.skipped_tests |= bool(wanted & ~Need.FORMS) and (names_keys or is_test(module, unit))
            return bool(in_tests) and names_keys
        is_worth_running = program.summaries.is_worth_running
        return not program.project.shortcuts or is_worth_running(module, unit, by_name=premises.by_name)

    # Tests have a ledger of their own, so that running them or not changes nothing that is said of the program.
    ledgers = {False: Ledger(program.project, module), True: Ledger(program.project, module)}
    roots = list(roots_of(module, is_wanted)) if is_chosen is None else _chosen_roots(module, is_chosen)
    configurations = Configurations(program.project, module) if roots else None
    for root in roots:
        assert configurations is not None
        in_test = supports_tests or (root.unit is not None and is_test(module, root.unit))
        asked = in_tests if in_test else wanted
        given = replace(premises, keys_only=in_test and not asked & ~Need.FORMS)
        run = run_root(program, root, given, configurations.at_start_of(root.unit))
        if asked:
            faults = ledgers[in_test].read(run.trail)
            ran = Ran(run.trail.entered, run.budget.calls, faults)
            facts.runs.setdefault(root.unit, ran)
        facts.gaps += _costly_gaps(run.trail)
        run.release()
    found = [(fact, in_test) for in_test, ledger in ledgers.items() for fact in ledger.facts()]
    return [replace(fact, in_test=in_test or is_in_test(module, fact.span.start)) for fact, in_test in found]


def _costly_gaps(trail: Trail) -> Iterator[Gap]:
    """Once a call is seen to use each key that it is given, the rest of it can hide no fault of the caller's."""
    for gap, below in trail.gaps.items():
        used = (key for use in trail.uses if below and below[0] in use.call.chain() for key in lineage(use.key))
        if not below or set(below[1]).difference(used):
            yield gap


def _chosen_roots(module: Module, is_chosen: Callable[[ir.Unit | None], bool]) -> list[Root]:
    units = (root for root in roots_of(module, is_chosen) if root.unit)
    return [*units, *([Root(module)] if is_chosen(None) else [])]
