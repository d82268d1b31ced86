"""KEY202: Python or NumPy randomness runs in traced code."""

from collections.abc import Iterator

from keylint.facts import Facts, HostRandomness
from keylint.rule import Report, Rule


def check(facts: Facts) -> Iterator[Report]:
    for host in facts.of(HostRandomness):
        function = host.span.quote.partition("(")[0] if "()" in host.function else host.function
        message = f"`{function}` runs once, when `{host.repeater.name}` traces this code, and its result is frozen"
        advice = "pass in a key and draw with `jax.random`, or call it outside and pass in the result"
        if host.clock:
            advice = "make the key outside the traced code and pass it in"
        related = [(host.repeater.span, "traced here"), *([(host.inner, "called here")] if host.inner else [])]
        yield Report(host, message, advice, "the same value every time", related)


RULE = Rule(
    "KEY202",
    "python-random-in-jit",
    "error",
    "Python or NumPy randomness runs in traced code.",
    check,
    quiet_in_tests=True,
    claim="frozen host value",
)
