"""A long run holds only the latest modules."""

import gc

import keylint
from keylint.syntax.module import Module
from keylint.syntax.project import SHARED_MODULES


def test_modules_that_leave_the_cache_are_freed(reuse):
    for number in range(2 * SHARED_MODULES):
        assert keylint.check_source(f"{reuse}# leaves the cache, {number}\n")
    gc.collect()
    alive = [held for held in gc.get_objects() if type(held) is Module and "leaves the cache" in held.text]
    assert 0 < len(alive) <= SHARED_MODULES
