"""The version, for the build. Its last part counts commits, as pip upgrades from a git URL only to another version."""

import subprocess
from pathlib import Path

SERIES = "0.2"


def version() -> str:
    root = Path(__file__).parent
    if not (root / ".git").exists():
        return f"{SERIES}.0"
    return f"{SERIES}.{int(subprocess.check_output(['git', 'rev-list', '--count', 'HEAD'], cwd=root))}"
