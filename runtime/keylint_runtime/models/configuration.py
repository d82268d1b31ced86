"""The ways to set JAX's options: `jax.config.update`, its context managers, and the environment."""

from dataclasses import replace

from keylint.knowledge.entry import Effect
from keylint.knowledge.lookup import KEY_LIBRARIES
from keylint_runtime.executor.calls import call
from keylint_runtime.executor.objects import Transformed
from keylint_runtime.executor.options import Setting, option_value
from keylint_runtime.executor.run import Run
from keylint_runtime.executor.selections import OPTIONS
from keylint_runtime.executor.values import Value
from keylint_runtime.models.rows import Effects, Models, Row


def _update(run: Run, name: Value = None, val: Value = None, *_: Value, **__: Value) -> None:
    if isinstance(name, str) and name in OPTIONS:
        run.settings = replace(run.settings, **{OPTIONS[name]: option_value(run, OPTIONS[name], val)})


def _manager(run: Run, row: Row, rest: list[Value], options: dict[str, Value]) -> Setting:
    option, (given, *_) = OPTIONS[row.entry.option], [*rest, *options.values(), row.entry.default]
    return Setting(option, option_value(run, option, given))


def decorated(run: Run, setting: Setting, function: Value) -> Transformed:
    """A context manager is a decorator too."""

    def apply(args: list[Value], kwargs: dict[str, Value]) -> Value:
        outer = getattr(run.settings, setting.option)
        run.settings = replace(run.settings, **{setting.option: setting.value})
        try:
            return call(run, function, args, kwargs)
        finally:
            run.settings = replace(run.settings, **{setting.option: outer})

    return Transformed(function, apply)


def _put(run: Run, name: Value = None, value: Value = None) -> Value:
    """JAX reads the environment once, as it is imported."""
    if isinstance(name, str) and name.isupper() and run.path:
        here = run.path[-1]
        rows = [row for (module, _), row in here.file.imports.items() if module.partition(".")[0] in KEY_LIBRARIES]
        if all(row > here.first for row in rows):
            _update(run, name.lower(), value)
    return value


def _put_all(run: Run, other: Value = None, **named: Value) -> None:
    for name, value in ((other if isinstance(other, dict) else {}) | named).items():
        _put(run, name, value)


EFFECTS: Effects = {
    Effect.CONFIGURE: lambda run, rest, options: _update(run, *rest, **options),
    Effect.CONFIGURED: _manager,
}
MODELS: Models = {
    "os.environ.__setitem__": _put,
    "os.environ.setdefault": _put,
    "os.environ.update": _put_all,
}
