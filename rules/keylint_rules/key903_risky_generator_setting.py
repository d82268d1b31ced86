"""KEY903: a generator setting gives up a guarantee."""

from collections.abc import Iterator

from keylint.facts import Facts, Need, RiskySetting
from keylint.rule import Report, Rule


def check(facts: Facts) -> Iterator[Report]:
    for risky in facts.of(RiskySetting):
        if risky.setting == "unsafe_rbg":
            message = "`unsafe_rbg` derives keys by an untested method, in which the order of folds does not matter"
            yield Report(risky, message, "use `rbg` or the default generator", "weak derivation")
        else:
            message = "with `jax_threefry_partitionable` off, draws cannot be sharded and differ from the default's"
            yield Report(risky, message, "leave it on, unless old numbers must be reproduced", "the legacy mode")


RULE = Rule(
    "KEY903",
    "risky-generator-setting",
    "warning",
    "A generator setting gives up a guarantee.",
    check,
    on_by_default=False,
    needs=Need.LINT,
)
