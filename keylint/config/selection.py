"""Turning `select`, `extend-select` and `ignore` into a set of rule codes."""

from collections.abc import Iterable
from dataclasses import dataclass

from keylint.config.errors import unknown
from keylint_rules import RULES

ALL_CODES = frozenset(rule.code for rule in RULES)
DEFAULT_CODES = frozenset(rule.code for rule in RULES if rule.on_by_default)
# A file that went unchecked must not pass for a clean one, so only `ignore` switches these off.
FILE_CODES = frozenset(rule.code for rule in RULES if rule.about_the_file)
_CODE_BY_NAME = {rule.name: rule.code for rule in RULES}


@dataclass(frozen=True)
class Selection:
    """One layer of choices, from a file or from flags, as code prefixes."""

    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()

    def over(self, codes: frozenset[str]) -> frozenset[str]:
        """Lay these choices over earlier ones. The longest prefix that fits a code decides, and `ignore` wins a tie."""
        chosen = set(codes if self.select is None else codes & FILE_CODES)
        choices = [(prefix, False) for prefix in (*(self.select or ()), *self.extend_select)]
        choices += [(prefix, True) for prefix in self.ignore]
        for prefix, ignored in sorted(choices):
            fitting = {code for code in ALL_CODES if code.startswith(prefix)}
            chosen = chosen - fitting if ignored else chosen | fitting
        return frozenset(chosen)

    @property
    def named(self) -> frozenset[str]:
        """The rules that are selected by their whole code or name, and not as one of a group."""
        return ALL_CODES.intersection((*(self.select or ()), *self.extend_select))


def prefixes(selectors: Iterable[str]) -> tuple[str, ...]:
    """A selector is a code, the start of one, a rule's name or `ALL`."""
    return tuple(map(_prefix, selectors))


def names_only_opt_in_rules(prefix: str) -> bool:
    fitting = {code for code in ALL_CODES if code.startswith(prefix)}
    return bool(fitting) and fitting.isdisjoint(DEFAULT_CODES)


def _prefix(selector: str) -> str:
    if selector == "ALL":
        return ""
    if selector.startswith("KEY") and any(code.startswith(selector) for code in ALL_CODES):
        return selector
    if selector in _CODE_BY_NAME:
        return _CODE_BY_NAME[selector]
    raise unknown("rule", selector, [*ALL_CODES, *_CODE_BY_NAME, "ALL"])
