"""Python imports this as it starts. That may be any Python, with or without keylint, so it asks little of it."""

import json
import os
import sys


def _start(settings: "dict[str, str]") -> None:
    from importlib.util import module_from_spec, spec_from_file_location

    try:
        for name in ("keylint", "keylint_audit"):
            spec = spec_from_file_location(name, settings[name])
            assert spec and spec.loader
            sys.modules[name] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])
        if os.path.isdir(settings["folder"]):  # A job that was submitted from the run may start after its end.
            from keylint_audit import family

            family.join(settings)
    except Exception as error:
        if os.path.isdir(settings["folder"]):
            with open(os.path.join(settings["folder"], str(os.getpid()) + ".unwatched"), "wb") as file:
                file.write(("in " + ascii(sys.executable) + ", which cannot run the audit: " + ascii(error)).encode())


def _give_way() -> None:
    """To the `sitecustomize` that this one hides. Python ignores the error if there is none."""
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    del sys.modules[__name__]
    __import__(__name__)


if __name__ == "sitecustomize":
    try:
        _give_way()
    finally:
        if "KEYLINT_AUDIT" in os.environ:
            _start(json.loads(os.environ["KEYLINT_AUDIT"]))
