"""Lay out the corpus: the Python files of the pinned packages and applications. None of it is installed or run."""

import hashlib
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from repositories import export
from tables import read_table


def unpacked(cache, clones):
    """Return a folder in `cache` with one subfolder a code base, made on the first call for this list of pins.

    It holds the packages, and with `clones` the applications too.
    """
    pins = {row["package"]: f"{row['package']}=={row['version']}" for row in read_table("packages.tsv")}
    commits = {row["repo"]: row["commit"] for row in read_table("applications.tsv") if clones}
    corpus = cache / hashlib.sha256(" ".join([*pins.values(), *commits.values()]).encode()).hexdigest()[:12]
    if not corpus.exists():
        cache.mkdir(parents=True, exist_ok=True)
        # The folder gets its name last, so an interrupted download is never taken for a corpus.
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            partial = Path(scratch, "corpus")
            for repo, commit in commits.items():
                export(clones, repo, commit, partial / repo.partition("/")[2])
            for package, pin in pins.items():
                print(f"downloading {pin}", file=sys.stderr)
                unpack(download(pin, Path(scratch, "wheels", package)), partial / package)
            partial.rename(corpus)
    return corpus


def download(pin, folder):
    options = ["--quiet", "--no-deps", "--only-binary", ":all:", "--ignore-requires-python", "--dest", folder]
    subprocess.run([sys.executable, "-m", "pip", "download", *options, pin], check=True)
    (wheel,) = folder.glob("*.whl")
    return wheel


def unpack(wheel, folder):
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            # Some wheels ship a stale second copy of themselves under build/.
            if name.endswith(".py") and not name.startswith("build/"):
                archive.extract(name, folder)
