"""Guards against truth tables. A table is an integer with one bit for each assignment of the atoms."""

import random
from itertools import combinations

import pytest

from keylint import bounds
from keylint.flow.domain.guards import ALWAYS, NEVER, Guards, TooComplexError

ATOMS = 5
ROWS = range(2**ATOMS)
TRUE = 2 ** len(ROWS) - 1
OPERATIONS = [
    (Guards.negate, 1, lambda a: TRUE & ~a),
    (Guards.both, 2, lambda a, b: a & b),
    (Guards.either, 2, lambda a, b: a | b),
    (Guards.without, 2, lambda a, b: a & ~b),
    (Guards.select, 3, lambda test, then, otherwise: test & then | ~test & otherwise),
]


@pytest.mark.parametrize("seed", range(10))
def test_two_guards_are_equal_exactly_when_their_truth_tables_are(seed):
    chance, guards = random.Random(seed), Guards()
    tables = {NEVER: 0, ALWAYS: TRUE}
    tables |= {guards.atom(atom): sum(1 << row for row in ROWS if row >> atom & 1) for atom in range(ATOMS)}
    for _ in range(1_000):
        operation, arity, on_tables = chance.choice(OPERATIONS)
        operands = chance.choices(list(tables), k=arity)
        one, other = chance.choices(list(tables), k=2)
        assert guards.overlap(one, other) == bool(tables[one] & tables[other])
        table = on_tables(*(tables[operand] for operand in operands))
        assert tables.setdefault(operation(guards, *operands), table) == table
    assert len(set(tables.values())) == len(tables) > 100


def test_a_condition_keeps_its_atom_and_an_unknown_is_always_new():
    guards = Guards()
    assert guards.atom("train") == guards.atom("train")
    assert len({guards.atom("train"), guards.atom("test"), guards.unknown(), guards.unknown()}) == 4


def test_the_cases_of_one_subject_exclude_each_other():
    guards = Guards()
    cases = [guards.case("mode", which) for which in range(5)]
    assert cases == [guards.case("mode", which) for which in range(5)]
    assert all(guards.both(one, other) == NEVER for one, other in combinations(cases, 2))
    assert all(guards.both(case, guards.case("size", 0)) != NEVER for case in cases)


def test_a_case_past_the_bound_is_an_independent_condition():
    guards = Guards()
    first, *_, last, extra = (guards.case("mode", which) for which in range(bounds.CASES.limit + 1))
    assert guards.both(first, last) == NEVER
    assert guards.both(first, extra) != NEVER


def test_a_diagram_that_explodes_is_given_up():
    guards = Guards()
    # Pairing atoms that lie far apart in the order doubles the diagram with each pair.
    atoms = [guards.unknown() for _ in range(48)]
    any_pair = NEVER
    with pytest.raises(TooComplexError):
        for one, other in zip(atoms[:24], atoms[24:], strict=True):
            any_pair = guards.either(any_pair, guards.both(one, other))
