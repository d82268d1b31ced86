"""keylint's rules: one module and one page a rule."""

from importlib import import_module, resources
from pkgutil import iter_modules

from keylint.rule import Rule

_MODULES = sorted(module.name for module in iter_modules(__path__) if module.name.startswith("key"))
RULES: tuple[Rule, ...] = tuple(import_module(f"{__name__}.{name}").RULE for name in _MODULES)


def page(code: str) -> str:
    """The rule's page, in Markdown."""
    [name] = (name for name in _MODULES if name.startswith(code.lower()))
    return resources.files(__name__).joinpath(f"{name}.md").read_text(encoding="utf-8")
