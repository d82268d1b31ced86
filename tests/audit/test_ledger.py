"""The ledger against a plain count of the same draws, and what it does once its memory is full."""

from collections import Counter

import numpy as np
import pytest

from keylint_audit.record.draws import LOST, Origin, Sampler, Step
from keylint_audit.record.ledger import FIRST_LANES, Ledger
from keylint_audit.record.log import Log
from keylint_audit.record.prints import Generator, doubled
from keylint_audit.record.stacks import Frame
from keylint_audit.reporting.causes import faults

THREEFRY = Generator("threefry2x32", 2)


def keys(*numbers):
    return np.array([[[0, number] for number in numbers]], np.uint32)


def origins(ledger, count):
    made = (Origin((Frame("a.py", row=row, owner="user"),), Sampler("normal", "normal")) for row in range(count))
    return [ledger.number(origin, THREEFRY, (), serial) for serial, origin in enumerate(made)]


def derive(ledger, parent, *children, function="split"):
    ledger.derive(Step((), function), THREEFRY, keys(parent), keys(*children)[None], repeated=False, whole=True)


@pytest.mark.parametrize("words", [1, 2, 3, 4])
def test_a_print_gives_its_key_back(words):
    generator, key = Generator("any", words), np.arange(2**32 - words, 2**32, dtype=np.uint32)
    print_, rest = generator.prints(key)
    assert generator.key(int(print_), int(rest)) == tuple(key)


def test_prints_that_agree_in_one_half_are_not_doubled():
    prints = np.array([5, 5 + 2**32, 6, 5 + 2**16, 6 + 2**40, 6, 2**32], np.uint64)
    assert doubled(prints).tolist() == [2, 5]


def test_a_column_of_one_number_keeps_it_when_others_follow():
    log = Log(8, key=np.uint64, times=np.int64)
    log.append(3, key=np.arange(3), times=1)
    log.keep(np.array([0, 2]))
    log.append(1, key=7, times=1)
    assert log["times"].tolist() == [1, 1, 1]
    log.append(1, key=8, times=4)
    log.write("times", np.array([1]), 2)
    assert (log["key"].tolist(), log["times"].tolist()) == ([0, 2, 7, 8], [1, 2, 1, 4])


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("capacity", [512, 2**14])
def test_counts_are_exact_while_the_keys_fit(seed, capacity):
    random, ledger, drawn = np.random.default_rng(seed), Ledger(capacity), Counter()
    [origin] = origins(ledger, 1)
    for _ in range(60):
        numbers = random.integers(200, size=random.integers(1, 90))
        times = random.integers(3, size=len(numbers))
        ledger.draw(origin, keys(*numbers), times[None])
        drawn.update(np.repeat(numbers, times).tolist())
    [repeat] = ledger.repeats()
    assert (ledger.draws, repeat.times, ledger.thinned) == (drawn.total(), drawn.total() - len(drawn), 0)
    assert drawn[repeat.key[1]] > 1


def test_draws_are_ranked_by_the_program_and_not_by_their_arrival():
    ledger = Ledger(64)
    for origin in reversed(origins(ledger, 3)):
        ledger.draw(origin, keys(5), 1)
    pairs = [(r.earlier.stack[0].row, r.later.stack[0].row, r.times) for r in faults(ledger.repeats())]
    assert pairs == [(0, 1, 1), (0, 2, 1)]


def test_past_the_cap_a_sample_still_shows_a_replay_and_every_near_repeat():
    ledger = Ledger(1024)
    first, replay, near = origins(ledger, 3)
    ledger.draw(first, keys(*range(20_000)), 1)
    assert not ledger.repeats()
    ledger.draw(near, keys(19_999), 1)
    ledger.draw(replay, keys(*range(10_000)), 1)
    times = {repeat.later.stack[0].row: repeat.times for repeat in ledger.repeats()}
    assert ledger.thinned in (6, 7)
    assert times[near] == 1
    assert 1 / 2 < times[replay] * 2**ledger.thinned / 10_000 < 3


