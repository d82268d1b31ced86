"""A long run holds only the latest modules."""

import gc

import keylint
from keylint.syntax.cache import MAX_MODULES
from keylint.syntax.module import Module


def test_modules_that_leave_the_cache_are_freed(reuse):
    for number in range(2 * MAX_MODULES):
        assert keylint.check_source(f"{reuse}# leaves the cache, {number}\n")
    gc.collect()
    alive = [held for held in gc.get_objects() if type(held) is Module and "leaves the cache" in held.text]
    assert 0 < len(alive) <= MAX_MODULES
