"""Every module imports on its own, so no import cycle depends on which of its modules comes first."""

import subprocess
import sys

# Listing the files imports nothing, where `pkgutil.walk_packages` would skip a package that fails.
SCRIPT = """
import importlib, sys

# Without bytecode, each round would compile the package again.
sys.dont_write_bytecode, sys.pycache_prefix = False, "bytecode"

for name in sys.argv[1:]:
    for loaded in [loaded for loaded in sys.modules if loaded.startswith("keylint")]:
        del sys.modules[loaded]
    try:
        importlib.import_module(name)
    except Exception as error:
        print(name, repr(error))
"""


def test_every_module_imports_first(checkout, tmp_path):
    files = sorted(path.relative_to(checkout) for path in (checkout / "keylint").rglob("*.py"))
    names = [
        ".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in files if path.stem != "__main__"
    ]
    assert "keylint.engine" in names
    done = subprocess.run([sys.executable, "-c", SCRIPT, *names], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
