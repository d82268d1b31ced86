"""keylint's rules: one module and one page a rule."""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from keylint.rule import Rule

_MODULES = sorted(module.name for module in iter_modules(__path__) if module.name.startswith("key"))
RULES: tuple[Rule, ...] = tuple(import_module(f"{__name__}.{name}").RULE for name in _MODULES)


def page(code: str) -> str:
    """The rule's page, in Markdown."""
    return page_file(code).read_text(encoding="utf-8")


def page_file(code: str) -> Path:
    [name] = (name for name in _MODULES if name.startswith(code.lower()))
    return Path(__file__).with_name(f"{name}.md")
