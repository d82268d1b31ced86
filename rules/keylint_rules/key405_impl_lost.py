"""KEY405: key data is wrapped without its generator."""

from collections.abc import Iterator

from keylint.facts import Facts, Mishandled, Need
from keylint.rule import Report, Rule


def check(facts: Facts) -> Iterator[Report]:
    for key in facts.of(Mishandled):
        if key.problem == "generator lost":
            message = f"`{key.span.quote}` comes from a {key.detail} key, and is wrapped for the default generator"
            related = [(key.cause, "unwrapped here")] if key.cause else []
            yield Report(key, message, f'pass `impl="{key.detail}"`', "the generator is lost", related)


RULE = Rule(
    "KEY405",
    "impl-lost",
    "error",
    "Key data is wrapped without its generator.",
    check,
    needs=Need.FORMS,
    claim="generator lost",
)
