"""The hook, through the real pre-commit, which installs keylint from a git repository."""

import json
import shutil

HOOK_FILES = (
    "keylint",
    "rules",
    "runtime",
    "pyproject.toml",
    "hatch_version.py",
    "README.md",
    ".pre-commit-hooks.yaml",
)
GIT = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")


def test_the_hook_stops_a_bad_commit_and_fixes(shell, write, checkout, tmp_path, monkeypatch, reuse, legacy, notebook):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "cache"))
    hooks = tmp_path / "hooks"
    hooks.mkdir()
    for name in HOOK_FILES:
        if (checkout / name).is_dir():
            shutil.copytree(checkout / name, hooks / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(checkout / name, hooks)
    for command in (["init"], ["add", "."], ["commit", "-m", "Hooks"]):
        assert shell(*GIT, *command, cwd=hooks).status == 0
    revision = shell("git", "rev-parse", "HEAD", cwd=hooks).out.strip()

    def commit(*arguments):
        repository = {"repo": str(hooks), "rev": revision, "hooks": [{"id": "keylint", "args": arguments}]}
        write(".pre-commit-config.yaml", json.dumps({"repos": [repository]}))
        shell("git", "add", ".")
        return shell(*GIT, "commit", "-m", "Train")

    shell("git", "init")
    shell("pre-commit", "install")
    write("pyproject.toml", '[tool.keylint]\nexclude = ["old"]\n')
    write("old/c.py", reuse)
    write("a.py", reuse)
    write("b.ipynb", notebook(reuse))
    stopped = commit()
    assert stopped.status == 1 and "old/c.py" not in stopped.err
    assert "a.py:6:28" in stopped.err and "b.ipynb:cell 1:6:28" in stopped.err

    paths = [write("a.py", legacy), write("b.ipynb", notebook(legacy))]
    assert commit().status == 0
    for path in paths:
        path.write_text(path.read_text().replace("(0)", "(1)"))
    assert "files were modified by this hook" in commit("--fix").err
    assert all("jax.random.key(1)" in path.read_text() for path in paths)
    assert commit("--fix").status == 0

    monkeypatch.delenv("KEYLINT_CACHE_DIR")
    write("noise.py", "def add(key):\n    return 0\n")
    write("train.py", "import jax\nfrom noise import add\ndef f(key):\n    add(key)\n    jax.random.bits(key)\n")
    assert commit().status == 0
    write("noise.py", "import jax\ndef add(key):\n    return jax.random.normal(key)\n")
    stopped = commit()
    assert stopped.status == 1 and "train.py:5:21" in stopped.err

    for number in range(700):  # Enough to put the helper and its caller in different batches.
        write(f"padding/{number:0200}.py")
    shell("git", "add", ".")
    run = shell("pre-commit", "run", "--all-files")
    assert run.status == 1 and run.out.count("Checked") == 2 and run.out.count("train.py:5:21") == 1
