"""Every bound on the analysis. Each loses as little as it can, and `--verbose` says where one was met."""

from typing import NamedTuple


class Bound(NamedTuple):
    limit: int
    counts: str
    loses: str

    def __str__(self) -> str:
        return f"more than {self.limit:,} {self.counts}: {self.loses}"


CALL_DEPTH = Bound(12, "nested calls", "the deepest call is not followed")
RECURSION = Bound(2, "nested calls of one function", "the deepest call is not followed")
CALLS = Bound(300, "calls under one call that a unit makes", "the rest of them are not followed")
KEYLESS_CALLS = Bound(60, "calls under a keyless one into another file", "only those that may hand on a key go on")
UNIT_CALLS = Bound(1_000, "calls in one unit, and one for each character", "later calls get the smaller allowance")
LATE_CALLS = Bound(30, "calls under a later call of such a unit", "the rest of them are not followed")
RERUNS = Bound(6, "further runs of a unit with what the last one learned", "a value that may be a key is not followed")

UNROLLED = Bound(4, "iterations of a Python loop of known length", "two or three stand for all")
LOOP_WEIGHT = Bound(32, "runs of the innermost body of nested loops", "an outer loop runs once")

ITEMS = Bound(32, "items of a sequence", "they are not followed one by one")
DISPATCH = Bound(8, "functions in a table", "a call through the table counts as unseen")
NESTING = Bound(4, "levels of containers", "a key that lies deeper is not seen when the whole is handed on")
MODULE_NESTING = Bound(12, "levels of objects in a model", "a stream that lies deeper is not followed")
LINEAGE = Bound(64, "derivations above a key", "older ancestors are not looked at")
BASES = Bound(16, "classes in one line of inheritance", "methods of the others count as unseen")
IMPLEMENTATIONS = Bound(4, "functions that an unknown callee may be", "the others are not tried")
DELEGATIONS = Bound(2, "unknown callees that such a function hands a key on to", "the last one counts as unseen")
ATTRIBUTE_DEPTH = Bound(4, "attributes in the path to a callee", "the callee counts as unseen")
PLAIN_GLOBAL = Bound(150, "characters in a global that has nothing to do with keys", "its value is unknown")
LIBRARY_NAME = Bound(120, "characters in the name of a chain of library calls", "no table is asked about it")
NUMBER_BITS = Bound(256, "bits in a number", "it is unknown")
SEED_PARTS = Bound(64, "terms in a seed", "the others are not looked at")

OPTIONS = Bound(12, "values that one variable may have, by path", "it becomes a new, unknown value")
CASES = Bound(64, "exclusive cases of one subject", "further cases do not exclude the others")
MEMBERSHIP = Bound(16, "items after `in`", "the test is an unknown condition")
RAISES = Bound(64, "`raise` statements in one unit", "a path that always raises may be taken to go on")
JOINT_RAISES = Bound(8, "`raise` statements", "the later ones are weighed one at a time")
BRANCH_STEPS = Bound(20, "steps to narrow a path by a condition", "the condition is weighed only when two uses meet")
SEARCH_STEPS = Bound(5_000, "steps to find a path that meets such conditions", "no path is taken to")
GUARD_STEPS = Bound(500, "steps to combine two conditions", "that one value, statement or pair of uses is unknown")
UNIT_GUARD_STEPS = Bound(20_000, "steps on the conditions of one unit", "later ones get the smaller allowance")
LATE_GUARD_STEPS = Bound(50, "steps to combine two later conditions", GUARD_STEPS.loses)
MASKED_DRAWS = Bound(64, "draws behind one arm of `where`", "the older ones count as always kept")
MASKS = Bound(16, "selections that one draw passes through", "the later ones count as keeping it")

PARTNERS = Bound(16, "earlier uses of an equal key", "a use is compared with the latest ones only")
COMPARED_DRAWS = Bound(64, "draws that one use leads to", "the later ones cannot make its reuse an error")
EXPLAINED_STEPS = Bound(8, "steps on one way of a lineage", "those in the middle are only counted")
KEY_STEPS = Bound(20_000, "steps in following one raw key", "its fix is unsafe")
KEY_DEPTH = Bound(4, "containers around a raw key", "it may lie anywhere in the outermost")
CONTEXT = Bound(5, "calls through which a callee was handed", "it may be that of any of the outermost one's callers")
VALUES = Bound(
    24, "values of one expression", "they lose their contexts, and beside an unknown one the rest are dropped"
)
ALL_VALUES = Bound(100, "values of one expression, even without contexts", "it may be anything")
ALIASES = Bound(100, "places that a table of functions gets to", "a raw key that is handed to one of them is lost")
QUESTIONS = Bound(3_000, "expressions looked at to tell one callee", "a raw key that it is handed is lost")
WAY_BACK = Bound(30, "parameters through which a callee was passed", "a raw key that it is handed is lost")