def test_past_the_cap_a_wide_batch_is_sampled_but_equal_lanes_always_show():
    ledger = Ledger(2**12)
    first, replay, equal = origins(ledger, 3)
    for origin in (first, replay):
        for start in range(0, 50_000, 500):
            ledger.draw(origin, keys(*range(start, start + 500)), 1)
    ledger.draw(equal, keys(*[50_001] * 500), 1)
    times = {repeat.later.stack[0].row: repeat.times for repeat in ledger.repeats()}
    assert (ledger.draws, times[equal]) == (100_500, FIRST_LANES - 1)
    assert 1 / 2 < times[replay] * 2**ledger.thinned / 50_000 < 3


@pytest.mark.parametrize("clones, repeats", [(0, 2), (1, 1), (2, 0)])
def test_each_clone_allows_one_more_draw_from_a_descendant_whatever_the_order(clones, repeats):
    ledger = Ledger(64)
    [origin] = origins(ledger, 1)
    ledger.draw(origin, keys(4, 4, 4), 1)
    for parent in (3, 2, 1):
        derive(ledger, parent, parent + 1)
    for _ in range(clones):
        ledger.clone(THREEFRY, keys(1), 1)
    assert (sum(repeat.times for repeat in ledger.repeats()), ledger.cloned) == (repeats, clones)


@pytest.mark.parametrize("cloned_run", [0, 1])
def test_a_clone_covers_a_chain_longer_than_the_memory(cloned_run):
    ledger = Ledger(256)
    for run, origin in enumerate(origins(ledger, 2)):
        if run == cloned_run:
            ledger.clone(THREEFRY, keys(0), 1)
        for step in range(0, 4000, 2):
            derive(ledger, step, step + 2, step + 1)
            ledger.draw(origin, keys(step + 1), 1)
    assert ledger.thinned and ledger.cloned
    assert not ledger.repeats()


def test_repeats_below_one_reused_key_have_one_source():
    ledger = Ledger(64)
    derive(ledger, 0, 1, 2)
    first, second, third = origins(ledger, 3)
    for _ in range(2):
        derive(ledger, 1, 3, 4)
        derive(ledger, 4, 5)
        for origin, number in ((first, 3), (second, 5), (third, 2)):
            ledger.draw(origin, keys(number), 1)
    assert [THREEFRY.key(repeat.source, 0) for repeat in ledger.repeats()] == [(0, 1), (0, 1), (0, 2)]


def blamed(ledger):
    [repeat] = ledger.repeats()
    return [(step.function, step.is_to_blame) for step in repeat.ways[1]]


@pytest.mark.parametrize(
    "seeds, splits, folds, expected",
    [
        (1, 1, 1, [("fold_in", False)]),
        (1, 1, 2, [("split", False), ("fold_in", True)]),
        (1, 2, 2, [("key", False), ("split", True), ("fold_in", False)]),
        (2, 2, 2, [("key", True), ("split", False), ("fold_in", False)]),
        (2, 5, 5, [("key", False), ("split", True), ("fold_in", False)]),
        (8, 8, 2, [("split", False), ("fold_in", True)]),
    ],
)
def test_the_step_to_blame_is_the_one_that_made_the_copies(seeds, splits, folds, expected):
    ledger = Ledger(256)
    for function, parent, child, times in [("key", 0, 0, seeds), ("split", 0, 1, splits), ("fold_in", 1, 2, folds)]:
        for _ in range(times):
            derive(ledger, parent, child, function=function)
    ledger.draw(*origins(ledger, 1), keys(2, 2), 1)
    assert blamed(ledger) == expected


def test_past_the_cap_the_way_says_where_it_is_lost():
    ledger = Ledger(64)
    for step in range(500):
        derive(ledger, step, step + 1)
    derive(ledger, 499, 500)
    ledger.draw(*origins(ledger, 1), keys(500, 500), 1)
    assert blamed(ledger) == [(LOST.function, False), ("split", False), ("split", True)]
