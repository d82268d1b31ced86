"""Copy the source of a pinned commit out of a git clone. None of it is run."""

import io
import re
import subprocess
import sys


def export(clones, repo, commit, folder):
    """Write the commit's Python files and notebooks to `folder`, with what marks the roots of its projects."""
    clone = clone_with(clones, repo, commit)
    folder.mkdir(parents=True)
    listing = git(clone, "ls-tree", "-rz", "--full-tree", commit).decode("utf-8", "surrogateescape")
    files = re.findall(r"100\d+ blob (\w+)\t([^\0]*(?:\.py|\.ipynb|pyproject\.toml))\0", listing)
    blobs = io.BytesIO(git(clone, "cat-file", "--batch", request="".join(f"{blob}\n" for blob, _ in files)))
    for _, name in files:
        size = blobs.readline().split()[-1]
        if size == b"missing":
            print(f"not in the clone of {repo}: {name}", file=sys.stderr)
            continue
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(blobs.read(int(size) + 1)[:-1])
    (folder / "pyproject.toml").touch()


def clone_with(clones, repo, commit):
    """A clone that is in, or one level under, a folder named after the repository."""
    name = repo.partition("/")[2].lower()
    for folder in sorted(clones.iterdir()):
        if name in folder.name.lower():
            for clone in (folder, *folder.glob("*/")):
                if subprocess.run(["git", "-C", clone, "cat-file", "-e", commit], capture_output=True).returncode == 0:
                    return clone
    sys.exit(f"no clone of {repo} in {clones} has the commit {commit}")


def git(clone, *arguments, request=""):
    return subprocess.check_output(["git", "-C", clone, *arguments], input=request.encode())
