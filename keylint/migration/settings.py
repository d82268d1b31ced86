"""Find the pins and options of a project under which a typed key does not act as a raw one does."""

import re
from collections.abc import Iterator

from keylint.facts import Span
from keylint.knowledge.jax import DEFAULT_GENERATOR, GENERATOR_OPTION
from keylint.knowledge.passage import KEY_WORDS, TYPED_KEYS_SINCE
from keylint.migration.walk.obstacles import Hazard
from keylint.semantic.configuration import settings_in
from keylint.semantic.lookup.program import ProgramIndex

_REQUIREMENT = re.compile(
    r"""(?<![\w./-])jax(?:lib)?(?:\[[^]\n]*\])?(?:"\nversion)?[ \t(]*"""  # also as a lock file spells it
    r"""(?:=[ \t]*(?:\{[^}\n]*version[ \t]*=[ \t]*)?["']|(?=[<>=!~]))([<>=!~^\d.*, \t]+)"""
)
_CLAUSE = re.compile(r"([<>=!~^]*)\s*(\d+(?:\.\d+)*)")
_COMMENT = re.compile(r"#.*")
_PATCHES = re.compile(r"""(?:patch|patch\.object|setattr)\(\s*[\w.]*,?\s*["'][\w.]*PRNGKey["']""")
_CHECKS_REUSE = re.compile(
    r"""debug_key_reuse["'\] ]*[,=:(]\s*["']?(?!false|0|off)\w|--\w+_key_reuse(?!=)""", re.IGNORECASE
)


def obstacles(program: ProgramIndex) -> Iterator[tuple[Hazard, Span]]:
    manifests = program.imports.manifests()
    for module in (*manifests, *program.having("debug_key_reuse"), *program.having("DEBUG_KEY_REUSE")):
        text = _COMMENT.sub(lambda comment: " " * len(comment[0]), module.source.written)
        for pin in _REQUIREMENT.finditer(text) if module in manifests else ():
            if any(_is_too_old(*clause) for clause in _CLAUSE.findall(pin[1])):
                yield Hazard.OLD_JAX, Span(module, *pin.span())
        yield from ((Hazard.REUSE_CHECKED, Span(module, *flag.span())) for flag in _CHECKS_REUSE.finditer(text))
    for module in program.having("PRNGKey"):
        yield from ((Hazard.PATCHED, Span(module, *each.span())) for each in _PATCHES.finditer(module.text))
    # A raw key is read by whichever generator is the default when it is used, and one of another width rejects it.
    generators: dict[int, object] = {KEY_WORDS[DEFAULT_GENERATOR]: DEFAULT_GENERATOR}
    for module in dict.fromkeys([*program.having("default_prng_impl"), *program.having("DEFAULT_PRNG_IMPL")]):
        for setting in (each for each in settings_in(module) if each.option == GENERATOR_OPTION):
            generator = setting.value or setting.node
            if generators.setdefault(KEY_WORDS.get(str(setting.value), KEY_WORDS["rbg"]), generator) != generator:
                yield Hazard.GENERATOR_CHANGES, Span(module, setting.node.start, setting.node.end)


def _is_too_old(operator: str, version: str) -> bool:
    """Whether this part of a version specifier rules out every release that has typed keys."""
    parts = tuple(map(int, version.split(".")))
    if operator == "<":
        return parts <= TYPED_KEYS_SINCE
    fixed = {"~=": parts[:-1], "^": parts[:2], "~": parts[:2]}.get(operator, parts)
    return not operator.startswith((">", "!")) and fixed < TYPED_KEYS_SINCE[: len(fixed)]
