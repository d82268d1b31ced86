"""The options of JAX that bear on keys, and where a program sets them."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from keylint.knowledge.entry import Effect
from keylint.knowledge.jax import DEFAULT_GENERATOR, OPTIONS
from keylint.knowledge.lookup import library_entry
from keylint.semantic.index import index_of
from keylint.semantic.names import dotted_name, local_imports, resolve
from keylint.syntax import ir
from keylint.syntax.module import Module
from keylint.syntax.project import Project


class Configuration(NamedTuple):
    """The fields are in the order of `OPTIONS`. None is unknown."""

    generator: str | None = DEFAULT_GENERATOR
    partitionable: bool | None = True
    x64: bool | None = False

    def get(self, option: str) -> object:
        return self[OPTIONS.index(option)]

    def set(self, option: str, value: object) -> "Configuration":
        values: list[Any] = list(self)
        values[OPTIONS.index(option)] = _typed(option, value)
        return Configuration(*values)


def _typed(option: str, value: object) -> object:
    """The value as JAX reads it, also from the text of an environment variable."""
    if value is None or not isinstance(Configuration().get(option), bool):
        return value if isinstance(value, str) else None
    return value.lower() in ("y", "yes", "t", "true", "on", "1") if isinstance(value, str) else bool(value)


Reach = Literal["module", "function", "block"]


class Setting(NamedTuple):
    """A statement that sets an option. Its `value` is None where that is not a literal."""

    option: str
    value: object
    node: ir.Node
    unit: ir.Unit
    reach: Reach


def settings_in(module: Module) -> list[Setting]:
    return module.remember(settings_in, lambda: list(_find_settings(module)))


def _find_settings(module: Module) -> Iterator[Setting]:
    names = [name for option in OPTIONS for name in (option, option.upper(), *_context_managers(option))]
    index = index_of(module)
    for unit in index.units_with_any(tuple(names)):
        local = local_imports(module, unit)
        top_level = set(ir.walk(unit.statements, into_functions=False))
        for node in ir.walk(unit.statements):
            for option, value, is_scoped in _sets(module, node, local):
                if option in OPTIONS:
                    literal = _typed(option, value.value if isinstance(value, ir.Constant) else None)
                    reach: Reach = "block" if is_scoped else "module" if node in top_level else "function"
                    yield Setting(option, literal, node, unit, reach)


def _context_managers(option: str) -> tuple[str, str]:
    """JAX names an option's context manager after it."""
    name = option.removeprefix("jax_")
    return name, name.replace("enable", "disable")


def _sets(module: Module, node: ir.Node, local: dict[str, str]) -> Iterator[tuple[str, ir.Node | None, bool]]:
    """Each option that the node sets, with the new value and whether that holds for one block only."""
    if isinstance(node, ir.Assign):
        for target in node.targets:
            if isinstance(target, ir.Subscript) and resolve(module, dotted_name(target.value), local) == "os.environ":
                yield _text(target.index).lower(), node.value, False
    elif isinstance(node, ir.Call):
        name = resolve(module, dotted_name(node.callee), local)
        entry, values = library_entry(name), [argument.value for argument in node.arguments]
        if entry and entry.effect is Effect.CONFIGURED:
            yield entry.option, values[0] if values else ir.Constant(node.start, node.end, entry.default), True
        elif (entry and entry.effect is Effect.CONFIGURE) or name in ("os.environ.setdefault", "os.putenv"):
            yield from [(_text(values[0]).lower(), values[1], False)] if len(values) == 2 else ()
        elif name == "os.environ.update":
            yield from (
                (argument.keyword.lower(), argument.value, False) for argument in node.arguments if argument.keyword
            )
            for table in (value for value in values if isinstance(value, ir.Dict)):
                yield from (
                    (_text(key).lower(), value, False) for key, value in zip(table.keys, table.values, strict=True)
                )


def _text(node: ir.Node) -> str:
    return node.value if isinstance(node, ir.Constant) and isinstance(node.value, str) else ""


def _without_star(dotted: str) -> str:
    """`package.*` gives the package. Only dots are left of `from . import *`."""
    return re.sub(r"(?<=\w)\.\*$|\*$", "", dotted)


class Configurations:
    """The configuration that each unit of a module starts with."""

    def __init__(self, project: Project, module: Module) -> None:
        imports = (alias for unit in module.units if unit.kind == "import" for alias in module.aliases(unit))
        imported = (target[0] for alias in imports if (target := project.resolve(module, _without_star(alias.target))))
        others = dict.fromkeys([*reversed(project.packages_of(module)), *imported])
        self._module = module
        self._settings = [each for other in others if other is not module for each in settings_in(other)]
        self._settings = [each for each in self._settings if each.reach == "module"] + settings_in(module)

    def at_start_of(self, unit: ir.Unit | None) -> Configuration:
        """None is the module's own statements. A function may run before or after another one changes an option."""
        configuration = Configuration()
        for setting in self._settings:
            if setting.reach == "module":
                configuration = configuration.set(setting.option, setting.value)
        for setting in self._settings if unit else ():
            assert unit is not None
            if (
                setting.reach != "module"
                and setting.unit is not unit
                and setting.value != configuration.get(setting.option)
            ):
                if setting.reach == "function" or unit.name in index_of(self._module).mentions(setting.unit).words:
                    configuration = configuration.set(setting.option, None)
        return configuration
